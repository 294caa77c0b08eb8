// Formats counts, costs and percentages for display.

/** @type {Map<string, string[]>} unit names, each 1000 times the one before */
const SCALES = new Map([["ns", ["ns", "µs", "ms", "s"]], ["bytes", ["B", "kB", "MB", "GB", "TB"]]]);

/** @param {number} count */
export function formatCount(count) {
	return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} cost
 * @param {string} unit
 */
export function formatCost(cost, unit) {
	const names = SCALES.get(unit);
	if (!names) return `${formatCount(cost)} ${unit}`;
	let scale = 0;
	for (; cost >= 999.5 && scale + 1 < names.length; scale++) cost /= 1000;
	return `${scale && cost < 99.95 ? cost.toPrecision(3) : formatCount(cost)} ${names[scale]}`;
}

/**
 * Never rounds to 0% or 100% unless that is exact.
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
	if (!part) return "0%";
	const percent = 100 * part / whole;
	if (percent > 100 - 1e-9) return "100%";
	if (percent < 0.01) return "<0.01%";
	return `${Math.min(percent, 99.9).toFixed(percent < 1 ? 2 : 1)}%`;
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
	if (!before || !after) return after ? "new" : before ? "gone" : "";
	const percent = 100 * (after / before - 1);
	if (percent >= 1000) return `×${formatCount(after / before)}`;
	return `${percent < 0 ? "−" : "+"}${Math.abs(percent).toFixed(1)}%`;
}
