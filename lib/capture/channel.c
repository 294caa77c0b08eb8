#include "lib/capture/channel.h"

#include "lib/base/units.h"

#include <time.h>

enum {
	LARGEST_RAW = 4200,
	SMALL_RECORD = 1200,		  /* with the deepest chain of frame pointers */
	ASSUMED_RATE = 4000,		  /* samples per second, if the rate is unknown */
	HIT_BYTES_PER_SECOND = 128 << 20, /* a marker that fires as fast as it can */
};

static void add_channel(channel_list *channels, const struct event_list *events,
			struct channel channel, enum record_role role)
{
	struct perf_event_attr *attr = &channel.attr;

	attr->sample_type |=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	if (role == ROLE_SAMPLE && events->support.cgroups)
		attr->sample_type |= PERF_SAMPLE_CGROUP;
	attr->cgroup = role == ROLE_SIDEBAND && events->support.cgroups;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->read_format = events->support.lost_counts ? PERF_FORMAT_LOST : 0;
	if (role == ROLE_SIDEBAND || (channel.event && event_needs_hardware(channel.event)))
		attr->read_format |= PERF_FORMAT_TOTAL_TIME_RUNNING;
	channel.layout = record_layout_of(attr);
	channel.layout.role = role;
	if (channel.event) {
		channel.layout.event = channel.event - events->events.items;
		channel.layout.kernel_event =
			channel.kernel_event - channel.event->kernel_events.items;
	}
	vec_push(channels, channel);
}

static void ask_for_stack(struct perf_event_attr *attr, const struct event *event,
			  uint64_t regs_mask)
{
	enum call_graph mode = event->sampling.call_graph;

	/*
	 * The call chain is wanted even with a stack copy, since frame pointers lead from a Go
	 * thread's system stack to its goroutine's stack.
	 */
	if (mode == CALL_GRAPH_FP || mode == CALL_GRAPH_DWARF)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = event->user_only;
	if (mode == CALL_GRAPH_DWARF) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = regs_mask;
		attr->sample_stack_user = event->sampling.stack_size;
	}
}

static void add_off_cpu_channel(channel_list *channels, const struct event_list *events,
				struct channel channel, uint64_t regs_mask)
{
	if (channel.attr.context_switch) {
		channel.ring = RING_SIDEBAND;
	} else {
		channel.attr.sample_type |= PERF_SAMPLE_IP;
		ask_for_stack(&channel.attr, channel.event, regs_mask);
	}
	add_channel(channels, events, channel, ROLE_SAMPLE);
}

static void add_event_channels(channel_list *channels, const struct event_list *events,
			       const struct event *event, const struct kernel_event *kernel_event,
			       uint64_t regs_mask)
{
	struct channel channel = { .attr = kernel_event->attr,
				   .ring = RING_SAMPLES,
				   .event = event,
				   .kernel_event = kernel_event };
	bool is_every_hit = event_keeps_every_hit(event);

	if (event->kind == EVENT_OFF_CPU) {
		add_off_cpu_channel(channels, events, channel, regs_mask);
		return;
	}
	/*
	 * With PERF_SAMPLE_PERIOD and a fixed period, a software event samples every occurrence. So
	 * that flag is set only with a frequency, or if every hit is wanted.
	 */
	channel.attr.sample_type |=
		PERF_SAMPLE_IP | (channel.attr.freq || is_every_hit ? PERF_SAMPLE_PERIOD : 0);

	if (events->has_data_addresses && !event_has_hits(event))
		channel.attr.sample_type |= PERF_SAMPLE_ADDR;

	struct channel stacks = channel;
	bool has_stack_records = event_has_stack_records(event);

	if (event_has_hits(event))
		channel.attr.sample_type |= PERF_SAMPLE_RAW;
	if (is_every_hit)
		channel.ring = RING_SIDEBAND;
	ask_for_stack(has_stack_records ? &stacks.attr : &channel.attr, event, regs_mask);
	add_channel(channels, events, channel, ROLE_SAMPLE);
	if (has_stack_records)
		add_channel(channels, events, stacks, ROLE_STACK);
}

void channels_build(channel_list *channels, const struct event_list *events, uint64_t regs_mask)
{
	struct channel sideband = { .attr = perf_dummy_attr(), .ring = RING_SIDEBAND };

	/*
	 * Have the side-band event count context switches, from which the meter estimates the cost
	 * of restarting a thread's timer.
	 */
	if (events->support.kernel_samples) {
		sideband.attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
		sideband.attr.exclude_kernel = 0;
	}
	sideband.attr.mmap = sideband.attr.mmap2 = 1;
	sideband.attr.comm = sideband.attr.comm_exec = sideband.attr.task = 1;
	sideband.attr.build_id = events->support.mmap_build_ids;
	/*
	 * This event takes no samples. PERF_SAMPLE_READ is set only because it stops the kernel
	 * from swapping events between threads: see lib/capture/anchors.h.
	 */
	if (event_list_has_probes(events) && events->support.inherited_reads)
		sideband.attr.sample_type = PERF_SAMPLE_READ;
	add_channel(channels, events, sideband, ROLE_SIDEBAND);
	vec_for(event, &events->events)
		vec_for(kernel_event, &event->kernel_events)
			add_event_channels(channels, events, event, kernel_event, regs_mask);
}

void channels_omit_user_chains(channel_list *channels)
{
	vec_for(channel, channels)
		if (channel->attr.sample_stack_user && channel->attr.type != PERF_TYPE_TRACEPOINT)
			channel->attr.exclude_callchain_user = 1;
}

void channels_add_switch_outputs(channel_list *channels)
{
	struct channel *switches = channels->items;

	while (!channel_samples_switches(switches))
		switches++;

	struct channel output = *switches;

	switches->attr.sample_type &=
		~(uint64_t)(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	switches->attr.sample_regs_user = switches->attr.sample_stack_user = 0;
	switches->layout.sample_type = switches->attr.sample_type;
	output.attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	output.layout.sample_type = output.attr.sample_type |= PERF_SAMPLE_RAW;
	output.output = OUTPUT_SWITCHES;
	vec_push(channels, output);
	output.attr.exclude_callchain_kernel = 1;
	output.output = OUTPUT_WAKERS;
	vec_push(channels, output);
}

void channels_add_bpf_outputs(channel_list *channels, const struct event_list *events,
			      bool has_deep_stacks)
{
	for (enum bpf_output output = 0; output <= (has_deep_stacks ? OUTPUT_STACKS : OUTPUT_HITS);
	     output++) {
		struct channel channel = {
			.attr = { .type = PERF_TYPE_SOFTWARE,
				  .config = PERF_COUNT_SW_BPF_OUTPUT,
				  .sample_type = PERF_SAMPLE_RAW,
				  .sample_period = 1 },
			.ring = output == OUTPUT_HITS ? RING_SIDEBAND : RING_SAMPLES,
			.output = output,
		};

		add_channel(channels, events, channel, ROLE_ATTACHMENT);
		vec_last(channels).layout.kernel_event = output;
	}
}

/* The event's samples per second on one busy CPU, or 0 if that is unknown. */
static uint64_t known_rate(const struct event *event)
{
	if (event->kind == EVENT_OFF_CPU)
		return 0;
	if (event->sampling.frequency)
		return event->sampling.frequency;
	return event->unit != UNIT_NS ? 0 : NS_PER_S / event->sampling.period;
}

void channels_demand(const channel_list *channels, struct ring_demand *demand)
{
	uint64_t assumed = 0;

	demand->largest_record = SMALL_RECORD;
	vec_for(channel, channels) {
		size_t size = MIN(SMALL_RECORD + channel->attr.sample_stack_user, UINT16_MAX);

		if (channel->ring == RING_SIDEBAND && channel->event)
			demand->bytes_per_second[RING_SIDEBAND] = HIT_BYTES_PER_SECOND;
		if (channel->ring == RING_SIDEBAND || !channel->event)
			continue;
		if (channel->attr.sample_type & PERF_SAMPLE_RAW)
			size = MIN(size + LARGEST_RAW, UINT16_MAX);
		demand->bytes_per_second[RING_SAMPLES] += size * known_rate(channel->event);
		assumed += known_rate(channel->event) ? 0 : size * ASSUMED_RATE;
		demand->largest_record = MAX(demand->largest_record, size);
	}
	/* Cap the total, since several events of unknown rate are rarely all busy at once. */
	demand->bytes_per_second[RING_SAMPLES] =
		MAX(demand->bytes_per_second[RING_SAMPLES],
		    MIN(assumed + demand->bytes_per_second[RING_SAMPLES],
			(uint64_t)UINT16_MAX * ASSUMED_RATE));
}
