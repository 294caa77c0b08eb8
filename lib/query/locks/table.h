/* The contended locks among some samples, each with its waiters and holders. */
#pragma once

#include "lib/query/aggregate.h"
#include "lib/query/key.h"
#include "lib/query/locks/blame.h"
#include "lib/symbol/symbolizer.h"

enum lock_role {
	LOCK_WAITERS,  /* from PROFILE_OFF_CPU */
	LOCK_HOLDERS,  /* from PROFILE_LOCK_HOLDER */
	LOCK_ACTIVITY, /* from PROFILE_LOCK_HELD */
	LOCK_ROLES,
};

extern const enum profile_event_kind lock_role_events[LOCK_ROLES];

/* The time of the samples whose stacks have the same functions. */
struct lock_stack {
	uint64_t ns;
	uint64_t heaviest_ns;
	uint32_t stack; /* the one with the most time */
	uint32_t wait;	/* for LOCK_ACTIVITY, the text of the holder's own wait; 0 on a CPU */
	uint8_t stack_end;
};

/* How long the waiters with one value of a label waited for the holders with another. */
struct lock_pair {
	uint64_t ns;
	struct value waiter, holder; /* `waiter.key` is set even if it is null */
};

/* Its lists have the largest time first. */
struct contended_lock {
	uint64_t wait_ns;
	uint64_t run_queue_ns, unknown_ns; /* parts of wait_ns */
	uint64_t waits;			   /* the samples of its waiters */
	uint64_t address;
	uint32_t name;
	uint32_t pid;
	VEC(struct lock_stack) stacks[LOCK_ROLES];
	VEC(struct lock_pair) pairs;
};

struct lock_table {
	struct symbolizer *symbolizer;
	VEC(struct contended_lock) locks; /* the longest wait first */
	uint64_t wait_ns;
	bool has_several_processes;
};

/* Takes a slice for each role. Pairs are of the labels in `keys`, or if it is empty of all. */
void lock_table_init(struct lock_table *table, struct symbolizer *symbolizer,
		     const struct slice slices[LOCK_ROLES], const key_list *keys);
void lock_table_release(struct lock_table *table);

/* Appends the lock's name. If that is just an address, it adds where the lock is taken. */
void lock_table_add_title(struct buffer *out, const struct lock_table *table,
			  const struct contended_lock *lock);

/* Appends "tenant=a waited for tenant=b". */
void lock_pair_describe(struct buffer *out, const struct tables *tables,
			const struct lock_pair *pair);
