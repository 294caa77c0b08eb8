/*
 * Names for JIT code that come after its samples: the JVM writes its map as it exits, and runtimes
 * keep their jitdump in a buffer. A recorder collects them here for its writer. A reader fetches
 * them all in advance, and the stage below puts them on the frames that were stored without.
 */
#pragma once

#include "lib/profile/jit_table.h"
#include "lib/profile/tables.h"

/* They hold for a pid until another program has it. */
struct late_program {
	uint32_t pid;
	uint64_t since_ns;
	struct jit_table table;
	struct late_program *same_pid;
};

/* Zeroed means empty. */
struct late_names {
	struct map programs; /* lists, by pid */
	bool expected;	     /* some frames have been left without a name for now */
};

/* That program's table, made if need be. */
struct jit_table *late_names_table(struct late_names *late, uint32_t pid, uint64_t since_ns);

/* Drops all tables, and keeps the rest. */
void late_names_clear(struct late_names *late);

/* The frame for an address in a function of JIT code. */
uint32_t jit_frame(struct tables *tables, const struct jit_table *table,
		   const struct jit_symbol *symbol, uint64_t addr);

/* Set `tables` and `late`, and leave the rest zero. */
struct late_namer {
	struct tables *tables;
	const struct late_names *late;
	VEC(bool) is_settled; /* by stack: it has no frame that a late name could be for */
	id_vec nodes;
};

/* `stack` with the names that the process's JIT code had at that time. */
uint32_t late_namer_apply(struct late_namer *namer, uint32_t stack, uint32_t pid, uint64_t time_ns);
void late_namer_release(struct late_namer *namer);
