/*
 * A CPU's own event names, such as INST_RETIRED:ANY_P or inst_retired.any_p, from libpfm4. The
 * library is loaded on first use, since relocating its tables would slow every start of prof.
 */
#pragma once

#include "lib/base/error.h"

struct pfm_encoding {
	uint32_t type;
	uint64_t config, config1, config2;
};

/* The error's `errnum` is ENODEV if only other CPUs have that event, and ENOENT if none has. */
struct error *pfm_encode(const char *name, struct pfm_encoding *out);

/* Calls `visit` for each event of this CPU's cores, once for each of its unit masks. */
void pfm_list(void (*visit)(void *context, const char *name, const char *description),
	      void *context);
