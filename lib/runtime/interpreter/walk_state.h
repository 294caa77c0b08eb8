/* The state of one walk of an interpreter's frames, and the messages that it builds. */
#pragma once

#include "lib/runtime/interpreter/abi.h"

enum {
	OBJECT_ROOM = 256,
	HASHED_BYTES = 256, /* at a time */
	LONGEST_HASHED = 4096,
	RECENT_CODES = 64,
	LONGEST_NAME = 1024,
};

/* Where the bytes of a string or table are in the target. */
struct field_source {
	__u64 object; /* that they belong to */
	__u64 address, size;
	__u64 hash; /* 0 until it is computed */
	__u32 width, is_absent;
};

/* What a walk knows about a piece of code. A later walk may use it only if the code has a stamp. */
struct code_summary {
	__u64 address, owner;
	__u64 id, name_hash;
	__u64 start; /* of its instructions */
	__u32 size;  /* of its instructions, in bytes */
	__u16 first_position;
	__u16 is_trampoline;
};

/* In BPF this is the value of a per-CPU map, and so must stay below 32 KB. */
struct frame_walk {
	__u64 is_busy;
	struct interpreter_config config;
	__u64 state, thread_pointer;
	__u64 process_key; /* changes at exec too */
	__u64 start_ns;
	__u32 pid, tid;
	__u32 slot; /* 0 for a sample, and 1 for a hit, which a sample can interrupt */

	/* For the language's walker. `frame` is the next frame, and 0 ends the walk. */
	__u64 frame, last_frame;
	__u64 saved[5];
	__u8 object[OBJECT_ROOM]; /* a copy of the start of one of the target's structs */

	/* The code that was last looked up. */
	struct code_summary code;
	__u32 first_line, flags;
	struct field_source fields[CODE_FIELDS], text;
	__u64 words[HASHED_BYTES / 8];

	__u64 recent_mask; /* which slots of `recent` this walk has filled */
	struct code_summary recent[RECENT_CODES];

	/* For each variable: the innermost frame of its function, or 0. */
	struct {
		__u64 frame, code;
	} scopes[MAX_LOCAL_VARIABLES];
	__u64 values_header;
	struct variable_value values[MAX_LOCAL_VARIABLES];

	__u64 header;
	struct frames_head head;
	struct managed_frame frames[MAX_MANAGED_FRAMES];
};

/* A step of a hash. It is a bijection of `word`, so inputs that differ in one word never collide.
 */
static inline __attribute__((always_inline)) __u64 hash_step(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* The hash of a text starts as this, and then takes each word, with zeros after the last byte. */
static inline __attribute__((always_inline)) __u64 hash_start(__u64 size, __u32 width)
{
	return hash_step(0x243f6a8885a308d3, size << 3 | width);
}
