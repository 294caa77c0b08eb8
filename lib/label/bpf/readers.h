/* A reader for each kind of label. The target's memory is untrusted: every count has a bound. */
#pragma once

#include "lib/label/bpf/message.h"

enum {
	SANE_COUNT = 1 << 16, /* a list that claims more is garbage, not a long list */
	OTEL_HEAD = 28,
	OTEL_PIECES = 8,
	GO_M = 48, /* offsets in a g */
	GO_BUCKET_SIZE = 272,
	GO_MAX_BUCKETS = 16,
	GO_LONGEST_CHAIN = 4,
	GO_LIVE_TAG = 5,
};

struct go_string {
	__u64 address, length;
};

/* Ends a list of which at most MAX_ENTRIES were read. */
static __always_inline int end_list(__u32 slot, __u64 count)
{
	return count > MAX_ENTRIES ? put_mark(slot, ITEM_OVERFLOW) : 0;
}

__noinline int read_own_entry(__u32 slot, __u64 address)
{
	__u64 pair[2];

	if (!read_user(pair, sizeof(pair), address))
		return put_mark(slot, ITEM_FAILED);
	if (!pair[0] || !pair[1])
		return 0;
	put_string(slot, pair[0]);
	return put_string(slot, pair[1]);
}

__noinline int read_own_map(__u32 slot, __u64 address)
{
	struct {
		__u64 magic;
		__u32 state, count;
		__u64 entries;
	} var;

	put_bytes(slot, address, sizeof(var));
	if (!read_user(&var, sizeof(var), address) || var.state != 1)
		return 0;
	if (var.count > SANE_COUNT)
		return put_mark(slot, ITEM_FAILED);
	for (__u32 i = 0; i < MAX_ENTRIES && i < var.count; i++)
		read_own_entry(slot, var.entries + 16 * i);
	return end_list(slot, var.count);
}

__noinline int read_polar_entry(__u32 slot, __u64 address)
{
	struct {
		__u64 length, address;
	} pair[2];

	if (!read_user(pair, sizeof(pair), address) || (pair[0].address && !pair[1].address))
		return put_mark(slot, ITEM_FAILED);
	if (!pair[0].address)
		return 0;
	put_text(slot, pair[0].address, pair[0].length);
	return put_text(slot, pair[1].address, pair[1].length);
}

__noinline int read_polar_set(__u32 slot, __u64 address)
{
	struct {
		__u64 entries, count;
	} set;

	if (!read_user(&set, sizeof(set), address) || set.count > SANE_COUNT)
		return put_mark(slot, ITEM_FAILED);
	for (__u32 i = 0; i < MAX_ENTRIES && i < set.count; i++)
		read_polar_entry(slot, set.entries + 32 * i);
	return end_list(slot, set.count);
}

__noinline int read_otel(__u32 slot, __u64 address)
{
	__u16 size;

	put_bytes(slot, address, OTEL_HEAD);
	if (!read_user(&size, sizeof(size), address + OTEL_HEAD - sizeof(size)))
		return put_mark(slot, ITEM_FAILED);
	for (__u32 at = 0; at < OTEL_PIECES * LARGEST_ITEM && at < size; at += LARGEST_ITEM)
		put_bytes(slot, address + OTEL_HEAD + at, size - at);
	return size > OTEL_PIECES * LARGEST_ITEM ? put_mark(slot, ITEM_OVERFLOW) : 0;
}

__noinline int read_go_entry(__u32 slot, __u64 key_address, __u64 value_address)
{
	struct go_string key, value;

	if (!read_user(&key, sizeof(key), key_address) ||
	    !read_user(&value, sizeof(value), value_address))
		return put_mark(slot, ITEM_FAILED);
	put_text(slot, key.address, key.length);
	return put_text(slot, value.address, value.length);
}

__noinline int read_go_slice(__u32 slot, __u64 address)
{
	struct go_string list;

	if (!read_user(&list, sizeof(list), address) || list.length > SANE_COUNT)
		return put_mark(slot, ITEM_FAILED);
	for (__u32 i = 0; i < MAX_ENTRIES && i < list.length; i++)
		read_go_entry(slot, list.address + 32 * i, list.address + 32 * i + 16);
	return end_list(slot, list.length);
}

/* A bucket has 8 tags, 8 keys, 8 values and a pointer to the bucket that it overflowed into. */
__noinline int read_go_bucket(__u32 slot, __u64 address)
{
	__u64 tags;

	/*
	 * An empty bucket may be on an untouched page. If it did have entries, the decoder notices
	 * from ITEM_COUNT.
	 */
	if (!read_user(&tags, sizeof(tags), address))
		return 0;
	for (__u32 i = 0; i < 8; i++, tags >>= 8)
		if ((tags & 0xff) >= GO_LIVE_TAG)
			read_go_entry(slot, address + 8 + 16 * i, address + 136 + 16 * i);
	return 0;
}

__noinline int read_go_chain(__u32 slot, __u64 address)
{
	for (__u32 i = 0; i < GO_LONGEST_CHAIN && address; i++) {
		read_go_bucket(slot, address);
		if (!read_user(&address, sizeof(address), address + GO_BUCKET_SIZE - 8))
			return 0;
	}
	return address ? put_mark(slot, ITEM_OVERFLOW) : 0;
}

/* Inlined, because Linux 6.1 counts global functions too against its limit of 8 nested calls. */
static __always_inline int read_go_buckets(__u32 slot, __u64 address, __u64 count)
{
	for (__u32 i = 0; address && i < GO_MAX_BUCKETS && i < count; i++)
		read_go_chain(slot, address + i * GO_BUCKET_SIZE);
	return address && count > GO_MAX_BUCKETS ? put_mark(slot, ITEM_OVERFLOW) : 0;
}

/* A Go map grows incrementally, so it may have entries in both its old and its new buckets. */
__noinline int read_go_map(__u32 slot, __u64 address)
{
	enum {
		SAME_SIZE_GROWTH = 8
	};
	struct {
		__u64 count;
		__u8 flags, log_buckets, rest[6];
		__u64 buckets, old_buckets;
	} map;

	if (!read_user(&address, sizeof(address), address))
		return put_mark(slot, ITEM_FAILED);
	if (!address)
		return 0;
	if (!read_user(&map, sizeof(map), address) || map.count > SANE_COUNT ||
	    map.log_buckets > 16)
		return put_mark(slot, ITEM_FAILED);
	put_words(slot, ITEM_COUNT, map.count, 0);
	read_go_buckets(slot, map.buckets, 1ULL << map.log_buckets);
	return read_go_buckets(slot, map.old_buckets,
			       (1ULL << map.log_buckets) >> !(map.flags & SAME_SIZE_GROWTH));
}
