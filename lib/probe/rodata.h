/*
 * String arguments of markers in 32-bit programs. A uprobe loads 8 bytes for every pointer that it
 * follows, so it cannot follow a 4-byte one that is in memory unless a zero comes next. It does
 * record that pointer's value, and if that leads to read-only data, the file has the string.
 */
#pragma once

#include "lib/probe/fetch.h"
#include "lib/process/space.h"

/* `arguments` are those that fetch_plan_decode() gave. They then borrow from the space's files. */
void rodata_fill_strings(const struct fetch_plan *plan, struct bytes record,
			 const struct address_space *space, struct field *arguments);
