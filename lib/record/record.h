/* Decoded perf_event records. They have the same form whether read from a ring buffer or a file. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/record/mmap.h"

#include <linux/perf_event.h>

enum record_kind {
	RECORD_OTHER,
	RECORD_SAMPLE,
	RECORD_MMAP,
	RECORD_COMM,
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_LOST,
	RECORD_THROTTLE,
	RECORD_SWITCH, /* the thread went on or off a CPU */

	RECORD_CGROUP,	      /* gives the path of a control group */
	RECORD_KERNEL_SYMBOL, /* PERF_RECORD_KSYMBOL: names generated code, such as a BPF program */
	RECORD_CHAIN, /* PERF_RECORD_CALLCHAIN_DEFERRED: the user call chain of earlier samples */

	/* prof makes these itself, during a live run. */
	RECORD_GAP, /* a side-band ring may have lost records from this time to `gap_until_ns` */
	RECORD_OLD_THREAD,    /* the thread existed before sampling began */
	RECORD_EVENT_REMOVED, /* an event was removed while the target was running */
};

/* What the samples of one kernel event are for. */
enum record_role {
	ROLE_SAMPLE,
	ROLE_SIDEBAND,	 /* no samples: the event carries mmap, comm, fork and exit records */
	ROLE_STACK,	 /* each sample has the stack copy for the next probe hit on its CPU */
	ROLE_ATTACHMENT, /* each sample has data that a BPF program read for the next sample */
};

struct record_sample {
	uint64_t ip;
	uint64_t addr; /* the data address, or 0 */
	uint64_t period;
	uint64_t cgroup;    /* the cgroup id, or 0 */
	struct bytes reads; /* PERF_SAMPLE_READ values; record_copy() drops them */
	struct bytes chain; /* u64 addresses and PERF_CONTEXT_ marks, leaf first */
	struct bytes raw;
	struct bytes regs;	   /* a u64 for each bit of the layout's `regs_mask` */
	struct bytes stack;	   /* from the user stack pointer up, as far as it could be read */
	struct bytes extra_memory; /* from BPF, as in struct user_state; or empty */
	uint8_t regs_abi;
	bool in_kernel;
	bool in_guest;	    /* or in a hypervisor; `ip` is then not an address in the process */
	bool stack_full;    /* the copy ended at its size limit, not at an unreadable page */
	bool stack_dropped; /* a copy was taken, but there was no room to keep it */
};

/* The perf_event_attr fields that determine an event's record layout, and the event's role. */
struct record_layout {
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t regs_mask;
	uint64_t interrupt_regs_mask;
	uint64_t branch_type;
	uint64_t fixed_period;
	uint16_t max_chain; /* the number of addresses at which the kernel stops a call chain */
	bool sample_id_all;
	enum record_role role;
	uint32_t event;	       /* index among the recording's events */
	uint32_t kernel_event; /* index among that event's kernel events */
};

struct record {
	enum record_kind kind;
	uint32_t pid, tid, cpu;
	uint64_t time_ns;
	uint64_t id; /* the PERF_SAMPLE_ID of the event descriptor that produced the record */
	const struct record_layout *layout;
	union {
		struct record_sample sample;
		struct record_mmap mmap;
		struct {
			struct bytes name; /* NUL-terminated */
			bool exec;
		} comm;
		struct {
			uint32_t parent_pid, parent_tid;
			bool is_old; /* synthesized by perf for a thread that already existed */
		} task;
		struct {
			uint64_t number;   /* a cgroup's id, or a symbol's address */
			uint32_t size;	   /* of the symbol */
			struct bytes name; /* NUL-terminated */
		} named;
		struct {
			uint64_t cookie;
			struct bytes addresses;
		} chain;
		struct {
			bool is_out, was_preempted;
		} context_switch;
		uint64_t lost;
		uint64_t gap_until_ns;
		uint32_t removed_event; /* its index among the events */
	};
};

/* Receives records in time order. A record and its bytes are valid only during the call. */
struct record_sink {
	struct error *(*take)(struct record_sink *sink, const struct record *record);
};

struct record_layout record_layout_of(const struct perf_event_attr *attr);

/* `bytes` is one record with its header. `out` borrows from it and from `layout`. */
struct error *record_decode(struct bytes bytes, const struct record_layout *layout,
			    struct record *out);

/* Whether this is a sampling event's duplicate of a fork or exit from the side-band event. */
static inline bool record_repeats_sideband(const struct record *record)
{
	return (record->kind == RECORD_FORK || record->kind == RECORD_EXIT) && record->layout &&
	       record->layout->role == ROLE_SAMPLE;
}

/* A user register of a sample, in the kernel's numbering; 0 if the sample lacks it. */
uint64_t sample_register(const struct record *record, unsigned int number);

/* Walks the `reads` of a sample. */
struct counter_reads {
	struct cursor cursor;
	uint64_t format;
	uint64_t left;
};

struct counter_reads counter_reads_of(const struct record *sample);
bool counter_reads_next(struct counter_reads *reads, uint64_t *id, uint64_t *value);

/* The id in a record whose event has PERF_SAMPLE_IDENTIFIER and sample_id_all. */
uint64_t record_identifier(struct bytes bytes);

/* The bytes that record_copy() needs for `record` and all that it borrows; a multiple of 8. */
size_t record_copy_size(const struct record *record);
struct record *record_copy(void *memory, const struct record *record);

/* The same, but the caller fills in the last `stack_left` bytes of a sample's stack copy. */
struct record *record_copy_most(void *memory, const struct record *record, size_t stack_left);
