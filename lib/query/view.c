#include "lib/query/view.h"

#include "lib/query/hints.h"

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
}
