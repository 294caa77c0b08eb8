// Whether sampling alone would explain a difference. lib/query/noise.c has the reasoning.

/** Sums over some samples, for each side. */
export class Tally {
	constructor() {
		this.samples = [0, 0];
		this.cost = [0, 0];
		this.squares = [0, 0];
	}
}

/**
 * @param {number[]} hits
 * @param {number[]} exposure
 */
function deviance(hits, exposure) {
	const rate = (hits[0] + hits[1]) / (exposure[0] + exposure[1]);
	const terms = hits.map((count, side) => count > 0 ? count * Math.log(count / exposure[side] / rate) : 0);
	return 2 * (terms[0] + terms[1]);
}

/**
 * @param {number} cost
 * @param {number} squares
 */
function typicalPeriod(cost, squares) {
	return cost > 0 && squares > 0 ? squares / cost : 0;
}

/**
 * @param {Tally} part
 * @param {number[]} runs
 */
function devianceOfCost(part, runs) {
	const own = part.cost.map((cost, side) => typicalPeriod(cost, part.squares[side]));
	const periods = own.map((period, side) => period || own[1 - side] || 1);
	return deviance(periods.map((period, side) => part.cost[side] / period),
		periods.map((period, side) => runs[side] / period));
}

/**
 * @param {Tally} part
 * @param {Tally} whole
 */
function devianceOfShare(part, whole) {
	if (!whole.cost[0] || !whole.cost[1]) return 0;
	const periods = whole.cost.map((all, side) => {
		const cost = part.cost[side], squares = part.squares[side];
		const usual = typicalPeriod(all, whole.squares[side]);
		const rest = typicalPeriod(all - cost, whole.squares[side] - squares) || usual;
		return (1 - cost / all) * (typicalPeriod(cost, squares) || usual) + cost / all * rest;
	});
	const hits = periods.map((period, side) => part.cost[side] / period);
	const exposure = periods.map((period, side) => whole.cost[side] / period);
	return deviance(hits, exposure) + deviance(exposure.map((all, side) => all - hits[side]), exposure);
}

/**
 * The two-sided p-value, erfc(sqrt(value / 2)), to within 2% where it is below a tenth.
 * @param {number} value
 */
function pValueOfDeviance(value) {
	const z = Math.sqrt(Math.max(value, 0));
	return Math.sqrt(2 / Math.PI) * Math.exp(-z * z / 2) * 4 / (3 * z + Math.sqrt(z * z + 8));
}

/**
 * @param {Tally} part
 * @param {Tally} whole
 * @param {import("./data.mjs").Head} head
 */
export function pValueOf(part, whole, head) {
	const runs = head.sides.map(side => side.runs);
	return pValueOfDeviance(head.byShare ? devianceOfShare(part, whole) : devianceOfCost(part, runs));
}
