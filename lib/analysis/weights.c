#include "lib/analysis/weights.h"

/* Any sum of an event's periods then fits a signed 64-bit number, as pprof and OTLP need. */
#define MAX_TOTAL ((uint64_t)INT64_MAX)

static void free_message(struct buffer *message)
{
	if (message)
		buffer_release(message);
	free(message);
}
DEFINE_DROP(message, struct buffer, free_message)

void periods_drop_messages(struct periods *p)
{
	map_for(slot, &p->messages)
		free_message(slot->pointer);
	map_release(&p->messages);
}

void periods_release(struct periods *p)
{
	periods_drop_messages(p);
	buffer_release(&p->record);
	vec_release(&p->by_event);
}

void periods_keep_message(struct periods *p, const struct record *record)
{
	struct buffer *message =
		map_get_pointer(&p->messages, record->tid) ?: xcalloc(1, sizeof(*message));

	message->size = 0;
	buffer_add(message, record->sample.raw.data, record->sample.raw.size);
	map_put_pointer(&p->messages, record->tid, message);
}

void periods_begin_hit(struct periods *p, const struct event *event, struct record *record)
{
	const struct kernel_event *kernel_event =
		&event->kernel_events.items[record->layout->kernel_event];
	const struct buffer *waiting = map_get_pointer(&p->messages, record->tid);
	struct cursor c = cursor_of(waiting ? buffer_bytes(waiting) : bytes_of(""));

	p->period_from_bpf = 0;
	if (!kernel_event->program_sites.count ||
	    cursor_u64(&c) != hit_site_key(kernel_event->probe, record->sample.ip))
		return;

	SCOPED(drop_message) struct buffer *message = map_get_pointer(&p->messages, record->tid);
	map_remove(&p->messages, record->tid);
	p->period_from_bpf = cursor_u64(&c);
	if (message->size < sizeof(struct hit_message))
		return;
	hit_append_prefixes(&p->record, record->sample.raw, buffer_bytes(message));
	record->sample.raw = buffer_bytes(&p->record);
}

static uint64_t weight_of(const struct event *event, const struct field *field,
			  const struct notifier *notifier)
{
	if (field->kind != VALUE_NULL && (int64_t)field->bits >= 0)
		return field->bits;
	notify(notifier,
	       "the weight of some hits of %s is negative or could not be read, and counts as 0",
	       event->name);
	return 0;
}

bool periods_weigh(struct periods *p, const struct event *event, const struct record *record,
		   const struct field *weight, const struct notifier *notifier, uint64_t *period)
{
	struct event_periods *own = vec_at(&p->by_event, record->layout->event);

	/* Some tracepoints give one of their fields as the period. An event with a weight has 1. */
	*period = weight			 ? weight_of(event, weight, notifier)
		  : event_keeps_every_hit(event) ? 1
						 : record->sample.period;
	if (event->thinning == THINNED_BY_BPF && p->period_from_bpf)
		*period = p->period_from_bpf;
	if (event->thinning == THINNED_BY_RECORDER && !weight && *period > 1) {
		/* The kernel has done most of it, with a prime period. */
		if (hash_u64(record->time_ns) % event->sampling.period >= *period)
			return false;
		*period = event->sampling.period;
	} else if (event->thinning == THINNED_BY_RECORDER) {
		struct strata_rate rate = event_strata_rate(event);

		*period = strata_take(&own->strata, &rate, *period, record->time_ns);
		if (!*period)
			return false;
	}
	if (*period > MAX_TOTAL - own->total) {
		notify(notifier,
		       "the weights of %s add up to more than 2^63, so some hits count as 0; leave the huge ones out with --filter, or give the weight a narrower type",
		       event->name);
		*period = 0;
	}
	own->total += *period;
	return true;
}
