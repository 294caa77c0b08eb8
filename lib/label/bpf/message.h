/*
 * Builds a message in a per-CPU buffer. The functions are BPF global functions, so that the
 * verifier checks each once rather than on every path to it. Global functions can take only
 * scalars, so each looks up its buffer by `slot`.
 */
#pragma once

#include "lib/bpf/task.bpf.h"
#include "lib/label/bpf/abi.h"

struct message_buffer {
	__u64 is_busy;
	__u64 header;
	struct message_head head;
	__u8 items[MESSAGE_ROOM + sizeof(struct item) + 8 + LARGEST_ITEM];
};

/* One for samples and one for hits, as a sample can interrupt the handling of a hit. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct message_buffer);
} buffers SEC(".maps");

/*
 * Returns where the next item goes, or NULL if the message is full. The recorder detects that from
 * the message's size.
 */
static __always_inline struct item *next_item(__u32 slot, struct message_buffer **buffer)
{
	*buffer = bpf_map_lookup_elem(&buffers, &slot);
	if (!*buffer)
		return NULL;

	__u64 size = (*buffer)->head.size;

	return size < MESSAGE_ROOM ? (struct item *)((*buffer)->items + size) : NULL;
}

static __always_inline int end_item(struct message_buffer *buffer, struct item *item, __u32 kind,
				    __u32 size)
{
	*item = (struct item){ kind, size };
	buffer->head.size += sizeof(*item) + ((size + 7) & -8);
	return 0;
}

__noinline int put_words(__u32 slot, __u32 kind, __u64 first, __u64 second)
{
	struct message_buffer *buffer;
	struct item *item = next_item(slot, &buffer);

	if (!item)
		return 0;
	((__u64 *)(item + 1))[0] = first;
	((__u64 *)(item + 1))[1] = second;
	return end_item(buffer, item, kind, 16);
}

static __always_inline int put_mark(__u32 slot, __u32 kind)
{
	return put_words(slot, kind, 0, 0);
}

__noinline int put_bytes(__u32 slot, __u64 address, __u64 size)
{
	struct message_buffer *buffer;
	struct item *item = next_item(slot, &buffer);

	if (size > LARGEST_ITEM)
		size = LARGEST_ITEM;
	if (!item)
		return 0;
	if (size && !read_user(item + 1, size, address))
		return put_words(slot, ITEM_ABSENT, address, size);
	return end_item(buffer, item, ITEM_BYTES, size);
}

static __always_inline int put_text(__u32 slot, __u64 address, __u64 length)
{
	return put_bytes(slot, address, length < LONGEST_ITEM ? length : LONGEST_ITEM);
}

__noinline int put_string(__u32 slot, __u64 address)
{
	struct message_buffer *buffer;
	struct item *item = next_item(slot, &buffer);

	if (!item)
		return 0;

	long size = bpf_probe_read_user_str(item + 1, LONGEST_ITEM, (const void *)address);

	if (size <= 0)
		return put_words(slot, ITEM_ABSENT, address, 0);
	return end_item(buffer, item, ITEM_BYTES, size - 1);
}
