// The user's choices. They are saved in the URL fragment, so Back undoes a choice and a link preserves them.

/**
 * @typedef {object} State
 * @property {number} event
 * @property {number} frames an index in head.frameChoices
 * @property {number[]} groups facets, whose values go at the root
 * @property {number[]} picked facet values; a sample must have one of them for each facet that has any
 * @property {number[]} range the first bin and the one after the last, or nothing
 * @property {number[]} zoom the keys from the root to the box that fills the width
 * @property {boolean} inverted
 * @property {string} search
 */

/**
 * @param {import("./data.mjs").Profile} profile
 * @returns {State}
 */
export function firstState(profile) {
	const { groups, inverted } = profile.head;
	return { event: 0, frames: 0, groups, picked: [], range: [], zoom: [], inverted, search: "" };
}

/**
 * @param {unknown} list
 * @param {number} end
 */
function areBelow(list, end) {
	return Array.isArray(list) && list.every(item => Number.isInteger(item) && item >= 0 && item < end);
}

/**
 * Parses the URL fragment. One that is not valid for this profile gives the initial state.
 * @param {import("./data.mjs").Profile} profile
 * @returns {State}
 */
export function stateFromUrl(profile) {
	const first = firstState(profile), head = profile.head;
	try {
		const state = { ...first, ...JSON.parse(decodeURIComponent(location.hash.slice(1))) };
		const fits = areBelow([state.event], head.events.length) &&
			areBelow([state.frames], head.frameChoices.length) &&
			areBelow(state.groups, profile.facets.length) &&
			areBelow(state.picked, profile.values.length) &&
			areBelow(state.zoom, profile.keyCount) &&
			areBelow(state.range, head.bins + 1) && [0, 2].includes(state.range.length) &&
			typeof state.search === "string";
		return fits ? state : first;
	} catch {
		return first;
	}
}

/**
 * @param {State} state
 * @param {boolean} addsHistory whether Back should return to the state before
 */
export function saveInUrl(state, addsHistory) {
	const address = `#${encodeURIComponent(JSON.stringify(state))}`;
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
