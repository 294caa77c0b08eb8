// The user's choices. They are saved in the URL fragment, so Back undoes a choice and a link preserves them.
// The fragment has names rather than positions, so that a link also fits another export of the same program.

/**
 * @typedef {object} State
 * @property {number} event
 * @property {number} frames an index in head.frameChoices
 * @property {number[]} groups facets, whose values go at the root
 * @property {number[]} picked facet values; a sample must have one of them for each facet that has any
 * @property {number[]} range the first bin and the one after the last, or nothing
 * @property {number[]} zoom the keys from the root to the box that fills the width
 * @property {number} skip 0, or 1 + how many of that box's widest children are hidden to show the narrower ones
 * @property {boolean} inverted
 * @property {string} search
 */

/**
 * @param {import("./data.mjs").Profile} profile
 * @returns {State}
 */
export function firstState(profile) {
	const { groups, inverted } = profile.head;
	return { event: 0, frames: 0, groups, picked: [], range: [], zoom: [], skip: 0, inverted, search: "" };
}

/**
 * @param {import("./data.mjs").Profile} profile
 * @param {number} key
 */
function linkNameOf({ head, values, facets }, key) {
	if (key < head.strings.length) return head.strings[key];
	const { facet, text } = values[key - head.strings.length];
	return `${head.facets[facets.indexOf(facet)]}=${text}`;
}

/**
 * @param {import("./data.mjs").Profile} profile
 * @param {State} state
 */
export function linkOf(profile, state) {
	const { head } = profile;
	return {
		...state,
		event: head.events[state.event].name,
		frames: head.frameChoices[state.frames],
		groups: state.groups.map(facet => head.facets[facet]),
		picked: state.picked.map(value => linkNameOf(profile, head.strings.length + value)),
		range: state.range.map(bin => head.firstNs + bin * head.binNs),
		zoom: state.zoom.map(key => linkNameOf(profile, key)),
	};
}

/** @returns {Record<string, unknown>} */
export function readUrl() {
	try {
		return Object(JSON.parse(decodeURIComponent(location.hash.slice(1))));
	} catch {
		return location.hash.length > 1 ? { event: "the link's own text" } : {};
	}
}

/**
 * The state that the URL names, and the names in it that this profile lacks.
 * @param {import("./data.mjs").Profile} profile
 * @returns {{state: State, missing: string[]}}
 */
export function stateFromUrl(profile) {
	const { head } = profile, first = firstState(profile), link = { ...linkOf(profile, first), ...readUrl() };
	/** @type {string[]} */
	const missing = [];
	/** @type {(names: unknown, find: (name: string, level: number) => number) => number[]} */
	const resolve = (names, find) => (Array.isArray(names) ? names : [names]).map((name, level) => {
		const found = typeof name === "string" ? find(name, level) : -1;
		if (found < 0) missing.push(String(name));
		return found;
	});
	/** @type {(name: string) => number} */
	const findValue = name => profile.values.findIndex((_, i) => linkNameOf(profile, head.strings.length + i) === name);
	/** @type {(number: number) => boolean} */
	const exists = number => number >= 0;
	const groups = resolve(link.groups, name => head.facets.indexOf(name)).filter(exists);
	const zoom = resolve(link.zoom, (name, level) => level >= groups.length ? head.strings.indexOf(name) :
		exists(findValue(name)) ? head.strings.length + findValue(name) : -1);
	const range = (Array.isArray(link.range) ? link.range : []).map(ns =>
		Math.max(0, Math.min(head.bins, Math.round((Number(ns) - head.firstNs) / head.binNs))));
	if (range.length && !(range[0] < range[1])) missing.push("that range of time");
	const state = {
		event: Math.max(0, resolve(link.event, name => head.events.findIndex(event => event.name === name))[0] || 0),
		frames: Math.max(0, head.frameChoices.indexOf(link.frames)),
		groups,
		picked: resolve(link.picked, findValue).filter(exists),
		range: range[0] < range[1] ? range.slice(0, 2) : [],
		zoom: zoom.includes(-1) ? zoom.slice(0, zoom.indexOf(-1)) : zoom,
		skip: Math.max(0, Math.floor(Number(link.skip)) || 0),
		inverted: Boolean(link.inverted),
		search: String(link.search),
	};
	return { state, missing };
}

/**
 * @param {object} link
 * @param {boolean} addsHistory whether Back should return to the state before
 */
export function saveInUrl(link, addsHistory) {
	const address = `#${encodeURIComponent(JSON.stringify(link))}`;
	try {
		history[addsHistory ? "pushState" : "replaceState"](null, "", address);
	} catch {
		// A sandboxed frame has no URL of its own, and the page works without one.
	}
}

/**
 * @param {number[]} list
 * @param {number} item
 */
export function toggled(list, item) {
	return list.includes(item) ? list.filter(other => other !== item) : [...list, item];
}
