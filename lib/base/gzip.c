#include "lib/base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	WITH_GZIP_HEADER = 16,
	USUAL_MEMORY_LEVEL = 8,
	CHUNK_SIZE = 1 << 16,
};

static void *allocate(void *context UNUSED, unsigned int count, unsigned int size)
{
	return xcalloc(count, size);
}

/* zlib cannot fail here: the parameters are valid, and the allocator never returns NULL. */
void gzip_add(struct buffer *out, struct bytes plain)
{
	z_stream stream = { .next_in = plain.data, .zalloc = allocate };
	int result;

	deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
		     USUAL_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	do {
		size_t left = plain.size - stream.total_in;

		stream.avail_in = MIN(left, CHUNK_SIZE);
		stream.next_out = buffer_reserve(out, CHUNK_SIZE);
		stream.avail_out = CHUNK_SIZE;
		result = deflate(&stream, left <= CHUNK_SIZE ? Z_FINISH : Z_NO_FLUSH);
		out->size += CHUNK_SIZE - stream.avail_out;
	} while (result == Z_OK);
	deflateEnd(&stream);
}
