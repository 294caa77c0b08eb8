// What TypeScript 4.8 does not know of browsers yet.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
	constructor(format: "gzip");
}
