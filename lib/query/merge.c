#include "lib/query/merge.h"

#include "lib/base/units.h"
#include "lib/profile/audit.h"
#include "lib/profile/fieldset.h"
#include "lib/query/caveats.h"

/*
 * Recordings of one host are from the same boot if their offsets from the sample clock to the wall
 * clock differ by less than this.
 */
#define SAME_BOOT_NS ((int64_t)NS_PER_S)

static bool is_same_event(const struct profile_event *a, const struct profile_event *b)
{
	/* With --wall-clock, the merged profile has another name for the off-CPU event. */
	return a->kind == b->kind && !strcmp(a->unit_name, b->unit_name) &&
	       (a->kind == PROFILE_OFF_CPU || !strcmp(a->name, b->name));
}

static bool is_taken(const struct merger *m, uint32_t number)
{
	vec_for(event, &m->events)
		if (event->number == number)
			return true;
	return false;
}

static void reconcile(struct merger *m, struct profile_event *known,
		      const struct profile_event *event)
{
	if (known->sampling.frequency != event->sampling.frequency ||
	    known->sampling.period != event->sampling.period)
		known->sampling.frequency = known->sampling.period = 0;
	if (known->user_only == event->user_only)
		return;

	SCOPED(drop_memory)
	char *note = xasprintf(
		"only some of the recordings include kernel-mode samples of %s; use -s file to see each recording separately",
		known->name);

	profile_add_note(m->whole, note);
	known->user_only = false;
}

static struct merged_event adopt_event(struct merger *m, const struct profile_event *event)
{
	for (uint32_t i = 0; i < m->whole->events.count; i++) {
		struct profile_event *known = &m->whole->events.items[i];

		if (!is_same_event(known, event) || is_taken(m, i))
			continue;
		reconcile(m, known, event);
		return (struct merged_event){ i, strcmp(known->format, event->format) != 0
							 ? trace_format_parse(event->format)
							 : NULL };
	}

	profile_add_event(m->whole, (struct profile_event){ .name = xstrdup(event->name),
							    .unit_name = xstrdup(event->unit_name),
							    .format = xstrdup(event->format),
							    .kind = event->kind,
							    .sampling = event->sampling,
							    .user_only = event->user_only });
	return (struct merged_event){ m->whole->events.count - 1, NULL };
}

static void adopt_new_events(struct merger *m)
{
	while (m->events.count < m->part->events.count)
		vec_push(&m->events, adopt_event(m, &m->part->events.items[m->events.count]));
}

static struct error *merger_take(struct sample_sink *sink, const struct sample *given)
{
	struct merger *m = CONTAINER_OF(sink, struct merger, input);
	struct sample sample = *given;

	adopt_new_events(m);

	const struct merged_event *event = &m->events.items[given->context.event];

	sample.context = copier_copy_context(&m->copier, &given->context);
	sample.context.event = event->number;
	sample.arguments = copier_copy_set(&m->copier, given->arguments);
	if (event->format && sample.payload.size) {
		m->fields.count = 0;
		trace_format_decode(event->format, sample.payload, &m->fields);
		sample.arguments = fieldset_add_arguments(&m->whole->tables, &m->fields);
		sample.payload = (struct bytes){ 0 };
	}
	return m->next->take(m->next, &sample);
}

static struct error *merger_hold(struct sample_sink *sink, const struct sample *given)
{
	struct merger *m = CONTAINER_OF(sink, struct merger, holder);

	vec_push(&m->held, *given);
	if (given->payload.size)
		vec_last(&m->held).payload =
			interner_get(&m->payloads, interner_add(&m->payloads, given->payload));
	return NULL;
}

void merger_init(struct merger *m, struct profile *whole, struct sample_sink *next)
{
	*m = (struct merger){
		.input = { merger_take }, .holder = { merger_hold }, .next = next, .whole = whole
	};
	whole->finished = true;
}

static void forget_part(struct merger *m)
{
	vec_for(event, &m->events)
		if (event->format)
			trace_format_free(event->format);
	vec_release(&m->events);
	copier_release(&m->copier);
	m->part = NULL;
}

void merger_release(struct merger *m)
{
	forget_part(m);
	vec_release(&m->parts);
	vec_release(&m->held);
	vec_release(&m->fields);
	interner_release(&m->payloads);
	interner_release(&m->run_notes);
}

void merger_begin(struct merger *m, const struct profile *part)
{
	m->part = part;
	m->copier = copier_of(&part->tables, &m->whole->tables);
}

/* Keeps a string that is the same in all parts, and otherwise makes it empty. */
static void keep_if_common(char **whole, const char *part)
{
	if (!*whole)
		*whole = xstrdup(part ?: "");
	else if (strcmp(*whole, part ?: "") != 0)
		**whole = 0;
}

static void add_notes(struct merger *m, const char *name)
{
	const struct profile *part = m->part;

	vec_for(note, &part->notes) {
		/* Each file of a run repeats the run's warnings. */
		if (part->run_start_ns && interner_find(&m->run_notes, bytes_of(*note)))
			continue;
		interner_add(&m->run_notes, bytes_of(*note));
		vec_push(&m->whole->notes,
			 name ? xasprintf("%s: %s", name, *note) : xstrdup(*note));
	}
	if (name && part->exit_status != NO_EXIT_STATUS && part->exit_status) {
		SCOPED(drop_memory) char *text = exit_status_text(part->exit_status);

		vec_push(&m->whole->notes, xasprintf("%s: the command %s", name, text));
	}
}

void merger_end(struct merger *m, const char *name)
{
	const struct profile *part = m->part;
	struct profile *whole = m->whole;

	adopt_new_events(m);
	for (size_t i = 0; i < part->events.count; i++) {
		struct profile_event *sum = &whole->events.items[m->events.items[i].number];

		sum->lost += part->events.items[i].lost;
		sum->skipped += part->events.items[i].skipped;
		span_counts_add(&sum->spans, &part->events.items[i].spans);
		coverage_add(&sum->coverage, &part->events.items[i].coverage);
	}
	overhead_add(&whole->overhead, &part->overhead);
	keep_if_common(&whole->target, part->target);
	keep_if_common(&whole->host, part->host);
	keep_if_common(&whole->kernel, part->kernel);
	whole->finished &= part->finished;
	whole->lost_sideband += part->lost_sideband;
	whole->throttles += part->throttles;
	whole->recorder_stats.objects_opened += part->recorder_stats.objects_opened;
	whole->recorder_stats.objects_reused += part->recorder_stats.objects_reused;
	whole->recorder_stats.rule_hits += part->recorder_stats.rule_hits;
	whole->recorder_stats.rule_misses += part->recorder_stats.rule_misses;
	add_notes(m, name);
	*vec_add(&m->parts) = (struct merged_part){
		.start_ns = part->start_ns,
		.end_ns = MAX(part->start_ns, part->end_ns),
		.wall_minus_clock_ns =
			part->start_wall_ns ? (int64_t)(part->start_wall_ns - part->start_ns) : 0,
		.host = tables_add_text(&whole->tables, part->host ?: ""),
		.held_end = m->held.count,
	};
	forget_part(m);
}

/* The part whose sample clock started earliest. Shifting to that clock makes no time negative. */
static const struct merged_part *oldest_clock(const struct merger *m)
{
	const struct merged_part *oldest = m->parts.items;

	vec_for(part, &m->parts)
		if (part->wall_minus_clock_ns &&
		    (!oldest->wall_minus_clock_ns ||
		     part->wall_minus_clock_ns < oldest->wall_minus_clock_ns))
			oldest = part;
	return oldest;
}

static uint64_t shift_of(const struct merged_part *part, const struct merged_part *base)
{
	uint64_t shift = (uint64_t)part->wall_minus_clock_ns - (uint64_t)base->wall_minus_clock_ns;

	if (part->wall_minus_clock_ns)
		return part->host == base->host && shift < SAME_BOOT_NS ? 0 : shift;
	/*
	 * The part has no wall-clock time. On the base's host, assume the same boot; otherwise
	 * align its start with the base's.
	 */
	return part->host == base->host ? 0 : base->start_ns - part->start_ns;
}

static void settle_times(struct merger *m)
{
	const struct merged_part *base = oldest_clock(m);
	struct profile *whole = m->whole;
	size_t next = 0;

	whole->start_ns = UINT64_MAX;
	vec_for(part, &m->parts) {
		uint64_t shift = shift_of(part, base);

		whole->start_ns = MIN(whole->start_ns, part->start_ns + shift);
		whole->end_ns = MAX(whole->end_ns, part->end_ns + shift);
		for (; next < part->held_end; next++)
			m->held.items[next].time_ns += shift;
	}
	if (base->wall_minus_clock_ns)
		whole->start_wall_ns = whole->start_ns + base->wall_minus_clock_ns;
}

struct error *merger_finish(struct merger *m, struct sample_sink *sink)
{
	SCOPED(drop_memory) char *common = m->whole->target;

	m->whole->target =
		xasprintf("%zu recordings%s%s", m->parts.count, *common ? " of " : "", common);
	settle_times(m);
	vec_sort(&m->held, compare_leading_u64);
	vec_for(sample, &m->held)
		TRY(sink->take(sink, sample));
	return NULL;
}
