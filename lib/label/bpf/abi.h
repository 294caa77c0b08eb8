/*
 * What the label reader, labels.bpf.c, and the recorder agree on.
 *
 * A label variable is a variable of the target, usually thread-local, that holds labels. The
 * recorder finds these variables in ELF files, and describes each in a struct label_variable. At
 * each sample, BPF reads them and sends the raw bytes as a message, which lib/label/message.c
 * decodes.
 */
#pragma once

#include "lib/bpf/abi.h"

enum {
	MAX_LABEL_VARIABLES = 64, /* in one process */
	MAX_ENTRIES = 64,	  /* read from one variable's list of labels */
	LONGEST_ITEM = 256 + 8,	  /* a value, and enough more to detect truncation */
	LARGEST_ITEM = 2048,
	MESSAGE_ROOM = 28 << 10,
};

/* The format of the variable's contents. */
enum label_reader {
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
	__u64 id; /* BPF only copies it into the message */
	struct target_variable at;
	__u16 size;
	__u16 go_curg, go_labels; /* offsets in Go's m and g */
	__u8 reader;
};

/* The label variables of the processes that have one struct mm_key. */
struct mm_label_config {
	__u32 count;
	__u32 has_musl; /* musl lays out the DTV differently from glibc */
	struct label_variable variables[MAX_LABEL_VARIABLES];
};

/* A message is a run of items. Each is followed by `size` bytes, padded to a multiple of 8. */
enum item_kind {
	ITEM_VARIABLE, /* the id of the variable that the following items belong to */
	ITEM_BYTES,    /* in a list of labels, keys and values alternate */
	ITEM_ABSENT,   /* the address and length (0 for a C string) of bytes not in memory */
	ITEM_FAILED,
	ITEM_OVERFLOW,
	ITEM_COUNT, /* the number of entries that the list must have */
};

struct item {
	__u32 kind;
	__u32 size;
};

struct message_head {
	__u64 ip;
	__u64 size; /* of the items */
};
