// The profile, as page.c packed it.
//
// An entry holds the samples that share a stack, facet values, event and side. A cell holds an entry's
// samples in one time bin. A facet is a label or other property to group by. A key is the number that names
// a box: an index in head.strings for a function, or head.strings.length plus the index of a facet value.

/**
 * @typedef {object} Head
 * @property {{title: string, runs: number}[]} sides two for a comparison
 * @property {{name: string, unit: string, track: string}[]} events
 * @property {string} host
 * @property {number} startMs
 * @property {string[]} warnings
 * @property {boolean} byShare
 * @property {number} falseAlarmRate
 * @property {boolean} inverted
 * @property {number} firstNs
 * @property {number} binNs
 * @property {number} bins
 * @property {string[]} frameChoices as --frames spells them; each has its own run of events in the entries
 * @property {number[]} groups
 * @property {string[]} facets
 * @property {string[]} strings
 * @property {string[][]} shortNames by string: ever shorter forms of a function's name
 * @property {string} filters the options that chose the samples
 * @property {number} limit boxes with less than this percentage are merged
 */

class Reader {
	/** @param {Uint8Array} bytes */
	constructor(bytes) {
		this.bytes = bytes;
		this.at = 0;
	}

	number() {
		let byte = this.bytes[this.at++], value = byte & 127;
		for (let scale = 128; byte > 127; scale *= 128) {
			byte = this.bytes[this.at++];
			value += (byte & 127) * scale;
		}
		return value;
	}

	text() {
		const size = this.number();
		this.at += size;
		return new TextDecoder().decode(this.bytes.subarray(this.at - size, this.at));
	}

	/**
	 * Reads a table, and returns its columns.
	 * @param {number} small the number of leading columns, which hold 32-bit indexes
	 * @param {number} large the number of columns after them, which hold weights
	 */
	table(small, large = 0) {
		const rows = this.number();
		const ids = Array.from({ length: small }, () => new Int32Array(rows));
		const weights = Array.from({ length: large }, () => new Float64Array(rows));
		for (let row = 0; row < rows; row++) {
			for (let i = 0; i < small; i++) ids[i][row] = this.number();
			for (let i = 0; i < large; i++) weights[i][row] = this.number();
		}
		return { ids, weights };
	}
}

export class Facet {
	/**
	 * @param {string} key as -s spells it
	 * @param {number} sets
	 */
	constructor(key, sets) {
		this.isLabel = key.startsWith("label:");
		this.name = key.replace(/^label:/, "");
		/** @type {number[]} */
		this.values = [];
		this.valueBySet = new Int32Array(sets).fill(-1);
		/** The value of the samples that lack this key, or -1. */
		this.none = -1;
		/** @type {Set<number>} the events in which some sample has another value */
		this.events = new Set();
	}
}

export class Profile {
	/** @param {Reader} reader */
	constructor(reader) {
		/** @type {Head} */
		this.head = JSON.parse(reader.text());
		this.isComparison = this.head.sides.length > 1;

		const [name, module, file, line, kind, inlined, holder] = reader.table(7).ids;
		this.frames = { name, module, file, line, kind, inlined, holder };
		const [parent, frame] = reader.table(2).ids;
		for (let i = 0; i < parent.length; i++) parent[i] = i - parent[i];

		/** @type {{facet: Facet, text: string}[]} */
		this.values = [];
		this.facets = this.readFacets(reader);

		const [node, set, event, side, byLeaves] = reader.table(5).ids;
		/** The entries, sorted by the names of their frames from either end. */
		this.byRoots = node.map((_, entry) => entry);
		this.byLeaves = byLeaves;
		this.entries = { count: node.length, node, set, event, side };
		for (const { valueBySet, none, events } of this.facets)
			for (let entry = 0; entry < set.length; entry++)
				if (valueBySet[set[entry]] !== none) events.add(event[entry]);
		const { ids: [entry, bin], weights: [samples, period, typical] } = reader.table(2, 3);
		for (let cell = 1; cell < entry.length; cell++) entry[cell] += entry[cell - 1];
		this.cells = { entry, bin, samples, period, typical };
		this.stacks = this.spellOutStacks(parent, frame);
		this.keyCount = this.head.strings.length + this.values.length;
	}

	/**
	 * @param {Facet} facet
	 * @param {string} text
	 */
	addValue(facet, text) {
		facet.values.push(this.values.length);
		return this.values.push({ facet, text }) - 1;
	}

	/** @param {Reader} reader */
	readFacets(reader) {
		const [owners, texts] = reader.table(2).ids;
		const unread = new Uint8Array(reader.number());
		const facets = this.head.facets.map(key => new Facet(key, unread.length));
		owners.forEach((owner, i) => this.addValue(facets[owner], this.head.strings[texts[i]] || '""'));
		for (let set = 0; set < unread.length; set++) {
			unread[set] = reader.number();
			for (let left = reader.number(); left; left--) {
				const value = reader.number();
				facets[owners[value]].valueBySet[set] = value;
			}
		}
		for (const facet of facets) {
			const lacking = [-1, -1];
			facet.valueBySet.forEach((value, set) => {
				if (value >= 0) return;
				const why = facet.isLabel ? unread[set] : 0;
				if (lacking[why] < 0) lacking[why] = this.addValue(facet, why ? "(unread)" : "(none)");
				facet.valueBySet[set] = lacking[why];
			});
			facet.none = lacking[0];
		}
		return facets;
	}

	/**
	 * Lists each stack's frames from its root, so that any level is one look-up away.
	 * @param {Int32Array} parent by node
	 * @param {Int32Array} frame
	 */
	spellOutStacks(parent, frame) {
		const { count, node } = this.entries;
		const depthByNode = new Int32Array(parent.length);
		for (let i = 1; i < parent.length; i++) depthByNode[i] = depthByNode[parent[i]] + 1;

		const startByNode = new Int32Array(parent.length).fill(-1);
		let size = 0;
		for (const leaf of node) {
			if (startByNode[leaf] >= 0) continue;
			startByNode[leaf] = size;
			size += depthByNode[leaf];
		}
		const frames = new Int32Array(size);
		const start = new Int32Array(count), depth = new Int32Array(count);
		for (let entry = 0; entry < count; entry++) {
			start[entry] = startByNode[node[entry]];
			depth[entry] = depthByNode[node[entry]];
			if (frames[start[entry]]) continue;
			for (let at = start[entry] + depth[entry], i = node[entry]; i; i = parent[i])
				frames[--at] = frame[i];
		}
		return { frames, start, depth, leafName: node.map(leaf => this.frames.name[frame[leaf]]) };
	}

	/**
	 * The longest form of a box's name that has at most that many letters.
	 * @param {number} key
	 * @param {number} letters
	 */
	shortNameOf(key, letters) {
		const forms = [this.nameOf(key), ...this.head.shortNames[key] || []];
		return forms.find(form => form.length <= letters) || `${forms[forms.length - 1].slice(0, letters - 1)}…`;
	}

	/** @param {number} key or -1 for the root */
	nameOf(key) {
		const strings = this.head.strings;
		if (key < strings.length) return key < 0 ? "all" : strings[key];
		const value = this.values[key - strings.length];
		return `${value.facet.name}=${value.text}`;
	}
}

/** @param {string} base64 */
export async function unpack(base64) {
	const text = atob(base64), packed = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
	const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
	return new Profile(new Reader(new Uint8Array(await new Response(stream).arrayBuffer())));
}
