/*
 * The machine code that V8 generates. Its instructions follow the header of an InstructionStream,
 * which refers to a Code object with the tables that describe them.
 */
#pragma once

#include "lib/runtime/v8/functions.h"

enum v8_tier {
	TIER_BASELINE,
	TIER_MAGLEV,
	TIER_TURBOFAN,
	TIER_OTHER,
};

struct v8_code {
	struct vm_code code;
	enum v8_tier tier;
	struct vm_function name;
	uint64_t value, stream, data, positions_value; /* the Code, and three of its fields */
	struct bytes positions;
	uint64_t checked_with; /* the closure of the frame for which it was last read */

	/* For optimised code. */
	uint64_t optimization_id;
	struct v8_function *function;
	struct bytes inlinings;
	struct v8_function **inlined; /* by inlining; NULL until it has been read */
	uint32_t safepoint_format;
	struct bytes safepoints, translations; /* read when first needed */
	uint64_t closure; /* the last one that was found to be the function's */
};

/* One address in the code. */
struct v8_site {
	struct v8_code *code;
	uint32_t frameless_size;	      /* see scan_frameless_size() */
	const struct v8_bytecode *line_owner; /* for baseline code: the one that `line` is in */
	uint32_t line;
	size_t count; /* for optimised code */
	struct vm_frame *frames;
	bool lacks_inlined; /* which inlined functions run there is not known */
};

/*
 * `pc` is a return address unless `interrupted`, and `closure` is the frame's, or 0. NULL if the
 * address is not in code of V8's heap.
 */
struct v8_site *v8_site(struct v8 *v8, const struct mapping *mapping, uint64_t pc, bool interrupted,
			uint64_t closure);

/* Reads the code again. False if it is gone. */
bool v8_check_code(struct v8 *v8, struct v8_code *code);

bool v8_is_baseline_of(struct v8 *v8, const struct v8_code *code, uint64_t bytecode);

/* The line of an address in the baseline code of that bytecode. */
uint32_t v8_baseline_line(struct v8 *v8, struct v8_site *site, uint64_t pc,
			  struct v8_bytecode *bytecode);
