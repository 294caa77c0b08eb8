/* Makes the names of two recordings comparable although their builds and debug info differ. */
#pragma once

#include "lib/symbol/symbolizer.h"

/*
 * Restricts both symbolizers, which may be the same one, so that a function gets the same name from
 * each. Where a module's build differs between the recordings, names omit addresses and line
 * numbers. Symbols or debug info that only one side has are ignored. Appends a warning to `caveats`
 * for each module that loses detail.
 */
void builds_match(struct symbolizer *a, struct symbolizer *b, string_vec *caveats);
