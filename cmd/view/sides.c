#include "cmd/view/sides.h"

#include "lib/query/builds.h"
#include "lib/query/caveats.h"

/*
 * A --rewrite rule that strips compiler suffixes such as .constprop.0, .cold and [clone ...], which
 * differ between builds.
 */
static const char strip_clone_suffixes[] =
	"sym=s/( \\[clone [^]]*\\]|\\.(cold|(constprop|isra|part|cold|lto_priv|llvm|__uniq)\\.[0-9]+))+( \\[[^] ]*\\]|)$/\\4/";

const char *side_name(enum side side)
{
	return side == SIDE_OLD ? "old" : "new";
}

static bool has_two_inputs(const struct sides_settings *settings)
{
	return settings->paths[SIDE_OLD];
}

bool sides_are_by_duration(const struct sides_settings *settings)
{
	return condition_list_has(&settings->conditions[SIDE_OLD], KEY_DURATION) ||
	       condition_list_has(&settings->conditions[SIDE_NEW], KEY_DURATION);
}

struct input *sides_input(struct sides *s, const struct sides_settings *settings, enum side side)
{
	return &s->inputs[has_two_inputs(settings) ? side : 0];
}

/* When one input is split, a side without conditions gets the samples that the other rejects. */
static bool belongs_to(struct sides *s, enum side side, const struct sample_context *context)
{
	condition_list *conditions = s->settings->conditions;
	bool is_rest = !conditions[side].count && !has_two_inputs(s->settings);

	return condition_list_holds(&conditions[is_rest ? !side : side], &s->reading->symbolizer,
				    context, context->stack) != is_rest;
}

static struct error *sides_take(struct sample_sink *sink, const struct sample *sample)
{
	struct sides *s = CONTAINER_OF(sink, struct sides, sink);

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct side_samples *to = &s->of[side];

		if (to->input != s->reading || !belongs_to(s, side, &sample->context))
			continue;

		struct sample kept = *sample;
		const struct profile_event *event =
			&s->reading->profile.events.items[kept.context.event];

		to->calls += event->kind == PROFILE_SPAN;
		to->call_ns += event->kind == PROFILE_SPAN ? kept.period : 0;
		if (event->kind == PROFILE_SPAN &&
		    !selection_rules_want_event(s->reading->selection.rules, event))
			continue;
		kept.context.duration = s->keeps_durations ? kept.context.duration : 0;

		uint32_t bucket = aggregate_add(&to->aggregate, &kept.context,
						(struct weight){ 1, sample->period });

		*vec_at(&to->squares, bucket) += (double)sample->period * (double)sample->period;
		if (to->copy)
			TRY(to->copy->take(to->copy, &kept));
	}
	return NULL;
}

static char *title_of(const struct sides_settings *settings, enum side side)
{
	struct buffer title = { 0 };

	buffer_add_text(&title, settings->paths[side] ?: "");
	vec_for(condition, &settings->conditions[side])
		buffer_printf(&title, "%s%s", title.size ? ", " : "", condition->text);
	if (!title.size)
		buffer_add_text(&title, "the rest");
	return buffer_text(&title);
}

static bool chooses_recordings(const struct condition *condition)
{
	return condition->key.kind == KEY_FILE || condition->key.kind == KEY_HOST;
}

static bool are_recordings(const struct sides_settings *settings)
{
	for (enum side side = 0; side < SIDE_COUNT && !has_two_inputs(settings); side++)
		vec_for(condition, &settings->conditions[side])
			if (!chooses_recordings(condition))
				return false;
	return true;
}

static bool is_recording_kept(struct sides *s, const struct sample_context *context)
{
	vec_for(condition, &s->reading->selection.rules->conditions)
		if (chooses_recordings(condition) &&
		    !condition_list_holds(&(condition_list){ condition, 1, 1 },
					  &s->reading->symbolizer, context, context->stack))
			return false;
	return true;
}

/*
 * Lists the recordings that make up a side. It goes by the thread table instead of the samples,
 * because a recording counts as a run even if --where rejects all of its samples.
 */
static void find_runs(struct sides *s, enum side side)
{
	const struct tables *tables = &s->reading->profile.tables;
	id_vec *runs = &s->of[side].runs;

	for (struct sample_context context = { .thread = 1 };
	     context.thread < tables->threads.count; context.thread++) {
		uint32_t file = tables_thread(tables, context.thread)->file;

		if (file && !id_vec_contains(runs, file) && belongs_to(s, side, &context) &&
		    is_recording_kept(s, &context))
			vec_push(runs, file);
	}
}

static struct error *read_input(struct sides *s, enum side side, struct view_settings *view)
{
	struct input_settings *input = &s->settings->input;
	SCOPED(string_vec_release) string_vec caveats = { 0 };

	if (has_two_inputs(s->settings)) {
		input->paths[0] = s->settings->paths[side];
		input->path_count = 1;
	}
	s->reading = &s->inputs[side];

	struct error *err = input_read(s->reading, input, view, &s->sink);

	if (err && err->kind == ERROR_USAGE && has_two_inputs(s->settings))
		return error_wrap(err, "'%s'", input->paths[0]);
	if (err)
		return err;
	caveats_of_profile(&caveats, &s->reading->profile);
	sides_add_caveats(s, s->settings->paths[side], &caveats);
	return NULL;
}

/*
 * Without `exactly`, counters match despite modifiers such as :u, which perf puts in their names.
 */
static bool is_alike(const struct profile_event *a, const struct profile_event *b, bool exactly)
{
	size_t length = strcspn(a->name, ":");

	if (strcmp(a->unit_name, b->unit_name) != 0)
		return false;
	if (exactly)
		return !strcmp(a->name, b->name);
	return a->kind == PROFILE_COUNTER && b->kind == PROFILE_COUNTER &&
	       length == strcspn(b->name, ":") && !strncmp(a->name, b->name, length);
}

static bool is_unpaired(const struct sides *s, enum side side, uint32_t event)
{
	const struct input *input = s->of[side].input;

	vec_for(pair, &s->events)
		if (pair->of[side] == event)
			return false;
	return selection_rules_want_event(input->selection.rules,
					  &input->profile.events.items[event]);
}

static void pair_events(struct sides *s, bool exactly)
{
	const struct profile *old = &s->of[SIDE_OLD].input->profile,
			     *new = &s->of[SIDE_NEW].input->profile;

	for (uint32_t i = 0; i < old->events.count; i++) {
		for (uint32_t j = 0; j < new->events.count; j++) {
			const struct profile_event *a = &old->events.items[i],
						   *b = &new->events.items[j];

			if (!is_alike(a, b, exactly) || !is_unpaired(s, SIDE_OLD, i) ||
			    !is_unpaired(s, SIDE_NEW, j))
				continue;
			vec_push(&s->events, (struct event_pair){ { i, j } });
			if (a->user_only != b->user_only)
				vec_push(
					&s->caveats,
					xasprintf(
						"only one side includes kernel samples of %s; record both in the same way",
						a->name));
		}
	}
}

static struct error *check_side(struct sides *s, enum side side)
{
	const struct side_samples *samples = &s->of[side];
	const struct profile *profile = &samples->input->profile;

	if (s->are_by_duration && !profile_find_event(profile, PROFILE_SPAN))
		return error_new(
			ERROR_FAILED,
			"a duration is that of a span, and the recording has none; record with --span");
	if (!samples->squares.count && !(s->are_by_duration && samples->calls))
		return error_new(
			ERROR_FAILED,
			"the %s side (%s) has no samples to compare; 'prof report' shows what there is",
			side_name(side), samples->title);
	if (!s->events.count)
		return error_new(
			ERROR_FAILED,
			"the recordings have no event in common: their first events are %s and %s; record both with the same -e",
			profile->events.items->name,
			s->of[!side].input->profile.events.items->name);
	for (uint32_t event = 0; event < profile->events.count; event++)
		if (is_unpaired(s, side, event))
			vec_push(&s->caveats,
				 xasprintf("only the %s side has %s, so it is left out",
					   side_name(side), profile->events.items[event].name));
	return NULL;
}

struct error *sides_read(struct sides *s, struct sides_settings *settings,
			 struct view_settings *view)
{
	s->settings = settings;
	s->sink.take = sides_take;
	s->keeps_durations = key_list_has(&view->keys, KEY_DURATION);
	s->are_by_duration = sides_are_by_duration(settings);
	view->rules.also_passes = 1U << PROFILE_SPAN;
	view->rules.needs_durations |= s->are_by_duration;
	if (s->are_by_duration)
		view->rules.durations = DURATIONS_EXACT;
	s->are_recordings = are_recordings(settings);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		s->of[side].input = sides_input(s, settings, side);
		s->of[side].title = title_of(settings, side);
		aggregate_init(&s->of[side].aggregate, view_needs_cpu(view));
	}
	if (s->are_recordings)
		TRY(rewrite_list_add(&view->rules.rewrites, strip_clone_suffixes));
	TRY(read_input(s, SIDE_OLD, view));
	if (has_two_inputs(settings))
		TRY(read_input(s, SIDE_NEW, view));
	else if (s->are_recordings)
		for (enum side side = 0; side < SIDE_COUNT; side++)
			find_runs(s, side);
	if (s->are_recordings)
		builds_match(&s->of[SIDE_OLD].input->symbolizer, &s->of[SIDE_NEW].input->symbolizer,
			     &s->caveats);
	pair_events(s, true);
	pair_events(s, false);
	return check_side(s, SIDE_OLD) ?: check_side(s, SIDE_NEW);
}

void sides_release(struct sides *s)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		free(s->of[side].title);
		aggregate_release(&s->of[side].aggregate);
		vec_release(&s->of[side].squares);
		vec_release(&s->of[side].runs);
		input_release(&s->inputs[side]);
	}
	vec_release(&s->events);
	string_vec_release(&s->caveats);
}

void sides_add_caveats(struct sides *s, const char *title, const string_vec *caveats)
{
	vec_for(caveat, caveats) {
		SCOPED(drop_memory)
		char *text = xasprintf("%s%s%s", title ?: "", title ? ": " : "", *caveat);

		if (!string_vec_contains(&s->caveats, text))
			vec_push(&s->caveats, MOVE(text));
	}
}
