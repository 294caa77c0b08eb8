/* Makes the names of two recordings comparable although their builds and debug info differ. */
#pragma once

#include "lib/symbol/symbolizer.h"

/*
 * Tells both namings, which may be the same, to leave addresses and line numbers out of the names
 * of modules that the recordings do not have in common, and to show no more of a module than both
 * sides know. Appends a sentence to `caveats` for each module that loses detail.
 */
void builds_match(struct symbolizer *a, struct symbolizer *b, string_vec *caveats);
