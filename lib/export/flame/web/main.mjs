// The entry point. Every user action makes a new state, and the whole page is redrawn from that state.
import { unpack } from "./data.mjs";
import { button, byId, element, themed } from "./dom.mjs";
import { formatCount, formatGrowth } from "./format.mjs";
import { Graph, KINDS, colourOfChange, colourOfKind } from "./graph.mjs";
import { pathOf } from "./layout.mjs";
import { Panel } from "./panel.mjs";
import { Selection } from "./selection.mjs";
import { firstState, linkOf, readUrl, saveInUrl, stateFromUrl, toggled } from "./state.mjs";
import { Strip, formatRange } from "./strip.mjs";
import { fillTooltip, placeTooltip } from "./tooltip.mjs";
import { Tracks } from "./tracks.mjs";

const HINT = "Click a box to zoom, drag above to choose a time, or pick values in the panel.";
const searchField = /** @type {HTMLInputElement} */ (byId("search"));
const eventField = /** @type {HTMLSelectElement} */ (byId("event"));
const framesField = /** @type {HTMLSelectElement} */ (byId("frames"));

/** @param {Selection} selection */
function summaryOf(selection) {
	const { profile: { head, isComparison }, state, whole } = selection;
	const costs = head.sides.map((_, side) => selection.costText(whole, side)).join(" → ");
	const samples = head.sides.map((_, side) => formatCount(whole.samples[side])).join(" → ");
	const [before, after] = head.sides.map((side, i) => whole.cost[i] / side.runs);
	const date = head.startMs ? `${new Date(head.startMs).toISOString().slice(0, 16).replace("T", " ")} UTC` : "";
	const origin = isComparison ? [] : [head.host, date];
	return [head.events[state.event].name, isComparison ? `${costs} (${formatGrowth(before, after)})` : costs,
		`${samples} sample${samples === "1" ? "" : "s"}`, ...origin].filter(text => text).join(" · ");
}

/** @param {import("./data.mjs").Profile} profile */
function legendOf(profile) {
	const lightness = Number(themed("lightness")), measure = profile.head.byShare ? "share" : "cost";
	/** @type {(colour: string, text: string) => HTMLElement} */
	const item = (colour, text) => {
		const swatch = element("i", "");
		swatch.style.background = colour;
		return element("span", "", swatch, text);
	};
	if (profile.isComparison) {
		return [
			item(colourOfChange(0.5, lightness), `${measure} grew`),
			item(colourOfChange(-0.5, lightness), `${measure} shrank`),
			item(colourOfChange(0, lightness), "within noise"),
			element("span", "", "A box is as wide as both sides together."),
		];
	}
	const kinds = KINDS.flatMap(({ name }, kind) =>
		name && profile.frames.kind.includes(kind, 1) ? [item(colourOfKind(kind, 0, lightness + 5), name)] : []);
	return profile.frames.inlined.includes(1) ? [...kinds, element("em", "", "inlined")] : kinds;
}

class Page {
	/** @param {import("./data.mjs").Profile} profile */
	constructor(profile) {
		this.profile = profile;
		this.showHead();
		this.strip = new Strip(profile.head, range => this.choose({ range }));
		this.panel = new Panel(profile, change => this.choose(change));
		this.tracks = new Tracks(profile, change => this.choose(change));
		/** @type {unknown} the one that the button chose */
		this.theme = readUrl().theme;
		if (this.theme) document.documentElement.classList.toggle("dark", this.theme === "dark");
		this.isTyping = false;
		this.selection = this.followUrl();
		this.graph = this.show();
		this.listenToControls();
		this.listenToGraph();
	}

	/** The selection that the URL names, as far as this profile has it. */
	followUrl() {
		const { state, missing } = stateFromUrl(this.profile);
		let selection = new Selection(this.profile, state);
		const { order } = selection;
		const depth = order.follow(order.entries, state.zoom).findIndex(run => run.start === run.end);
		if (depth > 0) {
			missing.push(`${this.profile.nameOf(state.zoom[depth - 1])} at that place in a stack`);
			selection = new Selection(this.profile, { ...state, zoom: state.zoom.slice(0, depth - 1), skip: 0 });
		}
		byId("notice").textContent =
			missing.length ? `The link does not fit this profile, which lacks ${missing.join(", ")}.` : "";
		this.isTyping = false;
		return selection;
	}

	showHead() {
		const { sides, events, frameChoices, warnings, filters } = this.profile.head;
		const title = sides.map(side => side.title).join(" → ");
		document.title = `${title} – flame graph`;
		byId("title").textContent = byId("title").title = title;
		byId("filters").textContent = filters && `Exported with ${filters}`;
		eventField.append(...events.map(event => new Option(event.name)));
		eventField.hidden = events.length < 2;
		framesField.append(...frameChoices.map(name => new Option(`${name} frames`)));
		framesField.hidden = frameChoices.length < 2;
		byId("warnings").hidden = !warnings.length;
		byId("warnings").replaceChildren(
			element("summary", "", `${warnings.length} warning${warnings.length > 1 ? "s" : ""}`),
			element("ul", "", ...warnings.map(text => element("li", "", text))));
	}

	/** A button for each active grouping, filter or zoom, which removes it. */
	chips() {
		const { profile, selection: { state } } = this;
		/** @type {(text: string, change: Partial<import("./state.mjs").State>) => HTMLElement} */
		const chip = (text, change) => button("", () => this.choose(change), element("span", "", text));
		const chips = [
			...state.groups.map(facet =>
				chip(`by ${profile.facets[facet].name}`, { groups: toggled(state.groups, facet), zoom: [] })),
			...state.picked.map(value =>
				chip(profile.nameOf(profile.head.strings.length + value), { picked: toggled(state.picked, value) })),
			...state.range.length ? [chip(formatRange(profile.head, state.range), { range: [] })] : [],
			...state.zoom.slice(-1).map(key => chip(`in ${profile.nameOf(key)}`, { zoom: [] })),
			...state.skip ? [chip("narrower boxes", { skip: 0 })] : [],
		];
		return chips.length ? chips : [element("span", "faint", HINT)];
	}

	showControls() {
		const { selection } = this, { state, shown } = selection;
		const found = state.search && selection.tally(shown, entry => selection.isFound(entry));
		byId("summary").textContent = summaryOf(selection);
		byId("matched").textContent =
			found && `${selection.sharesText(found.cost, selection.tally(shown).cost)} matched`;
		byId("invert").setAttribute("aria-pressed", String(state.inverted));
		byId("chips").replaceChildren(...this.chips());
		byId("legend").replaceChildren(...legendOf(this.profile));
		if (searchField.value !== state.search) searchField.value = state.search;
		eventField.selectedIndex = state.event;
		framesField.selectedIndex = state.frames;
	}

	/** @param {boolean} [revealsZoom] */
	show(revealsZoom = true) {
		this.showControls();
		this.panel.update(this.selection);
		this.strip.update(this.selection);
		this.tracks.update(this.selection);
		byId("tooltip").hidden = true;
		const graph = new Graph(this.selection);
		if (revealsZoom) graph.revealZoom();
		graph.draw();
		return graph;
	}

	/** @param {boolean} addsHistory */
	save(addsHistory) {
		const link = { ...linkOf(this.profile, this.selection.state), theme: this.theme };
		// Updating the URL is slow, so let the graph be painted first.
		requestAnimationFrame(() => setTimeout(() => saveInUrl(link, addsHistory)));
	}

	/**
	 * A search is one step of the history, however many letters are typed.
	 * @param {Partial<import("./state.mjs").State>} change
	 * @param {boolean} isTyping
	 */
	choose(change, isTyping = false) {
		const before = this.selection, state = { ...before.state, ...change.zoom ? { skip: 0 } : {}, ...change };
		if (JSON.stringify(state) === JSON.stringify(before.state)) return;
		byId("notice").textContent = "";
		this.selection = new Selection(this.profile, state, before);
		this.graph = this.show(state.zoom !== before.state.zoom);
		this.save(!(isTyping && this.isTyping));
		this.isTyping = isTyping;
	}

	/** @param {import("./layout.mjs").Box} box */
	open(box) {
		this.choose({ zoom: pathOf(box), skip: box.wider === undefined ? 0 : box.wider + 1 });
	}

	/** @param {number} step 1 for the next lighter match, or -1 */
	goToMatch(step) {
		const paths = this.selection.matches(), here = String(this.selection.state.zoom);
		const at = paths.findIndex(path => String(path) === here);
		if (paths.length) this.choose({ zoom: paths[at < 0 ? 0 : (at + step + paths.length) % paths.length] });
	}

	invert() {
		const { inverted, zoom, groups } = this.selection.state;
		this.choose({ inverted: !inverted, zoom: zoom.slice(0, groups.length) });
	}

	nextFrames() {
		this.choose({ frames: (this.selection.state.frames + 1) % framesField.length, zoom: [] });
	}

	/** @param {boolean} isDark */
	setTheme(isDark) {
		document.documentElement.classList.toggle("dark", isDark);
		this.graph = this.show(false);
	}

	listenToControls() {
		searchField.addEventListener("input", () => this.choose({ search: searchField.value }, true));
		eventField.addEventListener("change", () => this.choose({ event: eventField.selectedIndex, zoom: [] }));
		framesField.addEventListener("change", () => this.choose({ frames: framesField.selectedIndex, zoom: [] }));
		byId("invert").addEventListener("click", () => this.invert());
		byId("reset").addEventListener("click", () =>
			this.choose({ ...firstState(this.profile), event: this.selection.state.event }));
		byId("theme").addEventListener("click", () => {
			this.theme = document.documentElement.classList.contains("dark") ? "light" : "dark";
			this.setTheme(this.theme === "dark");
			this.save(false);
		});
		darkness.addEventListener("change", () => this.setTheme(darkness.matches));
		addEventListener("popstate", () => {
			this.selection = this.followUrl();
			this.graph = this.show();
		});
		addEventListener("keydown", event => this.takeKey(event));
		new ResizeObserver(() => {
			if (!this.graph.fitsScroller()) this.graph = this.show(false);
		}).observe(byId("scroller"));
	}

	/** @param {KeyboardEvent} event */
	takeKey(event) {
		const { state } = this.selection, { key, target } = event, { canvas, current } = this.graph;
		const isCommand = event.ctrlKey || event.metaKey;
		if (isCommand ? key === "f" : key === "/" && target !== searchField) searchField.select();
		else if (isCommand || event.altKey) return;
		else if (key === "Escape" && target === searchField) this.leaveSearch();
		else if (key === "Enter" && target === searchField) this.goToMatch(event.shiftKey ? -1 : 1);
		else if (key === "Escape" && state.skip) this.choose({ skip: 0 });
		else if (key === "Escape") this.choose(state.search ? { search: "" } : { zoom: state.zoom.slice(0, -1) });
		else if (target === searchField || target instanceof HTMLSelectElement) return;
		else if (key === "i") this.invert();
		else if (key === "m" && !framesField.hidden) this.nextFrames();
		else if (key === "Enter" && target === canvas && current) this.open(current);
		else if (key.startsWith("Arrow") && (target === canvas || target === document.body)) this.moveFocus(key);
		else return;
		event.preventDefault();
	}

	leaveSearch() {
		this.choose({ search: "" });
		this.graph.canvas.focus({ preventScroll: true });
	}

	/** @param {string} key an arrow */
	moveFocus(key) {
		this.graph.canvas.focus({ preventScroll: true });
		this.point(this.graph.neighbour(key));
		byId("outline").scrollIntoView({ block: "nearest" });
		const bounds = byId("outline").getBoundingClientRect();
		placeTooltip(bounds.left, bounds.bottom);
	}

	/** @param {import("./layout.mjs").Box | undefined} box */
	point(box) {
		if (box && box !== this.graph.current) fillTooltip(this.selection, box);
		this.graph.outline(box);
		this.graph.canvas.style.cursor = box ? "pointer" : "";
		byId("tooltip").hidden = !box;
	}

	listenToGraph() {
		const { canvas, scroller } = this.graph;
		/** @type {PointerEvent | undefined} */
		let pointer;
		let isFirstTap = false, isTouch = false;
		/** @type {(event: PointerEvent) => void} */
		const hover = event => {
			const { left, top } = canvas.getBoundingClientRect();
			this.point(this.graph.boxAt({ offsetX: event.clientX - left, offsetY: event.clientY - top }));
			if (this.graph.current) placeTooltip(event.clientX, event.clientY);
		};
		canvas.addEventListener("pointermove", event => {
			if (event.pointerType !== "touch") hover(pointer = event);
		});
		canvas.addEventListener("pointerleave", event => {
			pointer = undefined;
			if (event.pointerType !== "touch") this.point(undefined);
		});
		// A finger cannot hover, so its first tap on a box shows the tooltip, and its second zooms.
		canvas.addEventListener("pointerdown", event => {
			isFirstTap = event.pointerType === "touch" && this.graph.boxAt(event) !== this.graph.current;
			if (isFirstTap) hover(event);
			isTouch = event.pointerType === "touch";
		});
		canvas.addEventListener("click", event => {
			const box = this.graph.boxAt(event);
			// The first click of a double-click has already moved the boxes.
			if (box && !isFirstTap && (event.detail < 2 || isTouch)) this.open(box);
		});
		canvas.addEventListener("blur", () => this.point(undefined));
		scroller.addEventListener("scroll", () => {
			this.graph.draw();
			if (pointer) hover(pointer);
			else if (document.activeElement !== canvas || isTouch) this.point(undefined);
		});
	}
}

const darkness = matchMedia("(prefers-color-scheme: dark)");
document.documentElement.classList.toggle("dark", darkness.matches);
unpack(byId("data").textContent || "").then(profile => new Page(profile)).catch(error => {
	byId("summary").textContent = `This page cannot be shown (${error}). Export it again, or use a newer browser.`;
});
