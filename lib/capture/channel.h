/*
 * A channel is one perf_event_attr. It is opened for each target on each CPU, and writes to one
 * class of ring.
 *
 * Stack copies cannot keep up with a hot marker, so a marker's hits and their stacks have separate
 * channels. Hits go to RING_SIDEBAND and stacks to RING_SAMPLES, so that when the latter is full,
 * only stacks are lost. The hit's event is the group leader of the stack's event, which makes the
 * kernel write the stack first.
 */
#pragma once

#include "lib/bpf/programs.h"
#include "lib/capture/ring.h"
#include "lib/event/event.h"
#include "lib/record/record.h"

struct channel {
	struct perf_event_attr attr;
	struct record_layout layout;
	enum ring_class ring;
	const struct event *event; /* NULL for side-band and bpf-output channels */
	const struct kernel_event *kernel_event;
	enum bpf_output output; /* if it is a bpf-output event */
	bool is_closed;		/* and so is not to be opened on a CPU that comes online */
	int program_holders[PROBE_PROGRAMS]; /* see descriptors_attach_program(); 0 for none */
};

typedef VEC(struct channel) channel_list;

static inline bool channel_is_deep(const struct channel *channel)
{
	return channel->layout.role == ROLE_ATTACHMENT &&
	       channel->layout.kernel_event == OUTPUT_STACKS;
}

/* The kind of program that a uprobe's channel takes. */
static inline enum probe_program channel_probe_program(const struct channel *channel)
{
	if (channel->event && channel->event->has_own_program)
		return PROBE_PROGRAM_OWN;
	return channel->kernel_event->has_hit_program ? PROBE_PROGRAM_ARGUMENTS
						      : PROBE_PROGRAM_CHAIN;
}

static inline bool channel_samples_switches(const struct channel *channel)
{
	return channel->event && channel->event->kind == EVENT_OFF_CPU &&
	       !channel->attr.context_switch;
}

/* Channel 0 is the side-band event, which reports mmaps, forks, exits and thread names. */
void channels_build(channel_list *channels, const struct event_list *events, uint64_t regs_mask);

/* Sets exclude_callchain_user for samples that have a stack copy, which saves 5% of their cost. */
void channels_omit_user_chains(channel_list *channels);

/* Appends the events that BPF writes to. */
void channels_add_bpf_outputs(channel_list *channels, const struct event_list *events,
			      bool has_deep_stacks);

/* Appends the two that it takes the samples of --off-cpu through, in place of context-switches. */
void channels_add_switch_outputs(channel_list *channels);

/* Fills in the traffic that these channels are expected to make. */
void channels_demand(const channel_list *channels, struct ring_demand *demand);
