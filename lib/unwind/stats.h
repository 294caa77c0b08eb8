/* How often the unwinder found the rule for an address in its cache. */
#pragma once

#include <stdint.h>

struct unwind_stats {
	uint64_t rule_hits;
	uint64_t rule_misses;
};
