#include "lib/query/locks/blame.h"

#include "lib/base/units.h"
#include "lib/profile/fieldset.h"

/* Long waits are recorded in parts, so no sample of a wait reaches further back than this. */
#define HORIZON_NS (2 * NS_PER_S)
/* A waiter that timed out has gone on waiting if the lock has a waiter again this soon. */
#define RETRY_NS (NS_PER_MS / 2)

enum {
	/*
	 * In a queue of n waiters each spans n holders. Beyond this many, holders are sampled at
	 * equal steps through the wait, so that the work does not grow with the square of n.
	 */
	MAX_HOLDERS_PER_WAIT = 64,
	MAX_OPEN_WAITS = 1 << 18,
	MAX_ACTIVITIES = 1 << 15,
};

/* A task of 0 means that the holder is not known. */
struct release {
	uint64_t time_ns;
	uint64_t task;
	struct sample_context context;
};

struct wait {
	uint64_t from_ns, to_ns;
	uint64_t task;
	struct sample_context context;
	uint32_t arguments;
	double scale; /* its period over its length */
};

typedef VEC(struct wait) wait_list; /* ordered by their end */

struct lock {
	VEC(struct release) releases;
	wait_list open_waits; /* for the next release */
	/*
	 * Those that ended too long before `late_release` to be charged to it. A wait that was
	 * still going on then may yet show that the lock had waiters in between.
	 */
	wait_list earlier_waits;
	struct release late_release;
};

struct activity {
	uint64_t time_ns, period;
	uint64_t length_ns; /* less than the period if it stands for several waits */
	struct sample_context context;
	bool is_on_cpu;
};

struct task {
	VEC(struct activity) activities;
	struct release waker; /* of its last wait for a lock */
	uint64_t runnable_ns; /* where a wait in the run queue must start to follow from `waker` */
};

static void lock_free(struct lock *lock)
{
	vec_release(&lock->releases);
	vec_release(&lock->open_waits);
	vec_release(&lock->earlier_waits);
	free(lock);
}

static void task_free(struct task *task)
{
	vec_release(&task->activities);
	free(task);
}

void lock_blame_reset(struct lock_blame *b)
{
	map_for(slot, &b->locks)
		lock_free(slot->pointer);
	map_for(slot, &b->tasks)
		task_free(slot->pointer);
	map_release(&b->locks);
	map_release(&b->tasks);
	map_release(&b->joined_labels);
	map_release(&b->holder_labels);
	vec_release(&b->fields);
	b->swept_ns = 0;
}

static void *entry_of(struct map *map, uint64_t key, size_t size)
{
	void *entry = map_get_pointer(map, key);

	if (!entry)
		map_put_pointer(map, key, entry = xcalloc(1, size));
	return entry;
}

/* The holder's labels and thread name, each with HOLDER_PREFIX. */
static uint32_t holder_labels(struct lock_blame *b, const struct sample_context *holder)
{
	struct tables *tables = &b->profile->tables;
	uint32_t comm = tables_thread(tables, holder->thread)->comm;
	uint64_t key = pair_key(holder->labels, comm);

	if (map_get(&b->holder_labels, key))
		return map_get(&b->holder_labels, key);

	SCOPED(string_vec_release) string_vec keys = { 0 };

	b->fields.count = 0;
	vec_push(&b->fields, text_field("comm", tables_text(tables, comm)));
	fieldset_list(tables, holder->labels, &b->fields);
	vec_for(field, &b->fields) {
		vec_push(&keys, xasprintf(HOLDER_PREFIX "%s", (const char *)field->key.data));
		field->key = bytes_of(vec_last(&keys));
	}
	map_put(&b->holder_labels, key, fieldset_add_arguments(tables, &b->fields));
	return map_get(&b->holder_labels, key);
}

static struct error *emit(struct lock_blame *b, enum profile_event_kind kind,
			  const struct wait *wait, const struct sample_context *holder, uint64_t ns,
			  uint64_t end_ns)
{
	struct tables *tables = &b->profile->tables;
	const struct profile_event *event = profile_find_event(b->profile, kind);
	struct sample sample = { .time_ns = end_ns,
				 .period =
					 (uint64_t)MIN((double)ns * wait->scale, (double)INT64_MAX),
				 .context = wait->context,
				 .arguments = wait->arguments };
	uint32_t prefixed = holder_labels(b, holder);
	uint64_t key = pair_key(wait->context.labels, prefixed);

	if (!ns || !event)
		return NULL;
	if (!map_get(&b->joined_labels, key)) {
		struct sample_context joined = { 0 };

		b->fields.count = 0;
		fieldset_list(tables, wait->context.labels, &b->fields);
		fieldset_list(tables, prefixed, &b->fields);
		fieldset_add_labels(tables, &b->fields, &joined);
		map_put(&b->joined_labels, key, joined.labels);
	}
	sample.context.event = event - b->profile->events.items;
	sample.context.labels = map_get(&b->joined_labels, key);
	sample.context.stack = holder->stack;
	sample.context.stack_end = holder->stack_end;
	return b->next->take(b->next, &sample);
}

/* Charges `ns` of a wait to a holder that had the lock from `from_ns` to `to_ns`. */
static struct error *charge(struct lock_blame *b, const struct wait *wait,
			    const struct release *holder, uint64_t from_ns, uint64_t to_ns,
			    uint64_t ns)
{
	const struct task *task = map_get_pointer(&b->tasks, holder->task);

	if (!holder->task)
		return NULL;
	TRY(emit(b, PROFILE_LOCK_HOLDER, wait, &holder->context, ns, wait->from_ns + ns));
	if (!task || to_ns <= from_ns)
		return NULL;

	const struct activity *all = task->activities.items;
	double scale = (double)ns / (double)(to_ns - from_ns);

	for (size_t i = sorted_rank(all, task->activities.count, sizeof(*all), from_ns);
	     i < task->activities.count; i++) {
		uint64_t end_ns = all[i].time_ns, start_ns = end_ns - MIN(all[i].length_ns, end_ns);

		if ((all[i].is_on_cpu ? end_ns : start_ns + 1) > to_ns)
			break;

		/* A tick of the clock stands for its whole period, wherever that began. */
		uint64_t overlap_ns = all[i].is_on_cpu
					      ? all[i].period
					      : MIN(end_ns, to_ns) - MAX(start_ns, from_ns);
		double weight = scale * (double)all[i].period / (double)MAX(all[i].length_ns, 1);

		TRY(emit(b, PROFILE_LOCK_HELD, wait, &all[i].context,
			 (uint64_t)MIN((double)overlap_ns * weight, (double)INT64_MAX),
			 MIN(end_ns, to_ns)));
	}
	return NULL;
}

/* Charges a wait to the releases that it spans, and moves its start past them. */
static struct error *split_wait(struct lock_blame *b, const struct lock *lock, struct wait *wait)
{
	const struct release *all = lock->releases.items;
	size_t count = lock->releases.count;
	size_t end = sorted_rank(all, count, sizeof(*all), wait->to_ns);
	size_t i = sorted_rank(all, count, sizeof(*all), wait->from_ns);
	uint64_t step_ns = end > i + MAX_HOLDERS_PER_WAIT
				   ? (wait->to_ns - wait->from_ns) / MAX_HOLDERS_PER_WAIT
				   : 0;

	for (; i < end; i = sorted_rank(all, count, sizeof(*all), wait->from_ns)) {
		uint64_t until_ns = MIN(MAX(all[i].time_ns, wait->from_ns + step_ns), wait->to_ns);

		if (until_ns <= wait->from_ns)
			break;
		TRY(charge(b, wait, &all[i], wait->from_ns, all[i].time_ns,
			   until_ns - wait->from_ns));
		wait->from_ns = until_ns;
	}
	return NULL;
}

/*
 * The lock has had a waiter from `since_ns` until the release. An earlier wait belongs to this
 * holder only if the lock has had waiters ever since, or else others may have come and gone unseen.
 * Those that are still in doubt stay in the list.
 */
static struct error *charge_unbroken(struct lock_blame *b, wait_list *waits,
				     const struct release *release, uint64_t since_ns)
{
	while (waits->count && vec_last(waits).to_ns + RETRY_NS >= since_ns) {
		const struct wait *wait = &waits->items[--waits->count];

		/* The holder took the lock only after its own wait. */
		if (wait->task == release->task) {
			waits->count = 0;
			break;
		}
		since_ns = MIN(since_ns, wait->from_ns);
		TRY(charge(b, wait, release, wait->from_ns, wait->to_ns,
			   wait->to_ns - wait->from_ns));
	}
	return NULL;
}

/* `since_ns` is when the woken task began to wait. */
static struct error *release_lock(struct lock_blame *b, struct lock *lock,
				  const struct release *release, uint64_t since_ns)
{
	/* A deferred sample comes a little late. */
	if (!lock->releases.count || vec_last(&lock->releases).time_ns <= release->time_ns)
		vec_push(&lock->releases, *release);
	TRY(charge_unbroken(b, &lock->open_waits, release, since_ns));
	if (lock->open_waits.count) {
		vec_release(&lock->earlier_waits);
		lock->earlier_waits = lock->open_waits;
		lock->open_waits = (wait_list){ 0 };
		lock->late_release = *release;
	}
	return NULL;
}

static struct error *take_wait(struct lock_blame *b, struct lock *lock, const struct sample *sample)
{
	const struct tables *tables = &b->profile->tables;
	const struct value *waker = tables_find_value(tables, sample->arguments, WAKER_ARGUMENT);
	struct task *task = entry_of(&b->tasks, sample_task(tables, sample), sizeof(*task));
	uint64_t length_ns = wait_length_ns(tables, sample), start_ns = sample->time_ns - length_ns;
	struct wait wait = { start_ns,
			     sample->time_ns,
			     sample_task(tables, sample),
			     sample->context,
			     sample->arguments,
			     (double)sample->period / (double)MAX(length_ns, 1) };

	/* The delay in the run queue is a cost of having had to wait at all. */
	if (task->runnable_ns == start_ns && !waker) {
		task->runnable_ns = sample->time_ns;
		return charge(b, &wait, &task->waker, 0, 0, length_ns);
	}
	if (start_ns < lock->late_release.time_ns)
		TRY(charge_unbroken(b, &lock->earlier_waits, &lock->late_release, start_ns));
	TRY(split_wait(b, lock, &wait));
	if (wait.from_ns < wait.to_ns && lock->open_waits.count < MAX_OPEN_WAITS)
		vec_push(&lock->open_waits, wait);
	if (!value_is_text(tables, waker, WAKER_OUTSIDE) &&
	    !value_is_text(tables, waker, WAKER_UNKNOWN))
		return NULL;
	task->waker = (struct release){ .time_ns = sample->time_ns };
	task->runnable_ns = sample->time_ns;
	return release_lock(b, lock, &task->waker, start_ns);
}

static struct error *take_wakeup(struct lock_blame *b, struct lock *lock,
				 const struct sample *sample)
{
	const struct tables *tables = &b->profile->tables;
	const struct value *woken = tables_find_value(tables, sample->arguments, WOKEN_ARGUMENT);
	struct release release = { sample->time_ns, sample_task(tables, sample), sample->context };

	if (woken) {
		struct task *task = entry_of(
			&b->tasks,
			task_key(tables_thread(tables, sample->context.thread)->pid, woken->bits),
			sizeof(*task));

		task->waker = release;
		task->runnable_ns = sample->time_ns;
	}
	return release_lock(b, lock, &release, sample->time_ns - wait_length_ns(tables, sample));
}

#define DROP_FIRST(v, n)                                           \
	do {                                                       \
		size_t dropped_ = (n);                             \
		(v)->count -= dropped_;                            \
		if (dropped_)                                      \
			memmove((v)->items, (v)->items + dropped_, \
				(v)->count * sizeof(*(v)->items)); \
	} while (0)

#define DROP_UNTIL(v, time_ns) \
	DROP_FIRST(v, sorted_rank((v)->items, (v)->count, sizeof(*(v)->items), time_ns))

static void remember_activity(struct lock_blame *b, const struct sample *sample, bool is_on_cpu)
{
	struct task *task =
		entry_of(&b->tasks, sample_task(&b->profile->tables, sample), sizeof(*task));

	if (task->activities.count == MAX_ACTIVITIES)
		DROP_FIRST(&task->activities, MAX_ACTIVITIES / 2);

	/* A deferred sample comes a little late. */
	size_t at = sorted_rank(task->activities.items, task->activities.count,
				sizeof(struct activity), sample->time_ns);

	vec_add(&task->activities);
	memmove(task->activities.items + at + 1, task->activities.items + at,
		(task->activities.count - 1 - at) * sizeof(struct activity));
	task->activities.items[at] =
		(struct activity){ sample->time_ns, sample->period,
				   is_on_cpu ? sample->period
					     : wait_length_ns(&b->profile->tables, sample),
				   sample->context, is_on_cpu };
}

/* Drops what no later sample can need, so that memory does not grow with the recording. */
static void sweep(struct lock_blame *b, uint64_t now_ns)
{
	uint64_t horizon_ns = now_ns - MIN(now_ns, HORIZON_NS), needed_ns = horizon_ns;
	struct map locks = { 0 }, tasks = { 0 };

	map_for(slot, &b->locks) {
		struct lock *lock = slot->pointer;

		DROP_UNTIL(&lock->releases, horizon_ns);
		if (lock->open_waits.count && vec_last(&lock->open_waits).to_ns >= horizon_ns)
			needed_ns = MIN(needed_ns, lock->open_waits.items[0].from_ns);
		else
			lock->open_waits.count = 0;
		if (lock->earlier_waits.count && lock->late_release.time_ns >= horizon_ns)
			needed_ns = MIN(needed_ns, lock->earlier_waits.items[0].from_ns);
		else
			vec_release(&lock->earlier_waits);
		if (lock->releases.count || lock->open_waits.count)
			map_put_pointer(&locks, slot->key, lock);
		else
			lock_free(lock);
	}
	map_for(slot, &b->tasks) {
		struct task *task = slot->pointer;

		DROP_UNTIL(&task->activities, needed_ns);
		if (task->activities.count || task->runnable_ns >= horizon_ns)
			map_put_pointer(&tasks, slot->key, task);
		else
			task_free(task);
	}
	map_release(&b->locks);
	map_release(&b->tasks);
	b->locks = locks;
	b->tasks = tasks;
	b->swept_ns = now_ns;
}

static void label_with_address(struct lock_blame *b, struct sample *sample, uint64_t address)
{
	b->fields.count = 0;
	vec_push(&b->fields, (struct field){ .key = bytes_of(LOCK_ADDRESS_LABEL),
					     .kind = VALUE_HEX,
					     .bits = address });
	fieldset_list(&b->profile->tables, sample->context.labels, &b->fields);
	fieldset_add_labels(&b->profile->tables, &b->fields, &sample->context);
}

struct error *lock_blame_take(struct lock_blame *b, struct sample *sample)
{
	const struct tables *tables = &b->profile->tables;
	const struct profile_event *event = &b->profile->events.items[sample->context.event];
	bool is_clock = event->kind == PROFILE_COUNTER && event->unit == UNIT_NS;

	if (b->generation != tables->generation)
		lock_blame_reset(b);
	b->generation = tables->generation;
	if (sample->time_ns > b->swept_ns + HORIZON_NS)
		sweep(b, sample->time_ns);
	if (b->wants_activity && (is_clock || event->kind == PROFILE_OFF_CPU))
		remember_activity(b, sample, is_clock);
	if (event->kind != PROFILE_OFF_CPU && event->kind != PROFILE_WAKEUP)
		return NULL;

	const struct value *own =
		tables_find_value(tables, sample->arguments, LOCK_ADDRESS_ARGUMENT);
	const struct value *address =
		own ?: tables_find_value(tables, sample->arguments, SHARED_LOCK_ADDRESS_ARGUMENT);

	if (!address)
		return NULL;

	uint32_t pid = own ? tables_thread(tables, sample->context.thread)->pid : 0;
	struct lock *lock = entry_of(&b->locks, hash_u64(pid) ^ address->bits, sizeof(*lock));

	if (event->kind == PROFILE_WAKEUP)
		return take_wakeup(b, lock, sample);
	label_with_address(b, sample, address->bits);
	return take_wait(b, lock, sample);
}
