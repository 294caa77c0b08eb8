#include "lib/query/selection.h"

#include <fnmatch.h>

/* prof records a longer wait in parts, so a longer one is one of perf's totals. */
#define LONGEST_DIVIDED_WAIT_NS (60 * NS_PER_S)

enum {
	MAX_PARTS_OF_WAIT = 1000
};

void selection_rules_release(struct selection_rules *rules)
{
	rewrite_list_release(&rules->rewrites);
	condition_list_release(&rules->conditions);
	vec_release(&rules->times);
	string_vec_release(&rules->fields);
}

bool selection_rules_want_event(const struct selection_rules *rules,
				const struct profile_event *event)
{
	const char *wanted = rules->event;

	if (rules->wall_clock)
		return event->kind == PROFILE_OFF_CPU;
	if (profile_event_is_hidden(event))
		return wanted && !strcmp(wanted, event->name);
	return !wanted || !strcmp(wanted, event->name) || !fnmatch(wanted, event->name, 0) ||
	       (*event->name == '%' && !strcmp(wanted, event->name + 1));
}

static void rewrite_value(struct selection *s, enum key_kind kind, struct value *value)
{
	struct tables *tables = &s->profile->tables;
	SCOPED(buffer_release) struct buffer before = { 0 }, text = { 0 };
	struct value uncut = { .bits = value->bits, .kind = value->kind };

	value_format(&text, tables, &uncut);
	buffer_add(&before, text.data, text.size);
	if (!rewrite_list_apply(&s->rules->rewrites, kind, tables_text(tables, value->key),
				&text) ||
	    bytes_equal(buffer_bytes(&before), buffer_bytes(&text)))
		return;
	value->kind = VALUE_TEXT;
	value->bits = interner_add(&tables->strings, buffer_bytes(&text));
}

static uint32_t rewrite_set(struct selection *s, uint32_t set)
{
	uint32_t *known = vec_at(&s->rewritten_sets, set);

	if (!*known) {
		struct values old = tables_set(&s->profile->tables, set);
		SCOPED(drop_memory)
		struct value *labels = xcopy(old.items, old.count * sizeof(*labels));

		for (size_t i = 0; i < old.count; i++)
			rewrite_value(s, KEY_LABEL, &labels[i]);
		*known = tables_add_set(&s->profile->tables, labels, old.count) + 1;
	}
	return *known - 1;
}

static uint32_t rewrite_text(struct selection *s, enum key_kind kind, uint32_t string)
{
	struct value value = { .kind = VALUE_TEXT, .bits = string };

	if (string || kind == KEY_COMM)
		rewrite_value(s, kind, &value);
	return value.bits;
}

/* Applies the rewrite rules to a thread, and fills in the host and file of its recording. */
static uint32_t rewrite_thread(struct selection *s, uint32_t id)
{
	uint32_t *known = vec_at(&s->rewritten_threads, id);

	if (!*known) {
		struct tables *tables = &s->profile->tables;
		struct thread_name thread = *tables_thread(tables, id);

		thread.comm = rewrite_text(s, KEY_COMM, thread.comm);
		thread.host = rewrite_text(s, KEY_HOST,
					   tables_add_text(tables, s->recording->host ?: ""));
		thread.file = rewrite_text(s, KEY_FILE, tables_add_text(tables, s->path ?: ""));
		*known = table_add(&tables->threads, &thread) + 1;
	}
	return *known - 1;
}

/* Sets the members of `span` that a recording gives only as it is read. */
static void follow_recording(struct selection *s)
{
	const struct profile *recording = s->recording;

	s->span.start_ns = s->run_start_ns ?: recording->start_ns;
	s->span.wall_minus_clock_ns =
		recording->start_wall_ns - MIN(recording->start_wall_ns, recording->start_ns);
}

static uint64_t quantum_of(const struct selection *s)
{
	return s->rules->time_quantum_ns ?: NS_PER_S;
}

static uint32_t add_interval(struct selection *s, uint32_t id, uint64_t time_ns)
{
	struct tables *tables = &s->profile->tables;
	struct thread_name thread = *tables_thread(tables, id);
	uint64_t quantum_ns = quantum_of(s);
	uint64_t start_ns = (time_ns + s->span.wall_minus_clock_ns) / quantum_ns * quantum_ns;

	if (start_ns != s->interval_ns || !s->interval_name)
		s->interval_name = tables_add_text(
			tables,
			time_interval_name(start_ns, quantum_ns, s->span.wall_minus_clock_ns).text);
	s->interval_ns = start_ns;
	thread.time = s->interval_name;
	return table_add(&tables->threads, &thread);
}

static void follow_generation(struct selection *s)
{
	if (s->generation == s->profile->tables.generation)
		return;
	s->generation = s->profile->tables.generation;
	vec_release(&s->rewritten_sets);
	vec_release(&s->rewritten_threads);
	vec_release(&s->noted_sets);
	s->interval_name = 0;
	condition_list_forget(&s->rules->conditions);
}

struct profile_event *profile_clock_event(const struct profile *profile)
{
	vec_for(event, &profile->events)
		if (event->kind == PROFILE_COUNTER && event->unit == UNIT_NS)
			return event;
	return NULL;
}

static struct error *move_to_wall_clock(struct selection *s, struct sample_context *context)
{
	struct profile *profile = s->profile;
	struct profile_event *wall = profile_find_event(profile, PROFILE_OFF_CPU),
			     *clock = profile_clock_event(s->recording);

	if (!wall || !clock || !profile_find_event(s->recording, PROFILE_OFF_CPU))
		return error_new(
			ERROR_USAGE,
			"--wall-clock adds up time on and off the CPU; record with --off-cpu, and with cpu-clock if you give -e");

	/* Merged recordings may each have their own name for the clock. */
	if (!strcmp(profile->events.items[context->event].name, clock->name))
		context->event = wall - profile->events.items;
	return NULL;
}

static void note_keys(struct selection *s, const struct sample_context *context)
{
	enum {
		MAX_LABEL_KEYS = 1 << 16
	};
	const struct tables *tables = &s->profile->tables;
	bool *is_noted = vec_at(&s->noted_sets, context->labels);

	s->has_cpus |= context->cpu != CPU_UNKNOWN;
	s->has_cgroups = s->has_cgroups || tables_thread(tables, context->thread)->cgroup;
	if (*is_noted || !context->labels)
		return;
	*is_noted = true;

	struct values labels = tables_set(tables, context->labels);

	for (size_t i = 0; i < labels.count && interner_end(&s->label_keys) < MAX_LABEL_KEYS; i++)
		interner_add(&s->label_keys, bytes_of(tables_text(tables, labels.items[i].key)));
}

static bool passes_event(const struct selection_rules *rules, const struct profile_event *event)
{
	return selection_rules_want_event(rules, event) ||
	       (event->kind < PROFILE_EVENT_KINDS && rules->also_passes >> event->kind & 1);
}

/* `moment_ns` decides the sample's time range and interval. */
static struct error *filter_part(struct selection *s, const struct sample *given,
				 uint64_t moment_ns)
{
	struct tables *tables = &s->profile->tables;
	struct sample sample = *given;

	if (s->rules->wall_clock)
		TRY(move_to_wall_clock(s, &sample.context));

	struct event_tally *event = vec_at(&s->events, sample.context.event);

	if (!event->known)
		event->wanted =
			passes_event(s->rules, &s->profile->events.items[sample.context.event]);
	event->known = true;
	event->seen++;
	event->seen_period += sample.period;
	follow_recording(s);
	if (!s->span.wall_minus_clock_ns && time_ranges_have(&s->rules->times, TIME_WALL))
		return error_new(
			ERROR_USAGE,
			"it has no dates; give --time in seconds, or use 'perf record -k mono'");
	if (!event->wanted)
		return NULL;
	s->first_ns = s->wanted_count++ ? MIN(s->first_ns, sample.time_ns) : sample.time_ns;
	s->last_ns = MAX(s->last_ns, sample.time_ns);

	enum profile_event_kind kind = s->profile->events.items[sample.context.event].kind;

	/* A block counts if it is live at the end of --time, whenever it was allocated. */
	if (kind != PROFILE_HEAP_LIVE && kind != PROFILE_HEAP_GROWTH &&
	    !time_ranges_hold(&s->rules->times, &s->span, moment_ns))
		return NULL;
	s->in_time_count++;
	follow_generation(s);
	if ((sample.payload.size || sample.arguments) &&
	    (s->rules->wants_all_fields || s->rules->fields.count))
		trace_labels_add(&s->trace_labels, s->profile,
				 s->rules->wants_all_fields ? NULL : &s->rules->fields, &sample,
				 &s->label_keys);
	note_keys(s, &sample.context);
	if (s->rules->rewrites.count)
		sample.context.labels = rewrite_set(s, sample.context.labels);
	sample.context.thread = rewrite_thread(s, sample.context.thread);
	if (s->rules->groups_by_time)
		sample.context.thread = add_interval(s, sample.context.thread, moment_ns);

	const struct listed_span *span =
		s->spans.spans.count ? span_list_find(&s->spans, s->profile, given) : NULL;

	s->has_durations |= span != NULL;
	if (span && condition_list_has(&s->rules->conditions, KEY_DURATION))
		sample.context.duration =
			span_list_intern(&s->spans, tables, span, DURATIONS_EXACT);

	struct sample_context shown = frame_filter_apply_to_context(&s->frames, &sample.context);

	if (!condition_list_select(&s->rules->conditions, s->symbolizer, &sample.context,
				   shown.stack) &&
	    !(kind < PROFILE_EVENT_KINDS && s->rules->skips_conditions >> kind & 1))
		return NULL;
	if (!s->rules->keeps_all_frames)
		sample.context = shown;
	if (span)
		sample.context.duration =
			span_list_intern(&s->spans, tables, span, s->rules->durations);
	s->kept_count++;
	if (kind == PROFILE_SPAN)
		sample.context.length_class = length_class_of(sample.period);
	return s->next->take(s->next, &sample);
}

/* A short wait that stands for others is like a tick of the clock, and counts whole or not at all.
 */
static bool is_divisible(const struct selection *s, const struct sample *sample)
{
	enum profile_event_kind kind = s->profile->events.items[sample->context.event].kind;

	return (s->rules->times.count || s->rules->groups_by_time) && kind < PROFILE_EVENT_KINDS &&
	       (LOCK_EVENT_KINDS >> kind & 1) &&
	       sample->period <= MIN(sample->time_ns, LONGEST_DIVIDED_WAIT_NS) &&
	       !tables_find_value(&s->profile->tables, sample->arguments, LENGTH_ARGUMENT);
}

/* A wait is cut at the edges of --time and of the intervals of -s time. */
static struct error *filter_sample(struct sample_sink *sink, const struct sample *given)
{
	struct selection *s = CONTAINER_OF(sink, struct selection, filter);
	struct sample part = *given;

	if (!is_divisible(s, given))
		return filter_part(s, given, given->time_ns);
	follow_recording(s);
	part.time_ns -= given->period;
	do {
		uint64_t start_ns = part.time_ns, quantum_ns = quantum_of(s);

		part.time_ns = MIN(given->time_ns,
				   time_ranges_next_edge(&s->rules->times, &s->span, start_ns));
		if (s->rules->groups_by_time && given->period / quantum_ns < MAX_PARTS_OF_WAIT)
			part.time_ns =
				MIN(part.time_ns,
				    start_ns + quantum_ns -
					    (start_ns + s->span.wall_minus_clock_ns) % quantum_ns);
		part.period = part.time_ns - start_ns;
		TRY(filter_part(s, &part, start_ns + part.period / 2));
	} while (part.time_ns < given->time_ns);
	return NULL;
}

static uint64_t end_of_times(struct selection *s)
{
	follow_recording(s);
	return time_ranges_end(&s->rules->times, &s->span);
}

struct error *selection_finish(struct selection *s)
{
	return live_heap_emit(&s->heap, s->run_start_ns ?: s->recording->start_ns,
			      MIN(s->recording->end_ns, end_of_times(s)));
}

static struct error *selection_take(struct sample_sink *sink, const struct sample *given)
{
	struct selection *s = CONTAINER_OF(sink, struct selection, sink);

	for (; s->known_events < s->profile->events.count; s->known_events++) {
		const struct profile_event *event = &s->profile->events.items[s->known_events];

		if (!passes_event(s->rules, event))
			continue;
		s->derives_holders |=
			event->kind == PROFILE_LOCK_HOLDER || event->kind == PROFILE_LOCK_HELD;
		s->blame.wants_activity |= event->kind == PROFILE_LOCK_HELD;
		s->derives_live_heap |= event->kind == PROFILE_HEAP_LIVE;
		s->heap.wants_growth |= event->kind == PROFILE_HEAP_GROWTH;
	}
	if (s->derives_live_heap && given->time_ns <= end_of_times(s))
		live_heap_take(&s->heap, given);
	if (s->tap)
		TRY(s->tap->take(s->tap, given));
	if (!s->derives_holders)
		return filter_sample(&s->filter, given);

	struct sample sample = *given;

	return lock_blame_take(&s->blame, &sample) ?: filter_sample(&s->filter, &sample);
}

void selection_init(struct selection *s, struct selection_rules *rules, struct profile *profile,
		    struct symbolizer *symbolizer, struct sample_sink *next)
{
	*s = (struct selection){ .sink = { selection_take },
				 .filter = { filter_sample },
				 .blame = { .profile = profile, .next = &s->filter },
				 .heap = { .profile = profile, .next = &s->filter },
				 .next = next,
				 .rules = rules,
				 .profile = profile,
				 .recording = profile,
				 .symbolizer = symbolizer,
				 .frames = { .tables = &profile->tables,
					     .choice = rules->frames,
					     .no_inlines = symbolizer->no_inlines,
					     .own_frames = { .symbolizer = symbolizer,
							     .profile = profile } } };
	condition_list_forget(&rules->conditions);
	vec_for(condition, &rules->conditions)
		condition->has_held = false;
}

void selection_set_recording(struct selection *s, const struct profile *recording, const char *path)
{
	s->recording = recording;
	s->path = path;
	s->span = (struct time_span){ 0 };
	span_list_release(&s->spans);
	vec_release(&s->rewritten_threads);
}

void selection_begin(struct selection *s)
{
	lock_blame_reset(&s->blame);
	live_heap_reset(&s->heap);
}

void selection_release(struct selection *s)
{
	vec_release(&s->events);
	trace_labels_release(&s->trace_labels);
	span_list_release(&s->spans);
	lock_blame_reset(&s->blame);
	live_heap_reset(&s->heap);
	frame_filter_release(&s->frames);
	vec_release(&s->noted_sets);
	interner_release(&s->label_keys);
	vec_release(&s->rewritten_sets);
	vec_release(&s->rewritten_threads);
}

uint64_t selection_seen(const struct selection *s, uint32_t event)
{
	return event < s->events.count ? s->events.items[event].seen : 0;
}

uint64_t selection_seen_period(const struct selection *s, uint32_t event)
{
	return event < s->events.count ? s->events.items[event].seen_period : 0;
}
