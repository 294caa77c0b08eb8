/* What is kept about a piece of V8's machine code, and about one address in it. */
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
	uint8_t readings;   /* how often `frames` has been read */
	bool lacks_inlined; /* which inlined functions run there is not known */
};
