#include "lib/profile/profile.h"

enum {
	MAX_NOTES = 64
};

void profile_init(struct profile *profile)
{
	*profile = (struct profile){ .exit_status = NO_EXIT_STATUS };
	tables_init(&profile->tables);
}

void profile_release(struct profile *profile)
{
	vec_for(event, &profile->events) {
		free(event->name);
		free(event->unit_name);
		free(event->format);
	}
	vec_release(&profile->events);
	string_vec_release(&profile->notes);
	tables_release(&profile->tables);
	late_names_clear(&profile->late);
	free(profile->target);
	free(profile->overhead.advice);
	free(profile->host);
	free(profile->kernel);
}

bool profile_add_note(struct profile *profile, const char *note)
{
	if (profile->notes.count == MAX_NOTES || string_vec_contains(&profile->notes, note))
		return false;
	vec_push(&profile->notes, xstrdup(note));
	return true;
}

const char *labels_state_name(enum labels_state state)
{
	static const char *const names[] = {
		[LABELS_COMPLETE] = "complete", [LABELS_CUT] = "cut", [LABELS_UNREAD] = "unread"
	};

	return names[state];
}

struct profile_event *profile_add_event(struct profile *profile, struct profile_event event)
{
	event.unit = unit_from_name(event.unit_name);
	if (event.kind == PROFILE_OFF_CPU && profile->has_wall_clock) {
		free(event.name);
		event.name = xstrdup("wall-clock");
	}
	vec_push(&profile->events, event);
	return &vec_last(&profile->events);
}

void span_counts_add(struct span_counts *sum, const struct span_counts *more)
{
	sum->unclosed += more->unclosed;
	sum->unopened += more->unopened;
	sum->unfollowed += more->unfollowed;
	sum->probe_ns += more->probe_ns;
	sum->inside_ns += more->inside_ns;
}
