#include "cmd/top/monitor.h"

#include "cmd/message.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

#include <malloc.h>

#define FIRST_INTERVAL_NS (250 * NS_PER_MS)
/*
 * While samples arrive at least this often, an interval ends at its last sample's timestamp instead
 * of the current time. Samples arrive with a delay, which would otherwise lower the rates.
 */
#define STEADY_NS (100 * NS_PER_MS)

enum {
	/* Reading a larger .debug_info section (as stored) could delay an update for seconds. */
	LARGE_DEBUG_INFO = 8 << 20
};

static size_t debug_info_size(struct object *object)
{
	const struct elf_file *file = object_debug_file(object) ?: object->file;

	return elf_file_section_bytes(file, ".debug_info").size +
	       elf_file_section_bytes(file, ".zdebug_info").size;
}

static bool may_read_debug_info(struct symbolizer *symbolizer, struct object *object)
{
	struct monitor *m = CONTAINER_OF(symbolizer, struct monitor, symbolizer);
	enum source_choice *choice = vec_at(&m->source_choices, object->id);

	if (*choice == SOURCE_UNDECIDED)
		*choice = !m->reads_all_source && object_is_readable(object) &&
					  debug_info_size(object) > LARGE_DEBUG_INFO
				  ? SOURCE_DEFERRED
				  : SOURCE_READ;
	return *choice == SOURCE_READ;
}

static void forget_names(struct monitor *m)
{
	symbolizer_forget(&m->symbolizer);
	condition_list_forget(&m->settings->view.rules.conditions);
}

void monitor_read_source(struct monitor *m, const char *function)
{
	const struct tables *tables = &m->session.profile.tables;
	uint32_t name = interner_find(&tables->strings, bytes_of(function));
	bool has_changed = false;

	vec_for(location, &m->symbolizer.locations) {
		const struct object *object =
			location->function != name
				? NULL
				: symbolizer_object(
					  &m->symbolizer,
					  tables_frame_function(tables, location->frame)->module);

		if (object && *vec_at(&m->source_choices, object->id) == SOURCE_DEFERRED) {
			m->source_choices.items[object->id] = SOURCE_READ;
			has_changed = true;
		}
	}
	if (has_changed)
		forget_names(m);
}

void monitor_read_all_source(struct monitor *m)
{
	if (m->reads_all_source)
		return;
	m->reads_all_source = true;
	vec_release(&m->source_choices);
	forget_names(m);
}

void monitor_caveats(const struct monitor *m, string_vec *out)
{
	for (size_t id = 1; id < m->source_choices.count; id++)
		if (m->source_choices.items[id] == SOURCE_DEFERRED)
			vec_push(
				out,
				xasprintf(
					"the debug info of %s is large, so its lines and inlined functions are left unread; press a on one of its functions, or group by srcline",
					path_base(m->session.objects.objects.items[id - 1]
							  ->identity.path)));
}

static struct error *check_event_choice(const struct monitor *m)
{
	const struct selection_rules *rules = &m->settings->view.rules;

	vec_for(event, &m->session.profile.events)
		if (selection_rules_want_event(rules, event))
			return NULL;
	if (rules->wall_clock)
		return error_new(ERROR_USAGE,
				 "--wall-clock adds up time on and off the CPU; add --off-cpu");
	return error_new(ERROR_USAGE,
			 "'%s' is not among the events that are sampled; add it with -e",
			 rules->event);
}

static bool asks_for_lines(const struct view_settings *view)
{
	vec_for(condition, &view->rules.conditions)
		if (key_is_of_source(&condition->key))
			return true;
	return key_list_has_source_key(&view->keys);
}

struct error *monitor_open(struct monitor *m, struct top_settings *settings,
			   struct launch_options streams, struct notifier notifier)
{
	struct view_settings *view = &settings->view;

	m->settings = settings;
	m->reads_all_source = asks_for_lines(view);
	settings->live.wall_clock = view->rules.wall_clock;
	view_choose_fields(view);
	if (view->rules.needs_durations)
		return error_new(
			ERROR_USAGE,
			"a sample's duration is not known until its span has ended; use 'prof record', and then 'prof report'");
	TRY(live_settings_check(&settings->live));
	TRY(session_open(&m->session, &settings->live, streams, notifier, message_notifier));
	symbolizer_init(&m->symbolizer, &m->session.profile.tables, &m->session.objects);
	m->symbolizer.rewriter = name_rewriter_of(&view->rules.rewrites);
	m->symbolizer.no_inlines = view->no_inlines;
	m->symbolizer.may_read_debug_info = may_read_debug_info;
	selection_init(&m->selection, &view->rules, &m->session.profile, &m->symbolizer,
		       &m->history.sink);
	return check_event_choice(m);
}

static void schedule(struct monitor *m, uint64_t now_ns)
{
	uint64_t interval_ns = m->settings->delay_ns, age_ns = now_ns - m->session.profile.start_ns;

	if (m->starts_quickly)
		interval_ns = MIN(interval_ns, MAX(age_ns, FIRST_INTERVAL_NS));
	m->due_ns = now_ns + interval_ns;
}

struct error *monitor_start(struct monitor *m)
{
	history_init(&m->history, &m->session.profile.tables, m->settings->window_ns,
		     clock_now_ns());
	m->history.heap = &m->selection.heap;
	TRY(session_start(&m->session, &m->selection.sink));
	m->cpu_ns = clock_cpu_ns();
	m->cpu_read_ns = clock_now_ns();
	schedule(m, m->cpu_read_ns);
	return NULL;
}

/* The live heap is a state, so each interval has all of it. */
static void renew_live_heap(struct monitor *m)
{
	const struct profile *profile = &m->session.profile;
	const struct profile_event *live = profile_find_event(profile, PROFILE_HEAP_LIVE);

	if (!live)
		return;
	history_drop_event(&m->history, live - profile->events.items);
	*vec_at(&m->selection.events, live - profile->events.items) = (struct event_tally){ 0 };
	error_free(selection_finish(&m->selection));
}

static void advance(struct monitor *m, uint64_t now_ns)
{
	uint64_t cpu_ns = clock_cpu_ns();

	session_update_profile(&m->session);
	renew_live_heap(m);
	if (m->session.profile.finished)
		history_advance(&m->history, m->session.profile.end_ns);
	else
		history_advance(&m->history, now_ns - m->delivery_ns < STEADY_NS
						     ? m->history.newest_ns
						     : now_ns);
	m->own_cpu_percent = percent_of(cpu_ns - m->cpu_ns, now_ns - m->cpu_read_ns);
	m->cpu_ns = cpu_ns;
	m->cpu_read_ns = now_ns;
	if (history_compact(&m->history))
		forget_names(m);
	/* Each interval frees large arrays, whose pages glibc would otherwise keep. */
	malloc_trim(0);
	schedule(m, now_ns);
}

struct error *monitor_poll(struct monitor *m, int other_fd, bool *has_advanced)
{
	uint64_t now_ns = clock_now_ns(), newest_ns = m->history.newest_ns;

	TRY(session_poll(&m->session, other_fd,
			 (int)((m->due_ns - MIN(now_ns, m->due_ns)) / NS_PER_MS + 1)));
	now_ns = clock_now_ns();
	if (m->history.newest_ns != newest_ns)
		m->delivery_ns = now_ns;
	m->has_ended = session_is_finished(&m->session);
	*has_advanced = m->has_ended || (now_ns >= m->due_ns && !m->session.stopping);
	if (*has_advanced)
		advance(m, now_ns);
	return NULL;
}

void monitor_release(struct monitor *m)
{
	history_release(&m->history);
	vec_release(&m->printed);
	selection_release(&m->selection);
	symbolizer_release(&m->symbolizer);
	vec_release(&m->source_choices);
	session_release(&m->session);
}
