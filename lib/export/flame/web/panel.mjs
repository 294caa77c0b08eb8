// The side panel: the cost of the samples in view, by each facet's values and by leaf function.
import { button, byId, element } from "./dom.mjs";
import { formatCount, formatGrowth } from "./format.mjs";
import { Tally } from "./noise.mjs";
import { PASSES, asPattern } from "./selection.mjs";
import { toggled } from "./state.mjs";

const FIRST_ROWS = 6, MORE_ROWS = 40, NAME_LETTERS = 34;
const FACET_TITLES = new Map([["comm", "thread name"], ["pid", "process"], ["tid", "thread"], ["file", "recording"]]);

/** Costs by facet value or function name id, for each side. */
class Costs {
	/** @param {number} size */
	constructor(size) {
		this.sides = [new Float64Array(size), new Float64Array(size)];
		this.squares = [new Float64Array(size), new Float64Array(size)];
		this.whole = [0, 0];
	}

	/**
	 * @param {number} id
	 * @param {number} side
	 * @param {number} cost
	 * @param {number} squares
	 */
	add(id, side, cost, squares) {
		this.squares[side][id] += squares;
		this.sides[side][id] += cost;
		this.whole[side] += cost;
	}

	/** @param {number} id */
	tally(id) {
		const tally = new Tally();
		tally.cost = this.sides.map(side => side[id]);
		tally.squares = this.squares.map(side => side[id]);
		return tally;
	}

	/** @param {number} id */
	share(id) {
		return Math.max(this.sides[0][id] / (this.whole[0] || 1), this.sides[1][id] / (this.whole[1] || 1));
	}
}

/**
 * The first few by rank, without sorting what may be a million.
 * @param {number[]} ids
 * @param {number} count
 * @param {(id: number) => number} rankOf
 */
function highest(ids, count, rankOf) {
	/** @type {{id: number, rank: number}[]} */
	const best = [];
	for (const id of ids) {
		const rank = rankOf(id);
		let at = best.length;
		while (at && best[at - 1].rank < rank) at--;
		if (at < count) best.splice(at, 0, { id, rank });
		if (best.length > count) best.pop();
	}
	return best.map(({ id }) => id);
}

/**
 * Whether a facet has more than one value within a side.
 * @param {import("./data.mjs").Profile} profile
 * @param {import("./data.mjs").Facet} facet
 */
function splitsSide({ entries }, { valueBySet }) {
	const seen = [-1, -1];
	return entries.set.some((set, entry) => {
		const earlier = seen[entries.side[entry]];
		seen[entries.side[entry]] = valueBySet[set];
		return earlier >= 0 && earlier !== valueBySet[set];
	});
}

/**
 * The facets to list: all labels, and then the other keys that were given to -s or have several values.
 * @param {import("./data.mjs").Profile} profile
 */
function usefulFacets(profile) {
	const { facets, head, isComparison } = profile, numbers = [...facets.keys()];
	const processes = facets.filter(({ isLabel, name }) => !isLabel && name === "pid");
	/** @type {(facet: import("./data.mjs").Facet) => boolean} */
	const isInformative = facet => {
		if (isComparison && ["pid", "tid"].includes(facet.name)) return false;
		if (facet.name === "tid" && processes.some(({ values }) => values.length === facet.values.length)) return false;
		return splitsSide(profile, facet);
	};
	return [
		...numbers.filter(number => facets[number].isLabel).sort((a, b) => facets[a].name < facets[b].name ? -1 : 1),
		...numbers.filter(number => !facets[number].isLabel &&
			(head.groups.includes(number) || isInformative(facets[number]))),
	];
}

/**
 * A share, or in a comparison the measure that is compared, with its verdict.
 * @param {import("./selection.mjs").Selection} selection
 * @param {Costs} costs
 * @param {number} id
 */
function figureOf(selection, costs, id) {
	const { isComparison, head } = selection.profile, tally = costs.tally(id);
	if (!isComparison) return element("span", "figure", selection.sharesText(tally.cost, costs.whole));
	const [before, after] = selection.measures(tally), change = selection.changeOf(tally);
	const both = head.byShare ? selection.sharesText(tally.cost, selection.whole.cost) :
		[0, 1].map(side => selection.costText(tally, side)).join(" → ");
	return element("span", `figure ${change > 0 ? "up" : change < 0 ? "down" : "faint"}`,
		`${both}, ${formatGrowth(before, after)}${change ? "" : ", within noise"}`);
}

/**
 * Up to 2: the share, or in a comparison the size of the change, with those beyond noise first.
 * @param {import("./selection.mjs").Selection} selection
 * @param {Costs} costs
 * @param {number} id
 */
function importanceOf(selection, costs, id) {
	if (!selection.profile.isComparison) return costs.share(id);
	const tally = costs.tally(id), [before, after] = selection.measures(tally);
	const all = selection.measures(selection.whole);
	return Math.abs(after - before) / (all[0] + all[1] || 1) + (selection.changeOf(tally) ? 1 : 0);
}

export class Panel {
	/**
	 * @param {import("./data.mjs").Profile} profile
	 * @param {(change: Partial<import("./state.mjs").State>) => void} onChoice
	 */
	constructor(profile, onChoice) {
		this.facets = usefulFacets(profile);
		this.onChoice = onChoice;
		/** @type {Map<number, number>} how many rows a list has been opened to, by facet or -1 */
		this.limits = new Map();
	}

	/**
	 * @param {import("./selection.mjs").Selection} selection
	 * @param {Costs} costs
	 * @param {number} id
	 * @param {{text: string, shown?: string, identity: string, isPressed: boolean, onClick: () => void}} look
	 */
	row(selection, costs, id, { text, shown = text, identity, isPressed, onClick }) {
		const row = button("value", onClick, element("span", "name", shown), figureOf(selection, costs, id));
		row.title = text;
		row.dataset.identity = identity;
		row.classList.toggle("compared", selection.profile.isComparison);
		row.style.setProperty("--bar", `${100 * costs.share(id)}%`);
		row.setAttribute("aria-pressed", String(isPressed));
		return row;
	}

	/**
	 * @param {import("./selection.mjs").Selection} selection
	 * @param {number} list
	 * @param {number} shown
	 * @param {number} all
	 */
	moreRows(selection, list, shown, all) {
		const open = () => {
			this.limits.set(list, shown + MORE_ROWS);
			this.update(selection);
		};
		const more = button("more", open, `${formatCount(all - shown)} more…`);
		more.dataset.identity = `more ${list}`;
		return shown < all ? [more] : [];
	}

	/**
	 * A facet's shares ignore its own filter, so that its other values can still be picked.
	 * @param {import("./selection.mjs").Selection} selection
	 * @param {number} number
	 * @param {Costs} costBySet
	 */
	facetSection(selection, number, costBySet) {
		const { profile, state, failure, found } = selection, facet = profile.facets[number];
		const costs = new Costs(profile.values.length);
		facet.valueBySet.forEach((value, set) => {
			if (failure[set] !== PASSES && failure[set] !== number) return;
			for (const side of [0, 1]) costs.add(value, side, costBySet.sides[side][set], costBySet.squares[side][set]);
		});
		/** @type {(value: number) => number} */
		const isFound = value => found.byKey[profile.head.strings.length + value];
		const present = facet.values.filter(value => costs.share(value) || state.picked.includes(value));
		const limit = this.limits.get(number) || FIRST_ROWS;
		const shown = highest(present, limit, value => importanceOf(selection, costs, value) + 2 * isFound(value));
		shown.push(...state.picked.filter(value => profile.values[value].facet === facet && !shown.includes(value)));

		const rows = shown.map(value => this.row(selection, costs, value, {
			text: profile.values[value].text,
			identity: `value ${value}`,
			isPressed: state.picked.includes(value),
			onClick: () => this.onChoice({ picked: toggled(state.picked, value) }),
		}));
		rows.forEach((row, i) => row.classList.toggle("found", isFound(shown[i]) > 0));
		const group = button("", () => this.onChoice({ groups: toggled(state.groups, number), zoom: [] }), "Group");
		group.dataset.identity = `group ${number}`;
		group.title = "Put these values at the root of the graph";
		group.setAttribute("aria-pressed", String(state.groups.includes(number)));
		const title = element("span", "name", (!facet.isLabel && FACET_TITLES.get(facet.name)) || facet.name);
		const heading = element("h2", "", title, element("span", "faint", facet.isLabel ? "label" : ""), group);
		const more = this.moreRows(selection, number, shown.length, present.length);
		return element("section", "", heading, ...rows, ...more);
	}

	/** @param {import("./selection.mjs").Selection} selection */
	functionSection(selection) {
		const { profile, state, sums, shown: inView } = selection, { entries, stacks, head } = profile;
		const costs = new Costs(head.strings.length), present = [];
		for (let i = 0; i < inView.length; i++) {
			const entry = inView[i];
			costs.add(stacks.leafName[entry], entries.side[entry], sums.cost[entry], sums.squares[entry]);
		}
		for (let name = 0; name < head.strings.length; name++) if (costs.share(name)) present.push(name);

		const limit = this.limits.get(-1) || 2 * FIRST_ROWS;
		const shown = highest(present, limit, name => importanceOf(selection, costs, name));
		const rows = shown.map(name => {
			const text = head.strings[name], search = `^${asPattern(text)}$`;
			const isPressed = state.search === search;
			const onClick = () => this.onChoice({ search: isPressed ? "" : search });
			const short = profile.shortNameOf(name, NAME_LETTERS), identity = `function ${name}`;
			return this.row(selection, costs, name, { text, shown: short, identity, isPressed, onClick });
		});
		const measure = profile.isComparison ? `self ${head.byShare ? "share" : "cost"}, by change` : "self cost";
		const heading = element("h2", "", element("span", "name", "functions"), element("span", "faint", measure));
		return element("section", "", heading, ...rows, ...this.moreRows(selection, -1, shown.length, present.length));
	}

	/** @param {import("./selection.mjs").Selection} selection */
	update(selection) {
		const { profile, state, isInZoom, sums, failure } = selection, entries = profile.entries;
		const costBySet = new Costs(failure.length);
		for (let entry = 0; entry < entries.count; entry++)
			if (isInZoom[entry])
				costBySet.add(entries.set[entry], entries.side[entry], sums.cost[entry], sums.squares[entry]);

		const panel = byId("panel");
		const focused = [...panel.querySelectorAll("button")].find(item => item === document.activeElement);
		const zoomed = state.zoom.slice(-1).map(key => element("p", "name", `Within ${profile.nameOf(key)}`));
		const facets = this.facets
			.filter(number => profile.facets[number].events.has(selection.event) || state.groups.includes(number) ||
				state.picked.some(value => profile.values[value].facet === profile.facets[number]))
			.map(number => this.facetSection(selection, number, costBySet));
		panel.replaceChildren(...zoomed, ...facets, this.functionSection(selection));
		const successor = focused &&
			[...panel.querySelectorAll("button")].find(item => item.dataset.identity === focused.dataset.identity);
		if (successor) successor.focus({ preventScroll: true });
	}
}
