// The timeline: a track for each thread, with its running and waiting time, spans and hits.
import { button, byId, element, freshCanvas, themed } from "./dom.mjs";
import { PASSES } from "./selection.mjs";
import { toggled } from "./state.mjs";
import { listenForRange } from "./strip.mjs";

const MAX_TRACKS = 40, TRACK_HEIGHT = 34, BAR_TOP = 14, BAR_HEIGHT = 14, MAX_COLOURS = 8;
const SERIES = ["running", "lock", "waiting", "span", "hit"];
const [RUNNING, LOCK, WAITING, SPAN, HIT] = SERIES.keys();

/**
 * @typedef {object} Track
 * @property {number} thread
 * @property {number} name the last that the thread had
 * @property {number} lastBin
 * @property {Float64Array[]} series
 * @property {Int32Array} values the label's costliest value in each bin
 * @property {Float64Array} most that value's cost
 */

/** @param {number} rank */
function colourOfRank(rank) {
	return `hsl(${(210 + rank * 137) % 360},60%,52%)`;
}

export class Tracks {
	/**
	 * @param {import("./data.mjs").Profile} profile
	 * @param {(change: Partial<import("./state.mjs").State>) => void} onChoice
	 */
	constructor(profile, onChoice) {
		const { head, facets } = profile;
		this.profile = profile;
		this.onChoice = onChoice;
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("tracks"));
		this.colourField = /** @type {HTMLSelectElement} */ (byId("colour"));
		this.threads = facets[head.facets.indexOf("tid")];
		this.labels = facets.filter(facet => facet.isLabel);
		/** @type {Track[]} */
		this.tracks = [];
		/** @type {number[]} the values that have colours */
		this.coloured = [];
		/** @type {import("./selection.mjs").Selection | undefined} */
		this.selection = undefined;
		this.addedUpFor = "";

		const details = /** @type {HTMLDetailsElement} */ (byId("timeline"));
		details.hidden = profile.isComparison || !this.threads;
		details.open = head.events.some(({ track }) => track === "waiting" || track === "span");
		this.details = details;
		this.colourField.append(new Option("by state"), ...this.labels.map(({ name }) => new Option(`by ${name}`)));
		this.colourField.hidden = !this.labels.length;
		const redraw = () => this.selection && this.update(this.selection);
		this.colourField.addEventListener("change", redraw);
		details.addEventListener("toggle", redraw);
		listenForRange(this.canvas, head.bins, range => this.draw(range), range => onChoice({ range }));
	}

	/** @param {import("./selection.mjs").Selection} selection */
	addUp({ failure }) {
		const { head, facets, values, cells, entries } = this.profile, threadFacet = facets.indexOf(this.threads);
		const waits = facets[head.facets.indexOf("label:wait")], names = facets[head.facets.indexOf("comm")];
		const label = this.labels[this.colourField.selectedIndex - 1];
		const seriesByEvent = head.events.map(({ track }) => SERIES.indexOf(track));
		/** @type {Map<number, Track>} */
		const byThread = new Map();
		for (let cell = 0; cell < cells.entry.length; cell++) {
			const set = entries.set[cells.entry[cell]], bin = cells.bin[cell], thread = this.threads.valueBySet[set];
			let series = seriesByEvent[entries.event[cells.entry[cell]]], track = byThread.get(thread);
			if (!(series >= 0) || (failure[set] !== PASSES && failure[set] !== threadFacet)) continue;
			if (series === WAITING && waits && values[waits.valueBySet[set]].text === "lock") series = LOCK;
			if (!track && byThread.size < 25 * MAX_TRACKS) {
				track = {
					thread, name: 0, lastBin: 0,
					series: SERIES.map(() => new Float64Array(head.bins)),
					values: new Int32Array(head.bins).fill(-1), most: new Float64Array(head.bins),
				};
				byThread.set(thread, track);
			}
			if (!track) continue;
			if (bin >= track.lastBin) [track.name, track.lastBin] = [names.valueBySet[set], bin];
			track.series[series][bin] += cells.period[cell];
			if (label && series <= LOCK && cells.period[cell] > track.most[bin])
				[track.values[bin], track.most[bin]] = [label.valueBySet[set], cells.period[cell]];
		}
		/** @type {(track: Track) => number} */
		const activity = ({ series }) => [...series[RUNNING], ...series[LOCK]].reduce((sum, ns) => sum + ns, 0);
		this.tracks = [...byThread.values()].map(track => ({ track, size: activity(track) }))
			.sort((a, b) => b.size - a.size).slice(0, MAX_TRACKS).map(({ track }) => track);
		this.coloured = [...new Set(this.tracks.flatMap(track => [...track.values]))]
			.filter(value => value >= 0).slice(0, MAX_COLOURS);
		byId("thread-count").textContent = byThread.size > MAX_TRACKS ? `the ${MAX_TRACKS} busiest threads` : "";
	}

	/** @param {import("./selection.mjs").Selection} selection */
	update(selection) {
		const { picked, range } = selection.state, key = `${picked} ${this.colourField.selectedIndex}`;
		this.selection = selection;
		if (this.details.hidden || !this.details.open) return;
		if (key !== this.addedUpFor) {
			const focused = byId("threads").contains(document.activeElement) && document.activeElement?.textContent;
			this.addUp(selection);
			const buttons = this.tracks.map(({ thread, name }) => {
				const text = [name, thread].map(value => this.profile.values[value].text).join(" ");
				const made = button("", () => this.onChoice({ picked: toggled(picked, thread) }), text);
				made.setAttribute("aria-pressed", String(picked.includes(thread)));
				return made;
			});
			byId("threads").replaceChildren(...buttons);
			buttons.find(made => made.textContent === focused)?.focus({ preventScroll: true });
			this.showKey();
		}
		this.addedUpFor = key;
		this.canvas.style.height = `${this.tracks.length * TRACK_HEIGHT}px`;
		this.draw(range);
	}

	showKey() {
		const items = this.coloured.length ?
			this.coloured.map((value, rank) => [colourOfRank(rank), this.profile.values[value].text]) :
			[["var(--accent)", "running"], ["var(--down)", "lock wait"], ["var(--muted)", "other wait"]];
		items.push(["var(--faint)", "span"], ["var(--match)", "hit"]);
		byId("key").replaceChildren(...items.map(([colour, text]) => {
			const swatch = element("i", "");
			swatch.style.background = colour;
			return element("span", "", swatch, text);
		}));
	}

	/** @param {number[]} range */
	draw(range) {
		const { pen, width, height } = freshCanvas(this.canvas), { bins, binNs, events } = this.profile.head;
		const colours = ["accent", "down", "muted", "faint", "match"].map(themed);
		const isTime = events.some(({ track, unit }) => track === "running" && unit === "ns");
		const busiest = isTime ? binNs : Math.max(1, ...this.tracks.map(({ series }) => Math.max(...series[RUNNING])));
		this.tracks.forEach(({ series, values }, row) => {
			for (let bin = 0; bin < bins; bin++) {
				const x = Math.round(bin * width / bins), size = Math.round((bin + 1) * width / bins) - x;
				const floor = row * TRACK_HEIGHT + BAR_TOP + BAR_HEIGHT, rank = this.coloured.indexOf(values[bin]);
				let filled = 0;
				for (const kind of [RUNNING, LOCK, WAITING]) {
					const part = Math.min(series[kind][bin] / (kind === RUNNING ? busiest : binNs), 1 - filled);
					pen.fillStyle = rank >= 0 && kind !== WAITING ? colourOfRank(rank) : colours[kind];
					pen.globalAlpha = rank >= 0 && kind === LOCK ? 0.4 : 1;
					filled += part;
					if (part) pen.fillRect(x, floor - filled * BAR_HEIGHT, size, part * BAR_HEIGHT);
				}
				pen.globalAlpha = 1;
				for (const [kind, top] of [[SPAN, 1], [HIT, 4]]) {
					pen.fillStyle = colours[kind];
					if (series[kind][bin]) pen.fillRect(x, floor + top, size, 2);
				}
			}
		});
		pen.strokeStyle = themed("text");
		const [from, to] = range.map(bin => Math.round(bin * width / bins));
		if (range.length) pen.strokeRect(from + 0.5, 0.5, to - from - 1, height - 1);
	}
}
