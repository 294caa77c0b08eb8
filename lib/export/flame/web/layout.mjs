// Lays out the boxes of the flame graph from the entries (see data.mjs).
//
// No tree is kept. Entries come sorted by their stacks, so a box is a run of them, its children are
// found by bisection, and its weight is a difference of running sums. The work depends on the number
// of boxes that are wide enough to see, however many stacks there are and however deep.

const NARROWEST_BOX = 0.75;

/** Special values for a box's key. */
export const ROOT = -1, TOO_NARROW = -2;

/** @typedef {import("./order.mjs").Run} BoxRun */

/**
 * @typedef {object} Box
 * @property {number} key
 * @property {number} row 0 for the root
 * @property {number} x
 * @property {number} width
 * @property {BoxRun[]} runs of the chosen entries; several only if it stands for narrow boxes
 * @property {Box | undefined} parent
 * @property {boolean} isUnderMatch whether it or a box above it matches the search
 */

/**
 * Appends the children, widest first, and then one box for all that are too narrow.
 * @param {import("./selection.mjs").Selection} selection
 * @param {Box} box
 * @param {number} pixels for each unit of weight
 * @param {Box[]} out
 */
function split(selection, box, pixels, out) {
	/** @type {{key: number, width: number, runs: BoxRun[]}[]} */
	const children = [];
	/** @type {BoxRun[]} */
	const narrow = [];
	let narrowWidth = 0, x = box.x;
	for (const run of selection.order.runsWithin(selection.chosen, box.runs[0], box.row)) {
		const width = pixels * selection.weightOf(run);
		if (!run.key) continue;
		if (width >= NARROWEST_BOX) {
			children.push({ key: run.key, width, runs: [run] });
		} else {
			narrow.push(run);
			narrowWidth += width;
		}
	}
	children.sort((a, b) => b.width - a.width || a.key - b.key);
	if (narrow.length) children.push({ key: TOO_NARROW, width: narrowWidth, runs: narrow });
	for (const { key, width, runs } of children) {
		const isUnderMatch = box.isUnderMatch || (key > 0 && selection.found.byKey[key] > 0);
		out.push({ key, row: box.row + 1, x, width, runs, parent: box, isUnderMatch });
		x += width;
	}
}

/**
 * @param {import("./selection.mjs").Selection} selection
 * @param {number} width in pixels
 * @returns {Box[][]} the rows, each from left to right
 */
export function layOut(selection, width) {
	/** @type {Box[][]} */
	const rows = [];
	selection.trunk.forEach((run, row) => {
		const parent = row ? rows[row - 1][0] : undefined;
		const isUnderMatch = parent !== undefined && (parent.isUnderMatch || selection.found.byKey[run.key] > 0);
		rows.push([{ key: row ? run.key : ROOT, row, x: 0, width, runs: [run], parent, isUnderMatch }]);
	});
	const pixels = width / (selection.weightOf(selection.trunk[rows.length - 1]) || 1);
	for (;;) {
		/** @type {Box[]} */
		const next = [];
		for (const box of rows[rows.length - 1]) if (box.key !== TOO_NARROW) split(selection, box, pixels, next);
		if (!next.length) return rows;
		rows.push(next);
	}
}

/**
 * @param {import("./selection.mjs").Selection} selection
 * @param {Box} box
 */
export function entriesOf({ chosen }, { runs }) {
	if (runs.length === 1) return chosen.subarray(runs[0].start, runs[0].end);
	const entries = new Int32Array(runs.reduce((count, run) => count + run.end - run.start, 0));
	let size = 0;
	for (const { start, end } of runs) for (let i = start; i < end; i++) entries[size++] = chosen[i];
	return entries;
}

/**
 * The keys from the root down to a box: the value of state.zoom that zooms to it.
 * @param {Box} box
 */
export function pathOf(box) {
	const path = [];
	for (let ancestor = box; ancestor.parent; ancestor = ancestor.parent)
		if (ancestor.key !== TOO_NARROW) path.push(ancestor.key);
	return path.reverse();
}
