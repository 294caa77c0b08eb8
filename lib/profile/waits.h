/* The labels and arguments by which samples describe waits, and who ended them. */
#pragma once

#include "lib/profile/profile.h"

#define OFF_CPU_LABEL "off-cpu"
#define WAIT_LABEL "wait" /* one of wait_kind_name() */
#define IDLE_LABEL "idle" /* the thread seems to be waiting for work */
#define LOCK_LABEL "lock" /* a variable's name, or else an address */

/* The address of a lock. One that processes can share has the second key instead of the first. */
#define LOCK_ADDRESS_ARGUMENT "address"
#define SHARED_LOCK_ADDRESS_ARGUMENT "shared_address"

/* On the last sample of a wait: the waker's tid, or one of the three texts. */
#define WAKER_ARGUMENT "waker"
#define WAKER_INTERRUPT "interrupt" /* or a timeout */
#define WAKER_OUTSIDE "outside"	    /* a thread that is not in the target */
#define WAKER_UNKNOWN "unknown"

/* On a wake-up: the task that it woke. */
#define WOKEN_ARGUMENT "woken"

/* On a short wait that stands for others that were thinned out: its own nanoseconds. */
#define LENGTH_ARGUMENT "length"

#define GOROUTINE_ARGUMENT "goroutine"

static inline struct field goroutine_field(uint64_t address)
{
	return (struct field){ .key = bytes_of(GOROUTINE_ARGUMENT),
			       .kind = VALUE_HEX,
			       .bits = address };
}

enum wait_kind {
	WAIT_UNKNOWN,
	WAIT_LOCK,
	WAIT_CONDITION,
	WAIT_SLEEP,
	WAIT_DISK,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_POLL,
	WAIT_PAGE_FAULT,
	WAIT_RUN_QUEUE,
	WAIT_CHILD,
	WAIT_STOPPED,
	WAIT_OTHER,
};

/* NULL for WAIT_UNKNOWN. */
const char *wait_kind_name(enum wait_kind kind);

/* The value with that key in a set of labels or arguments, or NULL. */
const struct value *tables_find_value(const struct tables *tables, uint32_t set, const char *key);

/* Whether `value`, which may be NULL, is that text. */
bool value_is_text(const struct tables *tables, const struct value *value, const char *text);

/* A task is what waits and what runs a span: a goroutine if there is one, or else a thread. */
static inline uint64_t task_key(uint32_t pid, uint64_t tid_or_goroutine)
{
	return (uint64_t)pid << 40 ^ tid_or_goroutine;
}

/* How long a wait took itself. Its period is longer if it stands for several. */
uint64_t wait_length_ns(const struct tables *tables, const struct sample *sample);

/* How many waits a sample stands for. */
uint64_t wait_count(const struct tables *tables, const struct sample *sample);

uint64_t sample_task(const struct tables *tables, const struct sample *sample);

/* The profile's first event of that kind, or NULL. */
struct profile_event *profile_find_event(const struct profile *profile,
					 enum profile_event_kind kind);
