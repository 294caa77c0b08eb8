// All entries, arranged so that those which share a box are together.

/** @typedef {{key: number, start: number, end: number}} Run positions in a list of entries */

export class Order {
	/**
	 * @param {import("./data.mjs").Profile} profile
	 * @param {number[]} groups
	 * @param {boolean} inverted
	 */
	constructor(profile, groups, inverted) {
		this.profile = profile;
		this.groups = groups;
		this.inverted = inverted;
		this.groupValues = groups.map(facet => profile.facets[facet].valueBySet);
		this.entries = this.groupValues.reduceRight((entries, valueBySet) => this.sortedBy(entries, valueBySet),
			inverted ? profile.byLeaves : profile.byRoots);
	}

	/**
	 * A stable counting sort by one facet's value.
	 * @param {Int32Array} entries
	 * @param {Int32Array} valueBySet
	 */
	sortedBy(entries, valueBySet) {
		const sets = this.profile.entries.set, sorted = new Int32Array(entries.length);
		const next = new Int32Array(this.profile.values.length + 1);
		for (let entry = 0; entry < sets.length; entry++) next[valueBySet[sets[entry]] + 1]++;
		for (let value = 1; value < next.length; value++) next[value] += next[value - 1];
		for (let i = 0; i < entries.length; i++) sorted[next[valueBySet[sets[entries[i]]]]++] = entries[i];
		return sorted;
	}

	/**
	 * The frame at a level below the root; 0 at the level of a group, or beyond the stack's end.
	 * @param {number} entry
	 * @param {number} level
	 */
	frameAt(entry, level) {
		const stacks = this.profile.stacks, depth = stacks.depth[entry];
		const index = level - this.groups.length;
		if (index < 0 || index >= depth) return 0;
		return stacks.frames[stacks.start[entry] + (this.inverted ? depth - 1 - index : index)];
	}

	/**
	 * The key of an entry's box at a level below the root; 0 beyond the stack's end.
	 * @param {number} entry
	 * @param {number} level
	 */
	keyAt(entry, level) {
		const profile = this.profile;
		if (level >= this.groups.length) return profile.frames.name[this.frameAt(entry, level)];
		return profile.head.strings.length + this.groupValues[level][profile.entries.set[entry]];
	}

	/**
	 * Divides a run by the keys at the next level.
	 * @param {Int32Array} entries in this order, though some may be left out
	 * @param {Run} run
	 * @param {number} level
	 */
	runsWithin(entries, { start, end }, level) {
		/** @type {Run[]} */
		const runs = [];
		while (start < end) {
			const key = this.keyAt(entries[start], level);
			let inside = start, outside = end;
			// Strides double until one leaves the run, so that a short run is cheap.
			for (let stride = 1; inside + 1 < outside; stride *= 2) {
				const probe = Math.min(inside + stride, (inside + outside) >> 1);
				if (this.keyAt(entries[probe], level) === key) inside = probe;
				else outside = probe;
			}
			runs.push({ key, start, end: outside });
			start = outside;
		}
		return runs;
	}

	/**
	 * Returns the run of all entries, followed by the nested run, possibly empty, for each key of `path`.
	 * @param {Int32Array} entries
	 * @param {number[]} path
	 */
	follow(entries, path) {
		const runs = [{ key: 0, start: 0, end: entries.length }];
		path.forEach((key, level) => runs.push(
			this.runsWithin(entries, runs[level], level).find(run => run.key === key) || { key, start: 0, end: 0 }));
		return runs;
	}
}
