/*
 * Sets each sample's period: the number of hits that it represents after thinning, or the value of
 * its weight= argument. lib/event/thinning.c explains whether the kernel, BPF or the recorder thins
 * an event.
 */
#include "lib/analysis/analyses.h"

/* The limit on an event's total period, so that any sum fits the int64 of pprof and OTLP. */
#define MAX_TOTAL ((uint64_t)INT64_MAX)

struct event_weights {
	struct strata strata;
	uint64_t total;
};

struct weight_analysis {
	struct analysis analysis;
	struct notifier notifier;
	struct event_weights by_event[];
};

static uint64_t weight_of(const struct pending_sample *p, const struct notifier *notifier)
{
	const struct field *field = &p->arguments->items[p->event->weight - 1];

	if (field->kind != VALUE_NULL && (int64_t)field->bits >= 0)
		return field->bits;
	notify(notifier,
	       "the weight of some hits of %s is negative or could not be read, and counts as 0",
	       p->event->name);
	return 0;
}

/* The period that the BPF program chose for the hit, or 0 if the hit was not thinned. */
static uint64_t period_from_bpf(const struct pending_sample *p)
{
	struct cursor c = cursor_of(p->attachments.by_type[ATTACHMENT_HIT]);

	cursor_take(&c, offsetof(struct hit_message, period), 1);
	return cursor_u64(&c);
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct weight_analysis *w = CONTAINER_OF(analysis, struct weight_analysis, analysis);
	struct event_weights *own = &w->by_event[p->sample.context.event];
	const struct event *event = p->event;
	uint64_t period = p->sample.period;

	if (event->weight)
		period = weight_of(p, &w->notifier);
	else if (event_keeps_every_hit(event))
		period = 1; /* some tracepoints give one of their fields as the period */
	if (event->thinning == THINNED_BY_BPF)
		period = period_from_bpf(p) ?: period;
	if (event->thinning == THINNED_BY_RECORDER && !event->weight && period > 1) {
		/*
		 * The kernel sampled with a prime just below the period. Drop the few surplus
		 * samples at random.
		 */
		p->is_consumed = hash_u64(p->record.time_ns) % event->sampling.period >= period;
		period = event->sampling.period;
	} else if (event->thinning == THINNED_BY_RECORDER) {
		struct strata_rate rate = event_strata_rate(event);

		period = strata_take(&own->strata, &rate, period, p->record.time_ns);
		p->is_consumed = !period;
	}
	if (p->is_consumed)
		return NULL;
	if (period > MAX_TOTAL - own->total) {
		notify(&w->notifier,
		       "the weights of %s add up to more than 2^63, so some hits count as 0; leave the huge ones out with --filter, or give the weight a narrower type",
		       event->name);
		period = 0;
	}
	own->total += period;
	p->sample.period = period;
	return NULL;
}

static void analysis_free(struct analysis *analysis)
{
	free(CONTAINER_OF(analysis, struct weight_analysis, analysis));
}

struct analysis *weight_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_sample = on_sample, .free = analysis_free };
	struct weight_analysis *w =
		xcalloc(1, sizeof(*w) + context->events->events.count * sizeof(*w->by_event));

	w->analysis.ops = &ops;
	w->notifier = context->notifier;
	return &w->analysis;
}
