// Draws the boxes, and finds the one that the pointer or the keyboard is at.
import { byId, freshCanvas, themed } from "./dom.mjs";
import { TOO_NARROW, layOut } from "./layout.mjs";

/** @typedef {import("./layout.mjs").Box} GraphBox */

const ROW_HEIGHT = 20, PADDING = 4, FEWEST_LETTERS = 3;

/** In the order of enum box_kind. */
export const KINDS = [
	{ name: "program", hue: 22, saturation: 90 },
	{ name: "library", hue: 150, saturation: 45 },
	{ name: "kernel", hue: 215, saturation: 75 },
	{ name: "JIT", hue: 42, saturation: 80 },
	{ name: "managed", hue: 285, saturation: 55 },
	{ name: "", hue: 220, saturation: 10 },
];

/**
 * A function has the same colour wherever it is.
 * @param {number} kind
 * @param {number} seed
 * @param {number} lightness the theme's
 */
export function colourOfKind(kind, seed, lightness) {
	const { hue, saturation } = KINDS[kind], hash = Math.imul(seed, 0x9e3779b1) >>> 16;
	return `hsl(${hue + hash % 17},${saturation * (lightness < 50 ? 0.7 : 1)}%,${lightness + hash % 11}%)`;
}

/**
 * @param {number} change from -1 to 1
 * @param {number} lightness the theme's
 */
export function colourOfChange(change, lightness) {
	const strength = Math.sqrt(Math.abs(change));
	const level = lightness < 50 ? 24 + 22 * strength : 86 - 22 * strength;
	return `hsl(${change > 0 ? 5 : 212},${change ? (lightness < 50 ? 60 : 85) : 8}%,${level}%)`;
}

export class Graph {
	/** @param {import("./selection.mjs").Selection} selection */
	constructor(selection) {
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("graph"));
		this.scroller = byId("scroller");
		this.selection = selection;
		this.rows = layOut(selection, this.scroller.clientWidth);
		/** @type {GraphBox | undefined} */
		this.current = undefined;
		/** @type {Map<GraphBox, string>} */
		this.colours = new Map();
		this.theme = {
			text: themed("text"), faint: themed("faint"), muted: themed("muted"), match: themed("match"),
			lightness: Number(themed("lightness")), font: `12px ${themed("mono")}`,
		};
		byId("extent").style.height = `${Math.max(this.rows.length * ROW_HEIGHT, this.scroller.clientHeight)}px`;
		this.canvas.style.height = `${this.scroller.clientHeight}px`;
	}

	fitsScroller() {
		return this.rows[0][0].width === this.scroller.clientWidth &&
			this.canvas.clientHeight === this.scroller.clientHeight;
	}

	/** @param {GraphBox} box */
	frameOf({ key, runs: [run], row }) {
		const { order, chosen } = this.selection;
		return key < 0 || run.start === run.end ? 0 : order.frameAt(chosen[run.start], row - 1);
	}

	/** @param {GraphBox} box */
	chooseColour(box) {
		const { selection, theme } = this, { profile, state } = selection, run = box.runs[0];
		if (box.key > 0 && selection.found.byKey[box.key]) return theme.match;
		if (box.key === TOO_NARROW || run.start === run.end) return theme.muted;
		if (profile.isComparison)
			return colourOfChange(selection.changeOf(selection.tallyOfRun(run)), theme.lightness);
		if (state.search || !box.row) return theme.muted;
		const frame = this.frameOf(box);
		return colourOfKind(frame ? profile.frames.kind[frame] : KINDS.length - 1, box.key, theme.lightness);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {GraphBox} box
	 * @param {number} y
	 */
	drawBox(pen, box, y) {
		const { selection } = this, colour = this.colours.get(box) || this.chooseColour(box);
		this.colours.set(box, colour);
		pen.fillStyle = colour;
		pen.fillRect(box.x, y, box.width - Math.min(box.width / 4, 1), ROW_HEIGHT - 1);
		if (box.key !== TOO_NARROW || box.isUnderMatch || !selection.state.search) return;

		// Matches that are too narrow to see still get a highlight as wide as their share.
		let found = 0, all = 0;
		for (const run of box.runs) {
			all += selection.weightOf(run);
			for (let i = run.start; i < run.end; i++)
				if (selection.isFound(selection.chosen[i])) found += selection.weightOfEntry(selection.chosen[i]);
		}
		pen.fillStyle = this.theme.match;
		pen.fillRect(box.x, y, box.width * found / all, ROW_HEIGHT - 1);
	}

	draw() {
		const { pen, height } = freshCanvas(this.canvas), top = this.scroller.scrollTop;
		const { profile, state, shown } = this.selection;
		pen.font = this.theme.font;
		let isItalic = 0;
		const letterWidth = pen.measureText("m").width;
		const end = Math.min(this.rows.length, Math.ceil((top + height) / ROW_HEIGHT));
		for (let row = Math.floor(top / ROW_HEIGHT); row < end; row++) {
			const y = row * ROW_HEIGHT - top;
			pen.globalAlpha = row < state.zoom.length ? 0.55 : 1;
			for (const box of this.rows[row]) {
				this.drawBox(pen, box, y);
				const room = box.width - 2 * PADDING, letters = Math.floor(room / letterWidth);
				if (letters < FEWEST_LETTERS) continue;
				const name = box.key === TOO_NARROW ?
					"(narrower boxes)".slice(0, letters) : profile.shortNameOf(box.key, letters);
				const isInlined = profile.frames.inlined[this.frameOf(box)];
				if (isInlined !== isItalic) pen.font = `${isInlined ? "italic " : ""}${this.theme.font}`;
				isItalic = isInlined;
				pen.fillStyle = box.key === TOO_NARROW ? this.theme.faint : this.theme.text;
				pen.fillText(name, box.x + PADDING, y + ROW_HEIGHT / 2, room);
			}
		}
		pen.globalAlpha = 1;
		pen.fillStyle = this.theme.faint;
		if (!shown.length) pen.fillText("No samples are left by these choices.", PADDING, (end + 1) * ROW_HEIGHT - top);
		this.outline(this.current);
	}

	/** @param {GraphBox | undefined} box */
	outline(box) {
		const style = byId("outline").style;
		this.current = box;
		byId("outline").hidden = !box;
		if (!box) return;
		style.left = `${box.x}px`;
		style.top = `${box.row * ROW_HEIGHT}px`;
		style.width = `${Math.max(box.width - 1, 2)}px`;
		style.height = `${ROW_HEIGHT - 1}px`;
	}

	/** @param {{offsetX: number, offsetY: number}} event */
	boxAt({ offsetX, offsetY }) {
		const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)] || [];
		return row.find(box => offsetX >= box.x && offsetX < box.x + box.width);
	}

	/**
	 * The box that an arrow key moves to.
	 * @param {string} key
	 */
	neighbour(key) {
		const box = this.current;
		if (!box) return this.rows[this.selection.state.zoom.length][0];
		const row = this.rows[box.row];
		if (key === "ArrowUp") return box.parent || box;
		if (key === "ArrowDown") return (this.rows[box.row + 1] || []).find(child => child.parent === box) || box;
		return row[row.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)] || box;
	}

	/** Scrolls so that the box which fills the width is in view, with a few of its callers. */
	revealZoom() {
		this.scroller.scrollTop = Math.max(0, this.selection.state.zoom.length - 6) * ROW_HEIGHT;
	}
}
