// Lays out the boxes of the flame graph from the entries (see data.mjs).
//
// No tree is kept. Entries come sorted by their stacks, so a box is a run of them, its children are
// found by bisection, and its weight is a difference of running sums. The work depends on the number
// of boxes that are wide enough to see, however many stacks there are and however deep.

const NARROWEST_BOX = 0.75, NARROWEST_OPENED = 40, OPENED_SHARE = 0.85;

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
 * @property {number} [wider] if it stands for narrow boxes, how many of their siblings are wider
 * @property {boolean} isUnderMatch whether it or a box above it matches the search
 */

/**
 * @param {import("./selection.mjs").Selection} selection
 * @param {Box} box
 */
function childrenOf(selection, box) {
	return selection.order.runsWithin(selection.chosen, box.runs[0], box.row).filter(run => run.key);
}

/**
 * @param {import("./selection.mjs").Selection} selection
 * @param {BoxRun[]} runs
 */
function sortWidestFirst(selection, runs) {
	return runs.sort((a, b) => selection.weightOf(b) - selection.weightOf(a) || a.key - b.key);
}

/**
 * Appends boxes for the runs, widest first, and then one box for all that are too narrow.
 * @param {import("./selection.mjs").Selection} selection
 * @param {Box} box
 * @param {BoxRun[]} runs
 * @param {{pixels: number, narrowest: number, skipped: number}} scale `pixels` is for each unit of weight
 * @param {Box[]} out
 */
function split(selection, box, runs, { pixels, narrowest, skipped }, out) {
	/** @type {BoxRun[][]} */
	const [wide, narrow] = [[], []];
	let x = box.x, narrowWidth = 0, wider = Math.max(skipped - 1, 0);
	for (const run of runs) (pixels * selection.weightOf(run) >= narrowest ? wide : narrow).push(run);
	const overflows = skipped && runs.reduce((sum, run) => sum + pixels * selection.weightOf(run), 0) > box.width + 1;
	for (const run of sortWidestFirst(selection, wide)) {
		const width = pixels * selection.weightOf(run), { key } = run;
		if (overflows && x + width > OPENED_SHARE * box.width) {
			narrow.push(run);
			continue;
		}
		const isUnderMatch = box.isUnderMatch || selection.found.byKey[key] > 0;
		out.push({ key, row: box.row + 1, x, width, runs: [run], parent: box, isUnderMatch });
		x += width;
		wider++;
	}
	if (!narrow.length) return;
	for (const run of narrow) narrowWidth += pixels * selection.weightOf(run);
	out.push({ key: TOO_NARROW, row: box.row + 1, x, width: Math.min(narrowWidth, box.x + box.width - x),
		runs: narrow, parent: box, isUnderMatch: box.isUnderMatch, wider });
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
	const [zoomed] = rows[rows.length - 1], { skip } = selection.state, all = childrenOf(selection, zoomed);
	const opened = skip ? sortWidestFirst(selection, all).slice(Math.min(skip, all.length) - 1) : all;
	const weight = (skip ? opened : zoomed.runs).reduce((sum, run) => sum + selection.weightOf(run), 0) || 1;
	const pixels = Math.max(width / weight, skip && all.length ? NARROWEST_OPENED / selection.weightOf(opened[0]) : 0);
	const narrowest = Math.max(NARROWEST_BOX, skip ? 0 : width * selection.profile.head.limit / 100);
	for (;;) {
		/** @type {Box[]} */
		const next = [];
		for (const box of rows[rows.length - 1]) {
			if (box.key === TOO_NARROW) continue;
			split(selection, box, box === zoomed ? opened : childrenOf(selection, box),
				{ pixels, narrowest, skipped: box === zoomed ? skip : 0 }, next);
		}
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
