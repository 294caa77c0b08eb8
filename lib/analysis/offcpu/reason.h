/*
 * Works out what a thread or goroutine waits for.
 *
 * The system call gives most kinds. But locks and condition variables both block in futex(2), and
 * all goroutines in runtime.gopark, so for those the functions near the top of the stack decide.
 */
#pragma once

#include "lib/analysis/offcpu/abi.h"
#include "lib/profile/waits.h"
#include "lib/resolve/pending.h"

struct wait_reason {
	enum wait_kind kind;
	bool may_be_idle; /* this is how threads usually wait for work */
	uint64_t lock;	  /* its address, for WAIT_LOCK; 0 if that is not known */
	bool is_shared;	  /* other processes may use the lock */
	bool is_gil;
};

/* The caller sets `tables`. */
struct wait_reasons {
	struct tables *tables;
	uint32_t generation;
	VEC(uint8_t) rule_by_function; /* the position + 1 of the first rule that matches */
	VEC(uint8_t) call_classes;     /* by system call number */
	struct map futexes;	       /* the rule that last applied, by address */
	struct map lock_names;	       /* by address space and address */
	field_list arguments;
};

void wait_reasons_release(struct wait_reasons *reasons);

/* With a `stack` of 0, it goes by earlier waits for the same futex. */
struct wait_reason wait_reason_of_thread(struct wait_reasons *reasons,
					 const struct wait_message *message, uint32_t stack);

/* `semaphore` is the address that the goroutine last gave to runtime.semacquire1. */
struct wait_reason wait_reason_of_goroutine(struct wait_reasons *reasons, uint64_t semaphore,
					    uint32_t stack);

/*
 * Gives the sample the labels and arguments of the reason, and `link` as one more argument unless
 * it has no key. With `is_runnable`, the wait has ended, and the task needs only a CPU.
 */
void wait_reason_describe(struct wait_reasons *reasons, const struct wait_reason *reason,
			  bool is_runnable, struct field link, struct pending_sample *pending);
