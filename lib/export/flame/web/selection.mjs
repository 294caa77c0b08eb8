// The entries that a state chooses, and their weights.
import { formatCost, formatShare } from "./format.mjs";
import { Tally, chanceOf } from "./noise.mjs";

/** @typedef {{samples: Float64Array, cost: Float64Array, squares: Float64Array}} Sums by entry */
/** @typedef {{byKey: Uint8Array, byNode: Uint8Array}} Found a node matches if any of its callers does */

/** In place of the one facet whose filter a set fails. */
export const PASSES = -1, FAILS_MANY = -2;

/** @param {string} text */
export function asPattern(text) {
	return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * As plain text, which C++ names need, or as a regular expression. Capitals make it exact in case.
 * @param {string} search
 * @returns {(text: string) => boolean}
 */
function matcher(search) {
	const flags = search === search.toLowerCase() ? "i" : "";
	const literal = asPattern(search);
	let pattern = new RegExp(literal, flags);
	try {
		pattern = new RegExp(`${search}|${literal}`, flags);
	} catch {
		// It is not a regular expression, or not yet.
	}
	return text => pattern.test(text);
}

export class Selection {
	/**
	 * @param {import("./data.mjs").Profile} profile
	 * @param {import("./state.mjs").State} state
	 * @param {{state: import("./state.mjs").State, sums: Sums, found: Found}} [before] to reuse
	 */
	constructor(profile, state, before) {
		this.profile = profile;
		/** @type {import("./state.mjs").State} */
		this.state = state;
		this.groupValues = state.groups.map(facet => profile.facets[facet].valueBySet);
		/** @type {Sums} */
		this.sums = before && before.state.range === state.range ? before.sums : this.addUpCells();
		/** @type {Found} */
		this.found = before && before.state.search === state.search ? before.found : this.search();
		this.failure = this.testSets();

		/** By entry: how many levels of the zoom it follows, or -1 if it is of another event. */
		this.reach = new Int32Array(profile.entries.count).fill(-1);
		/** The entries in the graph, those outside the zoom included. */
		this.chosen = this.choose();
		this.whole = this.tally(this.chosen);
		this.shown = this.chosen.filter(entry => this.reach[entry] === state.zoom.length);
		/** By side: what makes a cost into the measure that is drawn. */
		this.scale = profile.head.sides.map((side, i) =>
			1 / (profile.head.byShare ? this.whole.cost[i] || 1 : side.runs));
		this.weight = this.sums.cost.map((cost, entry) => cost * this.scale[profile.entries.side[entry]]);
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
		const { nodes: { parent, frame }, frames, keyCount } = this.profile;
		const byKey = new Uint8Array(keyCount), byNode = new Uint8Array(parent.length);
		if (!this.state.search) return { byKey, byNode };
		const matches = matcher(this.state.search);
		for (let key = 0; key < keyCount; key++) byKey[key] = Number(matches(this.profile.nameOf(key)));
		for (let node = 1; node < parent.length; node++)
			byNode[node] = byNode[parent[node]] | byKey[frames.name[frame[node]]];
		return { byKey, byNode };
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

	choose() {
		const { count, event, set } = this.profile.entries, zoom = this.state.zoom;
		const chosen = new Int32Array(count);
		let size = 0;
		for (let entry = 0; entry < count; entry++) {
			if (event[entry] !== this.state.event) continue;
			let level = 0;
			while (level < zoom.length && this.keyAt(entry, level) === zoom[level]) level++;
			this.reach[entry] = level;
			if (this.sums.samples[entry] && this.failure[set[entry]] === PASSES) chosen[size++] = entry;
		}
		return chosen.subarray(0, size);
	}

	/**
	 * The frame at a level below the root; 0 at the level of a group, or beyond the stack's end.
	 * @param {number} entry
	 * @param {number} level
	 */
	frameAt(entry, level) {
		const stacks = this.profile.stacks, depth = stacks.depth[entry];
		const step = level - this.groupValues.length;
		if (step < 0 || step >= depth) return 0;
		return stacks.frames[stacks.start[entry] + (this.state.inverted ? depth - 1 - step : step)];
	}

	/**
	 * 0 beyond the stack's end.
	 * @param {number} entry
	 * @param {number} level
	 */
	keyAt(entry, level) {
		const profile = this.profile;
		if (level >= this.groupValues.length) return profile.frames.name[this.frameAt(entry, level)];
		return profile.head.strings.length + this.groupValues[level][profile.entries.set[entry]];
	}

	/**
	 * Whether any of the entry's boxes matches the search.
	 * @param {number} entry
	 */
	isFound(entry) {
		for (let level = 0; level < this.groupValues.length; level++)
			if (this.found.byKey[this.keyAt(entry, level)]) return true;
		return this.found.byNode[this.profile.entries.node[entry]] > 0;
	}

	/** @param {Int32Array} entries */
	tally(entries) {
		const tally = new Tally(), sides = this.profile.entries.side, sums = this.sums;
		for (let i = 0; i < entries.length; i++) {
			const entry = entries[i], side = sides[entry];
			tally.samples[side] += sums.samples[entry];
			tally.cost[side] += sums.cost[entry];
			tally.squares[side] += sums.squares[entry];
		}
		return tally;
	}

	/**
	 * What is compared, for each side.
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
		return chanceOf(tally, this.whole, head) < allowed ? (after - before) / (after + before) : 0;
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
