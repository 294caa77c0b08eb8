// The entries that a state chooses, and their weights.
import { formatCost, formatShare } from "./format.mjs";
import { Tally, pValueOf } from "./noise.mjs";
import { Order } from "./order.mjs";

/** @typedef {{samples: Float64Array, cost: Float64Array, squares: Float64Array}} Sums by entry */
/** @typedef {{byKey: Uint8Array, byEntry: Uint8Array}} Found search matches, as 0 or 1 */

/** `failure` holds, for each set of values, the one facet whose filter rejects it, or else one of these. */
export const PASSES = -1, FAILS_MANY = -2;

/** @param {string} text */
export function asPattern(text) {
	return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * What a search may mean, likeliest first: plain text, which C++ names need, and then a regular expression if it
 * looks like one. Case is ignored if all is lower case.
 * @param {string} search
 */
function patternsOf(search) {
	const flags = search === search.toLowerCase() ? "i" : "", patterns = [new RegExp(asPattern(search), flags)];
	try {
		if (/[|^$\\]|\.[*+]|\[.+\]/.test(search)) patterns.push(new RegExp(search, flags));
	} catch {
		// The text is not a valid regular expression, perhaps because it is still being typed.
	}
	return patterns;
}

/**
 * @param {Int32Array} entries
 * @param {Float64Array} values by entry
 * @param {Int32Array} sides by entry
 * @param {number[]} factors by side
 */
function runningSums(entries, values, sides, [ofOld, ofNew = 0]) {
	const sums = new Float64Array(entries.length + 1);
	for (let i = 0; i < entries.length; i++)
		sums[i + 1] = sums[i] + values[entries[i]] * (sides[entries[i]] ? ofNew : ofOld);
	return sums;
}

/**
 * @param {Uint8Array} flags
 * @param {Int32Array} list of positions in the flags
 * @param {number} start
 * @param {number} count
 */
function hasAny(flags, list, start, count) {
	for (let i = start; i < start + count; i++) if (flags[list[i]]) return 1;
	return 0;
}

export class Selection {
	/**
	 * @param {import("./data.mjs").Profile} profile
	 * @param {import("./state.mjs").State} state
	 * @param {{state: import("./state.mjs").State, sums: Sums, found: Found, order: Order}} [before] to reuse
	 */
	constructor(profile, state, before) {
		const { range, search, groups, inverted } = state, sides = profile.entries.side;
		this.profile = profile;
		/** @type {import("./state.mjs").State} */
		this.state = state;
		/** The event of the entries that are shown. */
		this.event = state.event + state.frames * profile.head.events.length;
		/** @type {Sums} */
		this.sums = before && before.state.range === range ? before.sums : this.addUpCells();
		/** @type {Order} */
		this.order = before && before.order.groups === groups && before.order.inverted === inverted ?
			before.order : new Order(profile, groups, inverted);
		/** @type {Found} */
		this.found = before && before.state.search === search && before.state.groups === groups ?
			before.found : this.search();
		this.failure = this.testSets();
		this.isInZoom = this.markZoom();

		/** The entries in the graph, those outside the zoom included. */
		this.chosen = this.choose();
		this.trunk = this.order.follow(this.chosen, state.zoom);
		this.shown = this.chosen.subarray(this.trunk[state.zoom.length].start, this.trunk[state.zoom.length].end);
		this.whole = this.tally(this.chosen);
		/** By side: the factor that turns a cost into a share or a mean cost per run, whichever is drawn. */
		this.scale = profile.head.sides.map((side, i) =>
			1 / (profile.head.byShare ? this.whole.cost[i] || 1 : side.runs));
		this.running = runningSums(this.chosen, this.sums.cost, sides, this.scale);
		/** For the colours of a comparison: by side, running sums of the costs and of the squares. */
		this.runningBySide = (profile.isComparison ? [[1, 0], [0, 1]] : []).map(factors =>
			[this.sums.cost, this.sums.squares].map(values => runningSums(this.chosen, values, sides, factors)));
	}

	addUpCells() {
		const { cells, entries, head } = this.profile;
		const [from, to] = this.state.range.length ? this.state.range : [0, head.bins];
		const [samples, cost, squares] = [0, 1, 2].map(() => new Float64Array(entries.count));
		for (let cell = 0; cell < cells.entry.length; cell++) {
			if (cells.bin[cell] < from || cells.bin[cell] >= to) continue;
			const entry = cells.entry[cell];
			samples[entry] += cells.samples[cell];
			cost[entry] += cells.period[cell];
			squares[entry] += cells.period[cell] * cells.typical[cell];
		}
		return { samples, cost, squares };
	}

	search() {
		const { frames, stacks, entries, keyCount } = this.profile;
		const byKey = new Uint8Array(keyCount), byEntry = new Uint8Array(entries.count);
		if (!this.state.search) return { byKey, byEntry };
		for (const pattern of patternsOf(this.state.search)) {
			for (let key = 0; key < keyCount; key++) byKey[key] = Number(pattern.test(this.profile.nameOf(key)));
			if (byKey.includes(1)) break;
		}
		const byFrame = Uint8Array.from(frames.name, name => byKey[name]);
		for (let entry = 0; entry < entries.count; entry++)
			byEntry[entry] = hasAny(byFrame, stacks.frames, stacks.start[entry], stacks.depth[entry]);
		for (let level = 0; level < this.state.groups.length; level++)
			for (let entry = 0; entry < entries.count; entry++) byEntry[entry] |= byKey[this.order.keyAt(entry, level)];
		return { byKey, byEntry };
	}

	testSets() {
		const { facets, values } = this.profile, picked = new Set(this.state.picked);
		const failure = new Int32Array(facets.length && facets[0].valueBySet.length).fill(PASSES);
		for (const facet of new Set(this.state.picked.map(value => values[value].facet))) {
			const number = facets.indexOf(facet);
			facet.valueBySet.forEach((value, set) => {
				if (!picked.has(value)) failure[set] = failure[set] === PASSES ? number : FAILS_MANY;
			});
		}
		return failure;
	}

	/** Flags each entry of the current event that is within the zoomed box, ignoring the filters. */
	markZoom() {
		const { entries } = this.order, { event, state: { zoom } } = this, events = this.profile.entries.event;
		const marks = new Uint8Array(entries.length), { start, end } = this.order.follow(entries, zoom)[zoom.length];
		for (let i = start; i < end; i++) marks[entries[i]] = events[entries[i]] === event ? 1 : 0;
		return marks;
	}

	choose() {
		const { event, set } = this.profile.entries, { entries } = this.order, { failure, sums } = this;
		const chosen = new Int32Array(entries.length);
		let size = 0;
		for (let i = 0; i < entries.length; i++) {
			const entry = entries[i];
			if (event[entry] !== this.event || failure[set[entry]] !== PASSES) continue;
			if (sums.samples[entry] || sums.cost[entry]) chosen[size++] = entry;
		}
		return chosen.subarray(0, size);
	}

	/** @param {import("./order.mjs").Run} run of the chosen entries */
	weightOf({ start, end }) {
		return this.running[end] - this.running[start];
	}

	/** @param {number} entry */
	weightOfEntry(entry) {
		return this.sums.cost[entry] * this.scale[this.profile.entries.side[entry]];
	}

	/**
	 * A run's costs and squares, but not its sample counts. Works only in a comparison.
	 * @param {import("./order.mjs").Run} run
	 */
	tallyOfRun({ start, end }) {
		const tally = new Tally();
		this.runningBySide.forEach(([cost, squares], side) => {
			tally.cost[side] = cost[end] - cost[start];
			tally.squares[side] = squares[end] - squares[start];
		});
		return tally;
	}

	/** The paths to the outermost boxes that match the search, heaviest first. */
	matches() {
		const { chosen, order, found } = this;
		/** @type {{path: number[], weight: number}[]} */
		const paths = [];
		for (let i = 0; i < chosen.length; i++) {
			if (!this.isFound(chosen[i])) continue;
			const path = [order.keyAt(chosen[i], 0)], start = i;
			while (!found.byKey[path[path.length - 1]]) path.push(order.keyAt(chosen[i], path.length));
			while (i + 1 < chosen.length && path.every((key, level) => order.keyAt(chosen[i + 1], level) === key)) i++;
			paths.push({ path, weight: this.weightOf({ key: 0, start, end: i + 1 }) });
		}
		return paths.sort((a, b) => b.weight - a.weight).map(({ path }) => path);
	}

	/** @param {number} entry */
	isFound(entry) {
		return this.found.byEntry[entry] > 0;
	}

	/**
	 * @param {Int32Array} entries
	 * @param {(entry: number) => boolean} [counts]
	 */
	tally(entries, counts) {
		const tally = new Tally(), sides = this.profile.entries.side, sums = this.sums;
		for (let i = 0; i < entries.length; i++) {
			const entry = entries[i], side = sides[entry];
			if (counts && !counts(entry)) continue;
			tally.samples[side] += sums.samples[entry];
			tally.cost[side] += sums.cost[entry];
			tally.squares[side] += sums.squares[entry];
		}
		return tally;
	}

	/**
	 * The share or the mean cost per run, whichever is compared, for each side.
	 * @param {Tally} tally
	 */
	measures(tally) {
		return this.scale.map((scale, side) => scale * tally.cost[side]);
	}

	/**
	 * From -1 for what is gone to 1 for what is new, and 0 within noise.
	 * @param {Tally} tally
	 */
	changeOf(tally) {
		const head = this.profile.head;
		const [before, after] = this.measures(tally), all = this.measures(this.whole);
		const allowed = head.falseAlarmRate * (before + after) / (all[0] + all[1]);
		return pValueOf(tally, this.whole, head) < allowed ? (after - before) / (after + before) : 0;
	}

	/**
	 * @param {Tally} tally
	 * @param {number} side
	 */
	costText(tally, side) {
		const head = this.profile.head;
		return formatCost(tally.cost[side] / head.sides[side].runs, head.events[this.state.event].unit);
	}

	/**
	 * @param {number[]} part by side
	 * @param {number[]} whole
	 */
	sharesText(part, whole) {
		return this.scale.map((_, side) => formatShare(part[side], whole[side])).join(" → ");
	}
}
