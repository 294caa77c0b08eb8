// The tooltip of a box: its cost, module, source lines and labels.
import { byId, element } from "./dom.mjs";
import { formatCount, formatGrowth, formatShare } from "./format.mjs";
import { TOO_NARROW, entriesOf } from "./layout.mjs";

const MAX_ITEMS = 3, MAX_LABELS = 4, LONGEST_VALUE = 56, POINTER_GAP = 14;

/**
 * @param {string} text
 * @param {number} length
 */
function cut(text, length) {
	return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/**
 * The heaviest of the texts that the box's entries have, each with its share of the box.
 * @param {import("./selection.mjs").Selection} selection
 * @param {Int32Array} entries
 * @param {(entry: number) => number} idOf
 * @param {(id: number) => string} textOf an empty text is left out
 */
function breakDown(selection, entries, idOf, textOf) {
	/** @type {Map<number, number>} */
	const weightById = new Map();
	/** @type {Map<string, number>} */
	const weightByText = new Map();
	let all = 0;
	for (const entry of entries) {
		const id = idOf(entry);
		weightById.set(id, (weightById.get(id) || 0) + selection.weightOfEntry(entry));
		all += selection.weightOfEntry(entry);
	}
	for (const [id, weight] of weightById) {
		const text = textOf(id);
		if (text) weightByText.set(text, (weightByText.get(text) || 0) + weight);
	}
	return [...weightByText].sort((a, b) => b[1] - a[1]).slice(0, MAX_ITEMS)
		.map(([text, weight]) => weightByText.size > 1 ? `${text} (${formatShare(weight, all)})` : text);
}

/** @typedef {[string, string, string?]} Detail a term, its text, and the text's CSS class */

/**
 * @param {import("./selection.mjs").Selection} selection
 * @param {import("./layout.mjs").Box} box
 * @returns {Detail[]}
 */
function costDetails(selection, box) {
	const { profile, state, whole } = selection, entries = entriesOf(selection, box), tally = selection.tally(entries);
	/** @type {(part: import("./noise.mjs").Tally, side: number) => string} */
	const describe = (part, side) => `${selection.costText(part, side)}, ` +
		`${formatShare(part.cost[side], whole.cost[side])}, ` +
		`${formatCount(part.samples[side])} sample${part.samples[side] === 1 ? "" : "s"}`;
	if (profile.isComparison) {
		const [before, after] = selection.measures(tally), change = selection.changeOf(tally);
		const growth = formatGrowth(before, after) + (change ? "" : ", within noise");
		return [["Old", describe(tally, 0)], ["New", describe(tally, 1)],
			[profile.head.byShare ? "Share" : "Cost", growth, change > 0 ? "up" : change < 0 ? "down" : ""]];
	}
	/** @type {Detail[]} */
	const details = [["Total", describe(tally, 0)]];
	if (state.inverted || box.key < 0) return details;
	const own = selection.tally(entries, entry => !selection.order.keyAt(entry, box.row));
	return own.samples[0] ? [...details, ["Self", describe(own, 0)]] : details;
}

/**
 * @param {import("./selection.mjs").Selection} selection
 * @param {import("./layout.mjs").Box} box
 * @returns {Detail[]}
 */
function locationDetails(selection, box) {
	const { frames, head: { strings } } = selection.profile;
	/** @type {(textOf: (frame: number) => string) => string[]} */
	const byFrame = textOf =>
		breakDown(selection, entriesOf(selection, box), entry => selection.order.frameAt(entry, box.row - 1), textOf);
	if (box.key < 0) return [];
	const modules = byFrame(frame => strings[frames.module[frame]]);
	const holders = byFrame(frame => frames.inlined[frame] ? strings[frames.holder[frame]] || "its caller" : "");
	const lines = byFrame(frame => frames.file[frame] ? `${strings[frames.file[frame]]}:${frames.line[frame]}` : "");
	return [["Module", modules.join("; ")], ["Inlined into", holders.join("\n")], ["Source", lines.join("\n")]];
}

/**
 * @param {import("./selection.mjs").Selection} selection
 * @param {import("./layout.mjs").Box} box
 * @returns {Detail[]}
 */
function labelDetails(selection, box) {
	const { facets, values, entries } = selection.profile;
	return facets.filter(facet => facet.isLabel).slice(0, MAX_LABELS).map(facet => {
		const texts = breakDown(selection, entriesOf(selection, box), entry => facet.valueBySet[entries.set[entry]],
			value => cut(values[value].text, LONGEST_VALUE));
		return [cut(facet.name, LONGEST_VALUE / 2), texts.join(texts.join().length > LONGEST_VALUE ? "\n" : ", ")];
	});
}

/**
 * @param {import("./selection.mjs").Selection} selection
 * @param {import("./layout.mjs").Box} box
 */
export function fillTooltip(selection, box) {
	const name = box.key === TOO_NARROW ? "Narrower boxes; click to open them" : selection.profile.nameOf(box.key);
	const details = [costDetails, locationDetails, labelDetails].flatMap(detailsOf => detailsOf(selection, box));
	const rows = details.filter(([, text]) => text)
		.flatMap(([term, text, className]) => [element("dt", "", term), element("dd", className || "", text)]);
	byId("tooltip").replaceChildren(element("h2", "", name), element("dl", "", ...rows));
}

/**
 * Shows the tooltip beside a point, within the window.
 * @param {number} x
 * @param {number} y
 */
export function placeTooltip(x, y) {
	const tooltip = byId("tooltip");
	tooltip.hidden = false;
	const { offsetWidth: width, offsetHeight: height } = tooltip;
	const top = y + POINTER_GAP + height > innerHeight ? y - POINTER_GAP - height : y + POINTER_GAP;
	tooltip.style.left = `${Math.max(0, Math.min(x + POINTER_GAP, innerWidth - width - POINTER_GAP))}px`;
	tooltip.style.top = `${Math.max(0, top)}px`;
}
