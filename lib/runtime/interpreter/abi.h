/*
 * What the frame walkers and the recorder agree on.
 *
 * An interpreter keeps its frames on the heap, so they must be read at the instant of the sample. A
 * walker sends each frame as a code id and a position in that code. The id is a hash of the code's
 * name, file and line table, rather than of its address. So code that is freed cannot lend its name
 * to the next code at that address, and processes that run the same code share an id. The first
 * time that a walker meets an id, it also sends a description with those texts.
 */
#pragma once

#include "lib/bpf/abi.h"

enum {
	MAX_MANAGED_FRAMES = 1536,
	MAX_LOCAL_VARIABLES = 8,
	MAX_VARIABLE_PATH = 5, /* a variable's name, and the keys or attributes after it */
	LONGEST_VALUE = 256,
	DESCRIBED_SLOTS = 1 << 16, /* in the `described` map, where an id is at id % this */
};

/* A name to look for, in the encoding that the interpreter would use for it. */
struct wanted_name {
	__u64 hash, size;
};

/* A local variable whose value is a label. `path` ends at the first name of size 0. */
struct wanted_variable {
	struct wanted_name function, path[MAX_VARIABLE_PATH];
};

/* How to walk the frames of the processes that have one struct mm_key. */
struct interpreter_config {
	struct target_variable state; /* the interpreter's global or thread-local state */
	__u8 is_relative;	      /* its addresses count from the mm_struct's start_code */
	__u8 has_musl;
	__u16 variable_count;
	__u32 state_size;
	__u64 layout[13]; /* the language's own struct of offsets */
	struct wanted_variable variables[MAX_LOCAL_VARIABLES];
};

enum frames_state {
	FRAMES_WHOLE,
	FRAMES_CUT, /* the outermost ones are missing */
	FRAMES_INVALID,
};

/* The frames follow it, innermost first. */
struct frames_head {
	__u64 ip, stack_pointer;
	__u64 loop_address; /* an address in the interpreter's evaluation loop, or 0 */
	__u16 state;
	__u16 is_in_builtin; /* the innermost frame has called a function that is written in C */
	__u32 count;
};

#define NO_POSITION 0xffffffffU

/*
 * An entry frame is the outermost one that a call of the evaluation loop runs. Any greater value of
 * `entry` is the low half of an address in that call's native frame.
 */
enum {
	NOT_AN_ENTRY,
	ENTRY_WITHOUT_ADDRESS,
};

struct managed_frame {
	__u64 code;
	__u32 position; /* what the language's line table is indexed by; or NO_POSITION */
	__u32 entry;
};

enum code_field {
	FIELD_NAME,
	FIELD_FILE,
	FIELD_CLASS,
	FIELD_LINES,
	FIELD_LINE_INDEX,
	CODE_FIELDS,
};

/*
 * An ATTACHMENT_CODE is the type of the language's frames as a __u64, and then a run of these. The
 * bytes of each one's fields follow it in order, and then padding to a multiple of 8.
 */
struct code_description {
	__u64 id;
	__u64 address, owner; /* of the code in its process, and of its class in Ruby */
	__u32 first_line;
	__u32 flags; /* the language's own */
	__u32 sizes[CODE_FIELDS];
	__u8 widths[CODE_FIELDS]; /* bytes for each character, or 0 for plain bytes */
	__u8 partial_fields; /* a bit for each that is cut short, or whose page is not in memory */
	__u8 unused[6];
};

enum variable_state {
	VARIABLE_NOT_IN_SCOPE, /* its function is not on the stack */
	VARIABLE_UNSET,	       /* it is unbound or None, or a key or attribute is absent */
	VARIABLE_UNKNOWN,      /* the function has no variable of that name */
	VARIABLE_WRONG_TYPE,
	VARIABLE_UNREADABLE,
	VARIABLE_INTEGER,
	VARIABLE_UNSIGNED, /* 2^63 or more */
	VARIABLE_TEXT,
	VARIABLE_STATES,
};

struct variable_value {
	__u16 state;
	__u8 width, is_cut;
	__u32 size;
	__s64 integer;
	__u8 text[LONGEST_VALUE];
};
