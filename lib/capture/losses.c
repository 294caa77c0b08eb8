#include "lib/capture/losses.h"

void losses_init(struct capture_losses *losses, const struct event_list *events)
{
	*losses = (struct capture_losses){ .descriptors_count = events->support.lost_counts };
	vec_at(&losses->events, events->events.count - 1);
}

void losses_release(struct capture_losses *losses)
{
	vec_release(&losses->events);
}

static void note_lost_record(struct capture_losses *losses, const struct channel *channel,
			     uint64_t lost)
{
	losses->is_stale = true;
	if (channel->ring == RING_SAMPLES && !channel_is_deep(channel))
		losses->reported += lost;
	if (losses->descriptors_count)
		return;
	/* Without PERF_FORMAT_LOST, blame the event whose id is in the PERF_RECORD_LOST. */
	if (channel->layout.role == ROLE_SIDEBAND)
		losses->sideband += lost;
	else if (channel->layout.role == ROLE_SAMPLE)
		losses->events.items[channel->layout.event].lost += lost;
}

void losses_note(struct capture_losses *losses, const struct descriptors *d,
		 const struct record *record)
{
	if (record->kind == RECORD_SAMPLE && record->layout->role == ROLE_SAMPLE)
		losses->events.items[record->layout->event].received++;
	if (record->kind == RECORD_LOST)
		note_lost_record(losses,
				 &d->channels.items[descriptors_find(d, record->id)->channel],
				 record->lost);
	losses->throttles += record->kind == RECORD_THROTTLE;
}

static void read_descriptors(struct capture_losses *losses, struct descriptors *d)
{
	losses->sideband = 0;
	vec_for(event, &losses->events)
		event->lost = event->skipped = 0;
	vec_for(descriptor, &d->all) {
		const struct channel *channel = &d->channels.items[descriptor->channel];
		struct descriptor_values reading = descriptors_read(d, descriptor);
		if (channel->layout.role == ROLE_SIDEBAND)
			losses->sideband += reading.lost;
		/* Off-CPU time is still counted if the sample at its start is lost. */
		else if (channel->layout.role == ROLE_SAMPLE && !channel_samples_switches(channel))
			losses->events.items[channel->layout.event].lost += reading.lost;
	}
}

static bool is_timer(const struct channel *channel)
{
	return channel->layout.role == ROLE_SAMPLE && channel->attr.type == PERF_TYPE_SOFTWARE &&
	       (channel->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		channel->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/*
 * A timer cannot have lost more samples to full rings than PERF_RECORD_LOST has reported for those
 * rings. The rest of its lost count is ticks that the kernel skipped.
 */
static void separate_skipped_ticks(struct capture_losses *losses, const struct descriptors *d)
{
	vec_for(channel, &d->channels) {
		struct event_losses *event = &losses->events.items[channel->layout.event];

		if (is_timer(channel) && event->lost > losses->reported) {
			event->skipped = event->lost - losses->reported;
			event->lost = losses->reported;
		}
	}
}

static bool may_hide_losses(const struct descriptors *d)
{
	for (size_t cpu = 0; cpu < d->cpus.count; cpu++)
		if (d->rings.items[cpu * RING_CLASSES + RING_SAMPLES].may_hide_loss)
			return true;
	return false;
}

/*
 * A uprobe event's count includes every hit, recorded or not, so the losses are the count less the
 * records received. However, a hit that is in progress when the event is disabled may be counted
 * and not written (see perf_swevent_event() in the kernel). That hit is outside the recording, so
 * up to one hit per CPU is not a loss unless the kernel reported it as one.
 */
static void derive_from_hit_counts(struct capture_losses *losses, struct descriptors *d)
{
	SCOPED(drop_memory) uint64_t *counted = xcalloc(losses->events.count, sizeof(*counted));

	vec_for(descriptor, &d->all) {
		const struct channel *channel = &d->channels.items[descriptor->channel];

		if (channel->layout.role == ROLE_SAMPLE && event_is_uprobe(channel->event) &&
		    event_keeps_every_hit(channel->event))
			counted[channel->layout.event] += descriptors_read(d, descriptor).count;
	}
	for (size_t i = 0; i < losses->events.count; i++) {
		struct event_losses *event = &losses->events.items[i];
		uint64_t missing = counted[i] - MIN(counted[i], event->received);

		if (counted[i] && (missing < event->lost || missing > event->lost + d->cpus.count))
			event->lost = missing;
	}
}

static void measure_multiplexing(struct capture_losses *losses, struct descriptors *d)
{
	losses->target_ns = 0;
	vec_for(event, &losses->events)
		event->running_ns = 0;
	vec_for(descriptor, &d->all) {
		const struct channel *channel = &d->channels.items[descriptor->channel];

		if (descriptor->times_target)
			losses->target_ns += descriptors_read(d, descriptor).running_ns;
		else if (channel->event && event_needs_hardware(channel->event))
			losses->events.items[channel->layout.event].running_ns +=
				descriptors_read(d, descriptor).running_ns;
	}
}

void losses_update(struct capture_losses *losses, struct descriptors *d, bool at_end)
{
	if (losses->descriptors_count && (losses->is_stale || at_end)) {
		read_descriptors(losses, d);
		if (!at_end || !may_hide_losses(d))
			separate_skipped_ticks(losses, d);
	}
	if (at_end) {
		derive_from_hit_counts(losses, d);
		measure_multiplexing(losses, d);
	}
	losses->is_stale = false;
}
