// The strip is the chart of cost over time: the whole event in grey, and the filtered and zoomed part in colour.
import { byId, freshCanvas, themed } from "./dom.mjs";
import { PASSES } from "./selection.mjs";

const AXIS_HEIGHT = 16, TICK_SPACING = 110, LEAST_DRAG = 3;

/**
 * Seconds from the start, with enough decimals for times that are `intervalNs` apart.
 * @param {number} ns
 * @param {number} intervalNs
 */
function formatMoment(ns, intervalNs) {
	return `${(ns / 1e9).toFixed(Math.max(0, Math.ceil(9 - Math.log10(intervalNs) - 1e-9)))} s`;
}

/**
 * @param {import("./data.mjs").Head} head
 * @param {number[]} range
 */
export function formatRange(head, range) {
	return range.map(bin => formatMoment(head.firstNs + bin * head.binNs, head.binNs)).join(" to ");
}

/**
 * Lets the user drag across a canvas. A click without a drag gives an empty range, which means all time.
 * @param {HTMLCanvasElement} canvas
 * @param {number} bins
 * @param {(range: number[]) => void} onDrag
 * @param {(range: number[]) => void} onChoice
 */
export function listenForRange(canvas, bins, onDrag, onChoice) {
	let startX = NaN;
	/** @type {(endX: number) => number[]} */
	const rangeTo = endX => {
		const [from, to] = [Math.min(startX, endX), Math.max(startX, endX)]
			.map(x => Math.max(0, Math.min(bins - 1, Math.floor(x / canvas.clientWidth * bins))));
		return Math.abs(startX - endX) < LEAST_DRAG ? [] : [from, to + 1];
	};
	canvas.addEventListener("pointerdown", event => {
		startX = event.offsetX;
		canvas.setPointerCapture(event.pointerId);
	});
	canvas.addEventListener("pointermove", event => {
		if (!Number.isNaN(startX)) onDrag(rangeTo(event.offsetX));
	});
	canvas.addEventListener("pointerup", event => {
		if (!Number.isNaN(startX)) onChoice(rangeTo(event.offsetX));
	});
	canvas.addEventListener("lostpointercapture", () => startX = NaN);
}

/**
 * Left and Right move a range, or with Shift its end, by a twentieth of the time. Escape clears it.
 * @param {KeyboardEvent} event
 * @param {number[]} range
 * @param {number} bins
 */
function rangeAfterKey({ key, shiftKey }, [from, to], bins) {
	const stride = Math.ceil(bins / 20), step = key === "ArrowLeft" ? -stride : stride;
	if (key !== "ArrowLeft" && key !== "ArrowRight") return key === "Escape" && to ? [] : undefined;
	if (!to) return step > 0 ? [0, stride] : [bins - stride, bins];
	if (shiftKey) return [from, Math.max(from + 1, Math.min(bins, to + step))];
	const shift = Math.max(-from, Math.min(bins - to, step));
	return [from + shift, to + shift];
}

export class Strip {
	/**
	 * @param {import("./data.mjs").Head} head
	 * @param {(range: number[]) => void} onChoice
	 */
	constructor(head, onChoice) {
		this.head = head;
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("strip"));
		this.all = new Float64Array(head.bins);
		this.chosen = new Float64Array(head.bins);
		this.found = new Float64Array(head.bins);
		/** @type {number[]} */
		this.range = [];

		listenForRange(this.canvas, head.bins, range => this.draw(range), onChoice);
		this.canvas.addEventListener("keydown", event => {
			const range = rangeAfterKey(event, this.range, head.bins);
			if (!range) return;
			event.preventDefault();
			event.stopPropagation();
			onChoice(range);
		});
	}

	/** @param {import("./selection.mjs").Selection} selection */
	update(selection) {
		const { profile: { cells, entries }, state, isInZoom, failure } = selection;
		for (const series of [this.all, this.chosen, this.found]) series.fill(0);
		for (let cell = 0; cell < cells.entry.length; cell++) {
			const entry = cells.entry[cell], bin = cells.bin[cell];
			if (entries.event[entry] !== selection.event) continue;
			this.all[bin] += cells.period[cell];
			if (!isInZoom[entry] || failure[entries.set[entry]] !== PASSES) continue;
			this.chosen[bin] += cells.period[cell];
			if (state.search && selection.isFound(entry)) this.found[bin] += cells.period[cell];
		}
		this.range = state.range;
		this.draw(this.range);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} width
	 * @param {number} y
	 */
	drawAxis(pen, width, y) {
		const { firstNs, binNs, bins } = this.head, span = binNs * bins;
		const least = span * TICK_SPACING / width, power = 10 ** Math.floor(Math.log10(least));
		const interval = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
		pen.font = "11px system-ui, sans-serif";
		pen.fillStyle = themed("faint");
		for (let tick = Math.ceil(firstNs / interval); tick * interval < firstNs + span; tick++) {
			const x = (tick * interval - firstNs) / span * width, text = formatMoment(tick * interval, interval);
			pen.fillRect(Math.round(x), y, 1, 5);
			if (x + 4 + pen.measureText(text).width < width) pen.fillText(text, x + 4, y + AXIS_HEIGHT / 2 + 1);
		}
	}

	/** @param {number[]} range */
	draw(range) {
		const { pen, width, height } = freshCanvas(this.canvas), floor = height - AXIS_HEIGHT;
		const bins = this.head.bins, tallest = Math.max(...this.all) || 1, density = devicePixelRatio;
		const [from, to] = range.length ? range : [0, bins];
		/** @type {(bin: number) => number} */
		const xOf = bin => Math.round(bin * width / bins * density) / density;
		/** @type {[Float64Array, string, number][]} */
		const layers = [[this.all, "muted", 1], [this.chosen, "accent", 0.6], [this.found, "match", 1]];
		for (const [series, colour, opacity] of layers) {
			pen.fillStyle = themed(colour);
			series.forEach((cost, bin) => {
				const size = cost && Math.max(1, (floor - 2) * cost / tallest);
				pen.globalAlpha = opacity * (bin >= from && bin < to ? 1 : 0.35);
				pen.fillRect(xOf(bin), floor - size, xOf(bin + 1) - xOf(bin), size);
			});
		}
		pen.globalAlpha = 1;
		pen.strokeStyle = themed("text");
		if (range.length) pen.strokeRect(xOf(from) + 0.5, 0.5, xOf(to) - xOf(from) - 1, floor - 1);
		if (width) this.drawAxis(pen, width, floor);
	}
}
