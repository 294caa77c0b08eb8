// What the reader has chosen. It is kept in the address, so Back undoes a step and a link keeps it.

/**
 * @typedef {object} State
 * @property {number} event
 * @property {number[]} groups facets, whose values go at the root
 * @property {number[]} picked values; a sample needs one of those of each facet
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
	return { event: 0, groups, picked: [], range: [], zoom: [], inverted, search: "" };
}

/**
 * @param {unknown} list
 * @param {number} end
 */
function areBelow(list, end) {
	return Array.isArray(list) && list.every(item => Number.isInteger(item) && item >= 0 && item < end);
}

/**
 * An address that does not fit this profile gives the first state.
 * @param {import("./data.mjs").Profile} profile
 * @returns {State}
 */
export function stateFromAddress(profile) {
	const first = firstState(profile), head = profile.head;
	try {
		const state = { ...first, ...JSON.parse(decodeURIComponent(location.hash.slice(1))) };
		const fits = areBelow([state.event], head.events.length) &&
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
 * @param {boolean} isStep whether Back should return to the state before
 */
export function keepInAddress(state, isStep) {
	const address = `#${encodeURIComponent(JSON.stringify(state))}`;
	try {
		history[isStep ? "pushState" : "replaceState"](null, "", address);
	} catch {
		// A sandboxed frame has no address of its own, and the page works without one.
	}
}

/**
 * @param {number[]} list
 * @param {number} item
 */
export function toggled(list, item) {
	return list.includes(item) ? list.filter(other => other !== item) : [...list, item];
}
