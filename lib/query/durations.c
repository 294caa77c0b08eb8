#include "lib/query/durations.h"

#include "lib/base/units.h"
#include "lib/profile/waits.h"

#include <math.h>

static struct listed_span span_of(const struct profile *profile, const struct sample *sample)
{
	return (struct listed_span){ .start_ns =
					     sample->time_ns - MIN(sample->period, sample->time_ns),
				     .end_ns = sample->time_ns,
				     .task = sample_task(&profile->tables, sample),
				     .event = sample->context.event };
}

void span_list_add(struct span_list *list, const struct profile *profile,
		   const struct sample *sample)
{
	if (profile->events.items[sample->context.event].kind != PROFILE_SPAN)
		return;

	struct listed_span span = span_of(profile, sample);
	duration_list *durations = vec_at(&list->by_event, span.event);

	vec_push(&list->spans, span);
	vec_push(durations, span.end_ns - span.start_ns);
}

/* Outer spans sort before those inside them. */
static int compare_spans(const void *left, const void *right)
{
	const struct listed_span *a = left, *b = right;

	return COMPARE(a->task, b->task) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->end_ns, a->end_ns);
}

/* From the span at `position` - 1 outwards, the first of that task that lasts until `time_ns`. */
static uint32_t still_open(const struct span_list *list, uint32_t position, uint64_t task,
			   uint64_t time_ns)
{
	if (position && list->spans.items[position - 1].task != task)
		return 0;
	while (position && list->spans.items[position - 1].end_ns < time_ns)
		position = list->spans.items[position - 1].outer;
	return position;
}

static void sort(struct span_list *list)
{
	vec_sort(&list->spans, compare_spans);
	vec_for(span, &list->spans)
		span->outer =
			still_open(list, span - list->spans.items, span->task, span->start_ns);
	vec_for(durations, &list->by_event)
		vec_sort_by_key(durations);
	list->is_sorted = true;
}

static const struct listed_span *find(const struct span_list *list, struct listed_span inside)
{
	size_t low = 0;

	for (size_t high = list->spans.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_spans(&list->spans.items[middle], &inside) <= 0)
			low = middle + 1;
		else
			high = middle;
	}

	uint32_t position = still_open(list, low, inside.task, inside.end_ns);

	return position ? &list->spans.items[position - 1] : NULL;
}

const struct listed_span *span_list_find(struct span_list *list, const struct profile *profile,
					 const struct sample *sample)
{
	const struct thread_name *thread = tables_thread(&profile->tables, sample->context.thread);
	struct listed_span inside = span_of(profile, sample);

	if (!list->is_sorted)
		sort(list);
	if (profile->events.items[sample->context.event].kind != PROFILE_SPAN)
		inside.start_ns = inside.end_ns;

	const struct listed_span *span = find(list, inside);

	/* A goroutine's sample may be inside a span of its thread, such as a system call. */
	if (span || inside.task == task_key(thread->pid, thread->tid))
		return span;
	inside.task = task_key(thread->pid, thread->tid);
	return find(list, inside);
}

uint64_t duration_next_bound(uint64_t ns)
{
	if (ns == 512 || ns == 512000 || ns == 512 * NS_PER_MS)
		return ns / 512 * 1000;
	return ns > UINT64_MAX / 2 ? UINT64_MAX : MAX(2 * ns, 1);
}

static uint64_t bin_start(uint64_t ns)
{
	uint64_t start_ns = 0;

	while (duration_next_bound(start_ns) <= MIN(ns, UINT64_MAX - 1))
		start_ns = duration_next_bound(start_ns);
	return start_ns;
}

void duration_add_bin(struct buffer *out, uint64_t ns)
{
	buffer_printf(out, "%s to %s", format_duration(bin_start(ns)).text,
		      format_duration(duration_next_bound(bin_start(ns))).text);
}

uint32_t span_list_intern(const struct span_list *list, struct tables *tables,
			  const struct listed_span *span, enum duration_detail detail)
{
	if (!span || detail == DURATIONS_DROPPED)
		return 0;

	const duration_list *all = &list->by_event.items[span->event];
	uint64_t least_ns = span->end_ns - span->start_ns, most_ns = least_ns;

	if (detail == DURATIONS_IN_BINS) {
		least_ns = bin_start(least_ns);
		most_ns = duration_next_bound(least_ns) - 1;
	} else if (detail == DURATIONS_IN_CLASSES && least_ns >= 128) {
		uint64_t low_bits = (UINT64_C(1) << (57 - __builtin_clzll(least_ns))) - 1;

		least_ns &= ~low_bits;
		most_ns |= low_bits;
	}

	struct span_duration duration = {
		.ns = least_ns,
		.shorter = least_ns ? sorted_rank(all->items, all->count, sizeof(uint64_t),
						  least_ns - 1)
				    : 0,
		.not_longer = sorted_rank(all->items, all->count, sizeof(uint64_t), most_ns),
		.all = all->count,
	};

	return table_add(&tables->durations, &duration);
}

void span_list_release(struct span_list *list)
{
	vec_for(durations, &list->by_event)
		vec_release(durations);
	vec_release(&list->by_event);
	vec_release(&list->spans);
	list->is_sorted = false;
}

int duration_compare_to_percentile(const struct span_duration *duration, double percent)
{
	uint64_t rank = (uint64_t)fmax(ceil(percent * (double)duration->all / 100 - 1e-9), 1);

	return duration->shorter >= rank ? 1 : duration->not_longer < rank ? -1 : 0;
}
