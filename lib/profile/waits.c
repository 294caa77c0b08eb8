#include "lib/profile/waits.h"

#include "lib/base/map.h"

const char *wait_kind_name(enum wait_kind kind)
{
	static const char *const names[] = {
		[WAIT_LOCK] = "lock",		[WAIT_CONDITION] = "condition",
		[WAIT_SLEEP] = "sleep",		[WAIT_DISK] = "disk",
		[WAIT_NETWORK] = "network",	[WAIT_PIPE] = "pipe",
		[WAIT_POLL] = "poll",		[WAIT_PAGE_FAULT] = "page fault",
		[WAIT_RUN_QUEUE] = "run queue", [WAIT_CHILD] = "child",
		[WAIT_STOPPED] = "stopped",	[WAIT_OTHER] = "other",
	};

	return names[kind];
}

const struct value *tables_find_value(const struct tables *tables, uint32_t set, const char *key)
{
	struct values values = tables_set(tables, set);

	for (size_t i = 0; i < values.count; i++)
		if (!strcmp(tables_text(tables, values.items[i].key), key))
			return &values.items[i];
	return NULL;
}

bool value_is_text(const struct tables *tables, const struct value *value, const char *text)
{
	return value && value->kind == VALUE_TEXT &&
	       !strcmp(tables_text(tables, value->bits), text);
}

uint64_t wait_length_ns(const struct tables *tables, const struct sample *sample)
{
	const struct value *length = tables_find_value(tables, sample->arguments, LENGTH_ARGUMENT);

	return MIN(length && length->bits ? length->bits : UINT64_MAX,
		   MIN(sample->period, sample->time_ns));
}

uint64_t wait_count(const struct tables *tables, const struct sample *sample)
{
	uint64_t length_ns = wait_length_ns(tables, sample);

	/* The time rounds it up or down at random, so that sums have no bias. */
	return length_ns ? MAX((sample->period + hash_u64(sample->time_ns) % length_ns) / length_ns,
			       1)
			 : 1;
}

uint64_t sample_task(const struct tables *tables, const struct sample *sample)
{
	const struct thread_name *thread = tables_thread(tables, sample->context.thread);
	const struct value *goroutine =
		tables_find_value(tables, sample->arguments, GOROUTINE_ARGUMENT);

	return task_key(thread->pid,
			goroutine && goroutine->kind == VALUE_HEX ? goroutine->bits : thread->tid);
}

struct profile_event *profile_find_event(const struct profile *profile,
					 enum profile_event_kind kind)
{
	vec_for(event, &profile->events)
		if (event->kind == kind)
			return event;
	return NULL;
}
