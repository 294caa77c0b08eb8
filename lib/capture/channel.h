/*
 * A channel is one kernel event: it is opened for each target on each CPU, and feeds one ring.
 *
 * A stack copy per hit cannot keep up with a hot marker, so hits and their stacks have a channel
 * each. When the heavy ring is full, only stacks are lost. The stack's channel is in the group
 * that the hit's leads, which makes it fire first.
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
	const struct event *event; /* NULL for the side band */
	const struct kernel_event *kernel_event;
	int program_holders[PROBE_PROGRAMS]; /* see descriptors_attach_program(); 0 for none */
};

typedef VEC(struct channel) channel_list;

static inline bool channel_is_deep(const struct channel *channel)
{
	return channel->layout.role == ROLE_ATTACHMENT &&
	       channel->layout.kernel_event == OUTPUT_STACKS;
}

/* The side band comes first. */
void channels_build(channel_list *channels, const struct event_list *events, uint64_t regs_mask);

/* Spares samples that have a stack copy the walk of frame pointers, a twentieth of their cost. */
void channels_omit_user_chains(channel_list *channels);

/* Appends the events that BPF writes to, up to but not including `end`. */
void channels_add_bpf_outputs(channel_list *channels, const struct event_list *events,
			      enum bpf_output end);

/* Fills in the traffic that these channels are expected to make. */
void channels_demand(const channel_list *channels, struct ring_demand *demand);
