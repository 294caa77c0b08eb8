#include "lib/query/view.h"

#include "lib/query/hints.h"

static void want_field(struct view_settings *view, const struct key *key)
{
	if (key->kind == KEY_LABEL && !string_vec_contains(&view->rules.fields, key_label(key)))
		vec_push(&view->rules.fields, xstrdup(key_label(key)));
}

void view_choose_fields(struct view_settings *view)
{
	vec_for(key, &view->keys)
		want_field(view, key);
	vec_for(condition, &view->rules.conditions)
		want_field(view, &condition->key);
	view->rules.needs_durations |= key_list_has(&view->keys, KEY_DURATION) ||
				       condition_list_has(&view->rules.conditions, KEY_DURATION);
	if (key_list_has(&view->keys, KEY_DURATION))
		view->rules.durations = MAX(view->rules.durations, DURATIONS_IN_BINS);
	view->rules.groups_by_time = key_list_has(&view->keys, KEY_TIME);
	/* In the browser, the user can name any of them later. */
	view->rules.wants_all_fields |= view->rules.keeps_all_frames;
}

unsigned int view_trees(const struct view_settings *view)
{
	if (view->trees || !view->any_tree)
		return view->trees;
	return view->by_total ? TREES_CALLEES : TREES_CALLERS;
}

bool view_needs_cpu(const struct view_settings *view)
{
	return key_list_has(&view->keys, KEY_CPU);
}

struct profile_event view_event(const struct view_settings *view, const struct profile *profile,
				uint32_t number)
{
	struct profile_event event = profile->events.items[number];
	const struct profile_event *clock = profile_clock_event(profile);

	if (view->rules.wall_clock && clock)
		event.lost += clock->lost;
	return event;
}

void view_note_hints(const struct view_settings *view, const struct selection *selection)
{
	SCOPED(string_vec_release) string_vec hints = { 0 };

	hints_of_selection(&hints, selection, &view->keys);
	vec_for(hint, &hints)
		profile_add_note(selection->profile, *hint);
}

void view_settings_release(struct view_settings *view)
{
	selection_rules_release(&view->rules);
	key_list_release(&view->keys);
	free(view->tree_function);
}
