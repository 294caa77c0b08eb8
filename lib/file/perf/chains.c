#include "lib/file/perf/chains.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
	MAX_HELD_BYTES = 64 << 20,
	TRAILER_SIZE = 2 * sizeof(uint64_t), /* CONTEXT_USER_DEFERRED and the cookie */
};

/* The cookie of a sample whose user call chain was deferred, or 0 for any other record. */
static uint64_t cookie_of(const struct record *record)
{
	if (record->kind != RECORD_SAMPLE || record->sample.chain.size < TRAILER_SIZE)
		return 0;

	const char *trailer =
		(const char *)record->sample.chain.data + record->sample.chain.size - TRAILER_SIZE;

	return load_u64(trailer) == CONTEXT_USER_DEFERRED ? load_u64(trailer + sizeof(uint64_t))
							  : 0;
}

static struct error *pass_on(struct chain_joiner *j, struct record record)
{
	const struct record *rest = map_get_pointer(&j->chains, cookie_of(&record));

	if (record.kind == RECORD_CHAIN) {
		map_remove(&j->chains, record.chain.cookie);
		return NULL;
	}
	if (rest && cookie_of(&record)) {
		j->joined.size = 0;
		buffer_add(&j->joined, record.sample.chain.data,
			   record.sample.chain.size - TRAILER_SIZE);
		buffer_add_uint(&j->joined, (uint64_t)PERF_CONTEXT_USER, sizeof(uint64_t));
		buffer_add(&j->joined, rest->chain.addresses.data, rest->chain.addresses.size);
		record.sample.chain = buffer_bytes(&j->joined);
	}
	return j->next->take(j->next, &record);
}

/*
 * Passes on held records in order. Stops at a sample whose chain has not arrived, unless more than
 * `room` bytes are held.
 */
static struct error *pass_on_held(struct chain_joiner *j, size_t room)
{
	for (; j->first < j->held.count; j->first++) {
		struct record *record = j->held.items[j->first];
		uint64_t cookie = cookie_of(record);

		if (cookie && !map_get(&j->chains, cookie) && j->held_bytes <= room)
			break;
		TRY(pass_on(j, *record));
		j->held_bytes -= record_copy_size(record);
		free(MOVE(j->held.items[j->first]));
	}
	if (j->first > j->held.count / 2) {
		j->held.count -= j->first;
		memmove(j->held.items, j->held.items + j->first,
			j->held.count * sizeof(*j->held.items));
		j->first = 0;
	}
	return NULL;
}

static struct error *chain_joiner_take(struct record_sink *sink, const struct record *record)
{
	struct chain_joiner *j = CONTAINER_OF(sink, struct chain_joiner, sink);

	if (!j->held_bytes && !cookie_of(record))
		return record->kind == RECORD_CHAIN ? NULL : j->next->take(j->next, record);

	size_t size = record_copy_size(record);

	vec_push(&j->held, record_copy(xmalloc(size), record));
	j->held_bytes += size;
	if (record->kind == RECORD_CHAIN)
		map_put_pointer(&j->chains, record->chain.cookie, vec_last(&j->held));
	return pass_on_held(j, MAX_HELD_BYTES);
}

void chain_joiner_init(struct chain_joiner *j, struct record_sink *next)
{
	*j = (struct chain_joiner){ .sink = { chain_joiner_take }, .next = next };
}

struct error *chain_joiner_finish(struct chain_joiner *j)
{
	return pass_on_held(j, 0);
}

void chain_joiner_release(struct chain_joiner *j)
{
	for (size_t i = j->first; i < j->held.count; i++)
		free(j->held.items[i]);
	vec_release(&j->held);
	map_release(&j->chains);
	buffer_release(&j->joined);
}
