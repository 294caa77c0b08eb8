// From entries to boxes.
//
// No tree is kept. The entries of a box are sorted into its children, in place, and only children
// that are wide enough to see are sorted further. So a new filter, grouping or direction costs no
// more than a zoom, however many stacks there are.

const NARROWEST_BOX = 0.75;

/** In place of a key. */
export const ROOT = -1, TOO_NARROW = -2;

/**
 * @typedef {object} Box
 * @property {number} key
 * @property {number} row 0 for the root
 * @property {number} x
 * @property {number} width
 * @property {Int32Array} entries
 * @property {Box | undefined} parent
 * @property {boolean} isUnderMatch whether it or a box above it matches the search
 */

class Splitter {
	/**
	 * @param {import("./selection.mjs").Selection} selection
	 * @param {number} pixels for each unit of weight
	 */
	constructor(selection, pixels) {
		const keys = selection.profile.keyCount, entries = selection.shown.length;
		this.selection = selection;
		this.pixels = pixels;
		this.weights = new Float64Array(keys);
		this.counts = new Int32Array(keys);
		this.keys = new Int32Array(entries);
		this.spare = new Int32Array(entries);
	}

	/**
	 * Fills in the weight and count of each key below the box, and returns those keys.
	 * @param {Box} box
	 */
	weigh({ entries, row }) {
		const { selection, weights, counts, keys } = this, weight = selection.weight;
		const present = [];
		for (let i = 0; i < entries.length; i++) {
			const key = keys[i] = selection.keyAt(entries[i], row);
			if (!counts[key]++) present.push(key);
			weights[key] += weight[entries[i]];
		}
		return present;
	}

	/**
	 * @param {Int32Array} entries
	 * @param {number[]} order of their keys
	 */
	sort(entries, order) {
		const { counts, keys, spare } = this;
		let next = 0;
		for (const key of order) {
			const count = counts[key];
			counts[key] = next;
			next += count;
		}
		for (let i = 0; i < entries.length; i++) spare[counts[keys[i]]++] = entries[i];
		for (let i = 0; i < entries.length; i++) entries[i] = spare[i];
	}

	/**
	 * Appends the children, widest first, and then one box for all that are too narrow.
	 * @param {Box} box
	 * @param {Box[]} out
	 */
	split(box, out) {
		const { weights, counts, pixels } = this, present = this.weigh(box);
		const wide = present.filter(key => key && weights[key] * pixels >= NARROWEST_BOX)
			.sort((a, b) => weights[b] - weights[a] || a - b);
		const narrow = present.filter(key => key && weights[key] * pixels < NARROWEST_BOX);
		if (present.length > 1) this.sort(box.entries, wide.concat(narrow, counts[0] ? [0] : []));

		let x = box.x, start = 0;
		/** @type {(key: number, weight: number, end: number) => void} */
		const add = (key, weight, end) => {
			const isUnderMatch = box.isUnderMatch || (key > 0 && this.selection.found.byKey[key] > 0);
			const entries = present.length > 1 ? box.entries.subarray(start, end) : box.entries;
			out.push({ key, row: box.row + 1, x, width: weight * pixels, entries, parent: box, isUnderMatch });
			x += weight * pixels;
			start = end;
		};
		for (const key of wide) add(key, weights[key], counts[key]);
		if (narrow.length)
			add(TOO_NARROW, narrow.reduce((sum, key) => sum + weights[key], 0), counts[narrow[narrow.length - 1]]);
		for (const key of present) weights[key] = counts[key] = 0;
	}
}

/**
 * The boxes from the root to the one that is zoomed in on.
 * @param {import("./selection.mjs").Selection} selection
 * @param {number} width
 */
function trunkOf(selection, width) {
	/** @type {Box[]} */
	const trunk = [];
	const zoom = selection.state.zoom;
	// Those that follow the zoom furthest come first, so that each box's entries are a prefix.
	const ends = new Int32Array(zoom.length + 2), order = new Int32Array(selection.chosen.length);
	for (const entry of selection.chosen) ends[zoom.length - selection.reach[entry] + 1]++;
	for (let i = 1; i < ends.length; i++) ends[i] += ends[i - 1];
	for (const entry of selection.chosen) order[ends[zoom.length - selection.reach[entry]]++] = entry;

	[ROOT, ...zoom].forEach((key, row) => {
		const parent = trunk[row - 1], entries = order.subarray(0, ends[zoom.length - row]);
		const isUnderMatch = row > 0 && (parent.isUnderMatch || selection.found.byKey[key] > 0);
		trunk.push({ key, row, x: 0, width, entries, parent, isUnderMatch });
	});
	return trunk;
}

/**
 * @param {import("./selection.mjs").Selection} selection
 * @param {number} width in pixels
 * @returns {Box[][]} the rows, each from left to right
 */
export function layOut(selection, width) {
	const rows = trunkOf(selection, width).map(box => [box]);
	const weight = selection.shown.reduce((sum, entry) => sum + selection.weight[entry], 0);
	const splitter = new Splitter(selection, width / (weight || 1));
	for (let last = rows[rows.length - 1]; ;) {
		/** @type {Box[]} */
		const next = [];
		for (const box of last) if (box.key !== TOO_NARROW) splitter.split(box, next);
		if (!next.length) return rows;
		rows.push(last = next);
	}
}

/**
 * The zoom that shows a box.
 * @param {Box} box
 */
export function pathOf(box) {
	const path = [];
	for (let step = box; step.parent; step = step.parent)
		if (step.key !== TOO_NARROW) path.push(step.key);
	return path.reverse();
}
