/* What the BPF programs and their loaders agree on. */
#pragma once

#include <linux/types.h>

enum {
	MAX_SOURCES = 64,	/* in one process */
	MAX_ENTRIES = 64,	/* read from one source's list */
	LONGEST_ITEM = 256 + 8, /* a value, and enough to see that it goes on */
	LARGEST_ITEM = 2048,
	MESSAGE_ROOM = 28 << 10,
};

/* How to find a variable. TP is the thread pointer, and [a] the word at a. */
enum debug_location {
	AT_ADDRESS,	/* address */
	AT_THREAD,	/* TP + offset */
	AT_THREAD_SLOT, /* TP + [address] + offset */
	AT_MODULE,	/* block([address]) + offset */
	AT_MODULE_SLOT, /* block([address]) + [address + 8] + offset */
	AT_DESCRIPTOR,	/* where the TLS descriptor at `address` leads, + offset */
	AT_GO_REGISTER, /* no variable: the goroutine is in a register */
};

/* What is there. */
enum source_reader {
	READ_BYTES,  /* `size` of them */
	READ_STRING, /* a pointer to text */
	READ_OWN_MAP,
	READ_POLAR_0,
	READ_POLAR_1,
	READ_OTEL,
	READ_GO_MAP,
	READ_GO_SLICE,
};

struct label_variable {
	__u64 id; /* only handed back */
	__u64 address;
	__s64 offset;
	/* Unless this word is as expected, the library has been unloaded. 0 for no check. */
	__u64 guard_address, guard;
	__u16 size;
	__u16 go_curg, go_labels; /* offsets in Go's m and g */
	__u8 place, reader;
};

/*
 * Processes that share an address-space layout, as after a fork, share their sources. A key with
 * only the program's part stands for all processes that run it.
 */
struct mm_key {
	__u64 start_code, start_stack;
	__u64 program_inode, program_size;
};

struct mm_label_config {
	__u32 count;
	__u32 has_musl; /* its thread vectors are laid out differently */
	struct label_variable sources[MAX_SOURCES];
};

/* A message is a run of items. Each is followed by `size` bytes, padded to a multiple of 8. */
enum item_kind {
	ITEM_SOURCE, /* the id of the source that the items up to the next one belong to */
	ITEM_BYTES,  /* in a list, keys and values take turns */
	ITEM_ABSENT, /* the address and length (0 for a C string) of bytes not in memory */
	ITEM_FAILED,
	ITEM_OVERFLOW,
	ITEM_COUNT, /* how many entries a list must turn out to have */
};

struct item {
	__u32 kind;
	__u32 size;
};

struct message_head {
	__u64 ip;
	__u64 size; /* of the items */
};
