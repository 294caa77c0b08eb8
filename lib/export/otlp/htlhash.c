#include "lib/export/otlp/htlhash.h"

#include "lib/export/otlp/sha256.h"

#include <endian.h>

enum {
	HEAD_AND_TAIL_SIZE = 4096,
	HTLHASH_SIZE = 16,
};

void htlhash_format(struct buffer *out, struct symbolizer *symbolizer, uint32_t module)
{
	struct object *object = symbolizer_object(symbolizer, module);
	const struct module *recorded = tables_module(symbolizer->tables, module);
	SCOPED(buffer_release) struct buffer input = { 0 };
	uint8_t digest[SHA256_SIZE];

	if (object && object_is_readable(object) && object->file->image.size == recorded->size) {
		const uint8_t *image = object->file->image.data;
		size_t part = MIN(recorded->size, HEAD_AND_TAIL_SIZE);

		buffer_add(&input, image, part);
		buffer_add(&input, image + recorded->size - part, part);
	} else {
		buffer_add_blob(&input, tables_string(symbolizer->tables, recorded->path));
		buffer_add_varint(&input, recorded->mtime_ns);
	}
	buffer_add(&input, &(uint64_t){ htobe64(recorded->size) }, sizeof(uint64_t));
	sha256(buffer_bytes(&input), digest);
	buffer_add_hex(out, (struct bytes){ digest, HTLHASH_SIZE });
}
