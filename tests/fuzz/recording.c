/* prof.data, through the commands that read it. */
#include "lib/file/chunk.h"
#include "tests/fuzz/fuzz.h"

void fuzz(struct bytes input)
{
	fuzz_commands(input);
}

struct plain_chunk {
	uint16_t kind;
	struct buffer payload;
};

typedef VEC(struct plain_chunk) plain_chunks;

static void plain_chunks_release(plain_chunks *chunks)
{
	vec_for(chunk, chunks)
		buffer_release(&chunk->payload);
	vec_release(chunks);
}

static struct error *unpack(struct bytes file, plain_chunks *out)
{
	SCOPED(chunk_reader_release)
	struct chunk_reader in = chunk_reader_of_fd(fuzz_file(file)->fd);

	TRY(chunk_reader_start(&in));
	for (struct chunk chunk;;) {
		TRY(chunk_read(&in, &chunk));
		if (!chunk.kind)
			return NULL;
		vec_add(out)->kind = chunk.kind;
		buffer_add(&vec_last(out).payload, chunk.payload.data, chunk.payload.size);
	}
}

/* Most changes keep the size, since every section and column has its length in front. */
static void mutate(struct buffer *payload, bool may_resize)
{
	enum {
		GROWTH = 64
	};
	size_t size = payload->size;

	buffer_reserve(payload, GROWTH);
	if (may_resize || !size)
		payload->size = LLVMFuzzerMutate(payload->data, size, size + GROWTH);
	else
		LLVMFuzzerMutate(payload->data, size, size);
}

/* Blind changes would get no further than the checksums, so most are made inside a chunk. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	SCOPED(plain_chunks_release) plain_chunks chunks = { 0 };

	error_free(unpack((struct bytes){ data, size }, &chunks));
	if (!chunks.count || seed % 16 == 0)
		return LLVMFuzzerMutate(data, size, room);
	mutate(&chunks.items[seed / 16 % chunks.count].payload, seed % 16 == 1);

	SCOPED(chunk_writer_release)
	struct chunk_writer out = chunk_writer_of(fuzz_file(bytes_of(""))->fd);

	vec_for(chunk, &chunks)
		error_free(chunk_write(&out, chunk->kind, buffer_bytes(&chunk->payload)));
	return MAX(pread(out.fd, data, room, 0), 0);
}
