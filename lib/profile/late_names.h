/*
 * Late names are JIT symbols that become known only after their samples were written: the JVM
 * writes its perf map as it exits, and runtimes buffer their jitdump output. While recording, they
 * are collected here until the file writer stores them. When a recording is read, all of them are
 * loaded first, and `struct late_namer` then applies them to the frames that were stored unnamed.
 */
#pragma once

#include "lib/profile/jit_table.h"
#include "lib/profile/tables.h"

/*
 * The late names of one program. They apply to `pid` from `since_ns` until an exec or a reuse of
 * the pid starts the next program.
 */
struct late_program {
	uint32_t pid;
	uint64_t since_ns;
	struct jit_table table;
	struct late_program *same_pid;
};

/* Zeroed means empty. */
struct late_names {
	struct map programs;  /* pid to a list of struct late_program, linked by `same_pid` */
	bool expected;	      /* some frames were stored unnamed, so late names may follow */
	uint32_t file_number; /* grows when a new file begins, which needs its own names */
};

/* Returns the table of the program that `pid` has run since `since_ns`, creating it if needed. */
struct jit_table *late_names_table(struct late_names *late, uint32_t pid, uint64_t since_ns);

/* Frees all programs and their tables. `expected` keeps its value. */
void late_names_clear(struct late_names *late);

/* Interns the frame for `addr`, which lies in `symbol`, and returns its id. */
uint32_t jit_frame(struct tables *tables, const struct jit_table *table,
		   const struct jit_symbol *symbol, uint64_t addr);

/* The line that jit_frame() has stored after a NUL in the function's name, or 0. */
uint32_t jit_function_line(const struct tables *tables, const struct function *function,
			   const char **file);

/* Replaces the unnamed JIT frames of stacks with named ones. */
struct late_namer {
	struct tables *tables;
	const struct late_names *late;
	VEC(bool) is_settled; /* by stack id: true if the stack has no unnamed JIT frame */
	id_vec nodes;
};

static inline struct late_namer late_namer_of(struct tables *tables, const struct late_names *late)
{
	return (struct late_namer){ .tables = tables, .late = late };
}

/* Returns a stack like `stack`, with the names that the JIT code of `pid` had at `time_ns`. */
uint32_t late_namer_apply(struct late_namer *namer, uint32_t stack, uint32_t pid, uint64_t time_ns);
void late_namer_release(struct late_namer *namer);
