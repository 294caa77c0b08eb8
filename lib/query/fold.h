/* Makes SQL statements and URLs that differ only in their constants equal. */
#pragma once

#include "lib/base/buffer.h"

/*
 * Appends `text` with each number, UUID and quoted string, and each list of them, as one "?".
 * Digits inside a name (t1, $2) stay, and so do double-quoted names outside JSON.
 */
void fold_literals(struct buffer *out, struct bytes text);
