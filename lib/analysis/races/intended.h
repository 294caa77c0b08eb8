/* Tells the conflicts that are meant: accesses to atomics, synchronisation, and what the user
 * suppresses. */
#pragma once

#include "lib/arch/x86/access.h"
#include "lib/symbol/debuginfo.h"
#include "lib/symbol/symbolizer.h"

/* Appends the patterns of the race: lines in a suppression file of ThreadSanitizer's. */
struct error *suppressions_parse(string_vec *patterns, struct bytes text);
bool suppressions_match(const string_vec *patterns, const char *name);

/* Whether the stack's access is atomic or part of a lock, or any of its frames is suppressed. */
bool stack_is_intended(struct symbolizer *symbolizer, uint32_t stack, const string_vec *patterns);

/* Whether debug info says that the byte is in an _Atomic variable, member or element. */
bool address_is_atomic(struct object *object, uint64_t elf_addr);

/* Whether debug info has a pointer to an _Atomic, or to what holds one, in the base register. */
bool access_is_atomic(struct debuginfo *debuginfo, struct object *object, uint64_t elf_addr,
		      const struct memory_access *access);
