/* Deep-copies a record out of its ring buffer, without the unused part of its stack copy. */
#include "lib/record/record.h"

enum {
	MAX_PARTS = 5
};

static size_t borrowed_parts(struct record *record, struct bytes *parts[MAX_PARTS])
{
	switch (record->kind) {
	case RECORD_SAMPLE:
		parts[0] = &record->sample.chain;
		parts[1] = &record->sample.raw;
		parts[2] = &record->sample.regs;
		parts[3] = &record->sample.stack;
		parts[4] = &record->sample.extra_memory;
		return 5;
	case RECORD_MMAP:
		parts[0] = &record->mmap.path;
		return 1;
	case RECORD_COMM:
		parts[0] = &record->comm.name;
		return 1;
	case RECORD_CGROUP:
	case RECORD_KERNEL_SYMBOL:
		parts[0] = &record->named.name;
		return 1;
	case RECORD_CHAIN:
		parts[0] = &record->chain.addresses;
		return 1;
	default:
		return 0;
	}
}

/* Room for a part, the NUL that follows it, and alignment. */
static size_t part_room(const struct bytes *part)
{
	return part->size ? (part->size + 8) & ~(size_t)7 : 0;
}

size_t record_copy_size(const struct record *record)
{
	struct bytes *parts[MAX_PARTS];
	size_t count = borrowed_parts((struct record *)record, parts);
	size_t size = sizeof(*record);

	for (size_t i = 0; i < count; i++)
		size += part_room(parts[i]);
	return size;
}

struct record *record_copy_most(void *memory, const struct record *record, size_t stack_left)
{
	struct record *copy = memcpy(memory, record, sizeof(*record));
	char *next = (char *)(copy + 1);
	struct bytes *parts[MAX_PARTS];
	size_t count = borrowed_parts(copy, parts);

	if (copy->kind == RECORD_SAMPLE)
		copy->sample.reads = (struct bytes){ 0 };
	for (size_t i = 0; i < count; i++) {
		if (!parts[i]->size) {
			parts[i]->data = "";
			continue;
		}
		parts[i]->data =
			memcpy(next, parts[i]->data,
			       parts[i]->size - (parts[i] == &copy->sample.stack ? stack_left : 0));
		next[parts[i]->size] = 0;
		next += part_room(parts[i]);
	}
	return copy;
}

struct record *record_copy(void *memory, const struct record *record)
{
	return record_copy_most(memory, record, 0);
}
