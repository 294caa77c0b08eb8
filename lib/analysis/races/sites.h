/* The memory accesses of the functions that samples show to be running, and the choice among them.
 */
#pragma once

#include "lib/arch/x86/access.h"
#include "lib/resolve/pending.h"

enum {
	SITES_IN_TRIAL = 3 /* a CPU has four debug registers, and the watchpoint takes one */
};

struct race_site {
	uint64_t elf_addr;
	struct memory_access access;
	uint32_t tries, distance; /* from where its function last ran */
	bool was_held;
};

struct race_function {
	struct object *object;
	VEC(struct race_site) sites;
	VEC(uint64_t) callees;
	uint32_t turns, misses; /* those in a row that reached no site */
	/* Where and when it last ran. */
	uint32_t pid, tid;
	uint64_t bias, seen_ns, seen_addr;
};

/* Zeroed means empty. */
struct race_sites {
	struct map functions; /* by object and start address */
	size_t held;
};

void race_sites_release(struct race_sites *sites);

/* Takes a sample that has its frames. */
void race_sites_note(struct race_sites *sites, const struct pending_sample *sample);

/* Chooses a function that ran lately, or NULL, and its least tried sites; the rest of `out` is
 * NULL. */
struct race_function *race_sites_choose(struct race_sites *sites, uint64_t now_ns,
					struct race_site *out[SITES_IN_TRIAL]);

/* The access that ends at a watchpoint's sampled address. Its size is 0 if there is none. */
struct memory_access access_before(const struct mapping *mapping, uint64_t runtime_addr);

/* Whether the file is a C library, allocator or other library that synchronises by its own means.
 */
bool object_synchronises(const struct object *object);
