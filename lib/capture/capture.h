/* Opens perf events on a running target, and delivers their records in time order. */
#pragma once

#include "lib/capture/losses.h"
#include "lib/capture/meter.h"
#include "lib/record/order.h"

struct capture_options {
	const struct event_list *events; /* these three must outlive the capture */
	const struct probe_set *probes;
	const struct target *target;
	uint64_t regs_mask;
	size_t ring_size; /* 0 chooses a size automatically */
	struct notifier notifier;
	int program_fd; /* a BPF program to run before each sample; 0 for none */
	/*
	 * A BPF program that drops the samples of other processes, or 0. With it, counters are
	 * opened per CPU rather than per thread.
	 */
	int target_filter_fd;
	int switch_program_fd; /* for the context switches of --off-cpu; or 0 */
	bool only_sideband;    /* open none of the events, but only follow the target */
	bool may_change_rates;
	bool deep_stacks; /* `program_fd` sends stack pieces, which need rings */
	/*
	 * Omit the user call chain of samples that have a stack copy; for Go, BPF sends the second
	 * stack instead.
	 */
	bool no_user_chains;
};

struct capture;

struct error *capture_open(const struct capture_options *options, struct capture **out);

/* Starts sampling, and tells `sink` about the processes that were already running. */
struct error *capture_start(struct capture *capture, struct record_sink *sink);

/* The events that BPF programs write to and run on. */
struct program_host capture_program_host(struct capture *capture);

/* For the rest of lib/capture. */
const struct descriptors *capture_descriptors(const struct capture *capture);

/* The processes, and the sampled threads, that were running when the capture was opened. */
const id_vec *capture_first_processes(const struct capture *capture);
const id_vec *capture_first_threads(const struct capture *capture);

/* The time up to which all records have been delivered. */
uint64_t capture_time_ns(const struct capture *capture);

/* Readable when capture_deliver() has work. */
int capture_fd(const struct capture *capture);

/*
 * Gives `sink` the records that no earlier record can still precede. Returns after about
 * `budget_ns` of work, even if more are ready.
 */
struct error *capture_deliver(struct capture *capture, struct record_sink *sink,
			      uint64_t budget_ns);

/* Ends sampling. Go on delivering until the capture is finished. */
void capture_stop(struct capture *capture);

/* Stops sampling, and removes all uprobes from the target at once. Any thread may call this. */
void capture_disarm(struct capture *capture);

/* Only closes the probes, which are in the target even before capture_start(). Any thread may. */
void capture_close_probes(struct capture *capture);

/*
 * Whether sampling has ended, by request or because the targets exited, and the last record has
 * been delivered.
 */
bool capture_is_finished(const struct capture *capture);

/* False once sampling has ended, even if records still wait. */
bool capture_has_targets(const struct capture *capture);

/* The latest measurement of CPU time and overhead. It is final once the capture is finished. */
const struct measurement *capture_measure(struct capture *capture);

/* Applies a change to a counter's `sampling`. The capture needs `may_change_rates`. */
void capture_change_rate(struct capture *capture, const struct event *event);

/* Takes an event out of the running target. The sink gets a RECORD_EVENT_REMOVED at that time. */
void capture_remove_event(struct capture *capture, const struct event *event);
bool capture_has_removed(const struct capture *capture, const struct event *event);

/* The losses so far. They are exact once the capture is finished. */
const struct capture_losses *capture_losses(struct capture *capture);

void capture_free(struct capture *capture);
DEFINE_DROP(capture, struct capture, capture_free)

/*
 * Delivers records within about that time, instead of in batches; UINT64_MAX ends that. It costs
 * wake-ups, and a record from a CPU that stalls for longer may be delivered out of order. Call it
 * on the thread that takes the records, which then gets a short time slice.
 */
void capture_limit_delay(struct capture *capture, uint64_t delay_ns);

/* Samples the CPUs that have come online. If true, BPF must be connected to their new events. */
bool capture_follow_cpus(struct capture *capture);

/* The bytes of the records that have left the rings, and wait to be delivered. */
size_t capture_backlog(struct capture *capture);

void capture_set_preview(struct capture *capture, struct record_preview *preview);

/* Whether sample rings of twice the size would exceed the locked-memory limit. */
bool capture_is_at_lock_limit(const struct capture *capture);
