/* Private to lib/capture: the rings, and the descriptors that feed them. */
#pragma once

#include "lib/base/map.h"
#include "lib/capture/channel.h"
#include "lib/capture/target.h"

#include <pthread.h>

/* What read() gives for a descriptor, summed over the threads that have inherited its event. */
struct descriptor_values {
	uint64_t count;
	uint64_t running_ns; /* only for the side-band event and hardware counters */
	uint64_t lost;
};

struct descriptor {
	int fd; /* -1 once it has been closed early */
	uint32_t channel;
	uint32_t cpu;
	uint32_t task;		       /* the thread that it was opened on; 0 for a whole CPU */
	bool times_target;	       /* its running time is the target's CPU time on this CPU */
	uint64_t fixed_period;	       /* for samples without PERF_SAMPLE_PERIOD */
	struct descriptor_values last; /* the values when it was closed */
};

struct descriptors {
	/* Held to change `all`, `by_id` or a descriptor, and by other threads to use them. */
	pthread_mutex_t lock;
	channel_list channels;
	id_vec cpus;
	id_vec offline;		/* those of `cpus` that cannot take CPU-wide events now */
	size_t target_channels; /* the channels on the target; bpf-output ones follow */
	int program_fd;		/* for the sampling events, or -1 */
	bool needs_program;	/* without it, samples would have stale labels */
	int target_filter_fd;	/* replaces `program_fd` on per-CPU counters; or 0 */
	int switch_program_fd;	/* replaces it on the context-switches event; or 0 */
	int cgroup_fd;		/* or 0 */
	/* For each CPU, one ring of each class; then the deep-stack rings, if any. */
	VEC(struct ring) rings;
	/* The wider deep-stack rings at the end of `rings`, by CPU, opened on demand. */
	struct ring *wider;
	size_t wider_bytes;
	VEC(struct descriptor) all;
	struct map by_id; /* by PERF_EVENT_IOC_ID: the position in `all` + 1 */
	/*
	 * One descriptor for each sampled thread; it reports POLLHUP once the thread and all that
	 * inherited the event have exited.
	 */
	VEC(int) watched;
	id_vec threads;	  /* the sampled threads that were already running */
	id_vec processes; /* already running, so their mappings come from /proc */
	bool may_overlap; /* a thread may have both inherited events and its own */
};

/* Maps the rings. A `ring_size` of 0 chooses their size automatically. */
struct error *descriptors_map_rings(struct descriptors *d, size_t ring_size, size_t online_cpus);

/* Opens every channel on the target. All but the side-band event start disabled. */
struct error *descriptors_attach(struct descriptors *d, const struct target *target,
				 const struct notifier *notifier);

/*
 * Opens one channel again, enabled, after it has been closed: on a thread, or if `tid` is 0 on the
 * CPUs. A thread that has gone is no error.
 */
void descriptors_reopen(struct descriptors *d, const struct target *target, uint32_t number,
			uint32_t tid);

/* Opens the CPU-wide events, enabled, on a CPU that has come online. Threads' events are there. */
struct error *descriptors_revive_cpu(struct descriptors *d, const struct target *target,
				     size_t cpu_index);

/* Part of that: closes the CPU's dead events, and replaces its bpf-output events. */
struct error *descriptors_renew_outputs(struct descriptors *d, size_t cpu_index);

/* Whether the channel is opened on CPUs rather than on threads. */
bool descriptors_is_per_cpu(const struct descriptors *d, const struct target *target,
			    uint32_t number);

/* Opens the bpf-output events. OUTPUT_STACKS is left out if its rings cannot be mapped. */
struct error *descriptors_open_bpf_outputs(struct descriptors *d, const struct event_list *events,
					   bool deep_stacks);

/* Redirects a CPU's OUTPUT_STACKS event to a larger ring. The drain thread may be running. */
void descriptors_widen_deep_ring(struct descriptors *d, const struct descriptor *output);

/* Takes over `fd`, which is channel `number` on that CPU, and sends its records to their ring. */
bool descriptors_add(struct descriptors *d, int fd, uint32_t number, size_t cpu_index,
		     uint32_t task);

/*
 * Runs a BPF program at each hit of a channel's probe. The program belongs to the probe, but newer
 * kernels detach it when any event that has it is freed, and that includes the inherited copy of a
 * thread that exits. So it is attached through an event that is never inherited or enabled. An
 * event takes one program, and `slot` says which of those events to use. The program's cookie is
 * the probe's number.
 */
bool descriptors_attach_program(struct descriptors *d, uint32_t number, enum probe_program slot,
				int program_fd);

void descriptors_enable(struct descriptors *d, bool on);
struct descriptor_values descriptors_read(struct descriptors *d,
					  const struct descriptor *descriptor);

/*
 * Closes the descriptors of one channel. PERF_EVENT_IOC_DISABLE would leave the breakpoints of a
 * uprobe in the target; only closing its last event takes them out.
 */
void descriptors_close_channel(struct descriptors *d, uint32_t number);
void descriptors_release(struct descriptors *d);

static inline const struct descriptor *descriptors_find(const struct descriptors *d, uint64_t id)
{
	uint64_t position = map_get(&d->by_id, id);

	return position ? &d->all.items[position - 1] : NULL;
}
