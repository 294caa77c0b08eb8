#include "lib/analysis/offcpu/intervals.h"

#include "lib/analysis/offcpu/sleeper.h"
#include "lib/arch/host.h"
#include "lib/base/units.h"

#define SWEEP_EVERY_NS (500 * NS_PER_MS)
#define COUNT_AFTER_NS (50 * NS_PER_MS)

static void absence_free(struct absence *absence)
{
	if (!absence)
		return;
	free(absence->departure);
	free(absence->labels);
	free((void *)absence->other_stacks.data);
	free(absence);
}

void off_cpu_release(struct off_cpu *o)
{
	map_for(slot, &o->absences)
		absence_free(slot->pointer);
	map_release(&o->absences);
	map_release(&o->threads);
}

static void off_cpu_cancel(struct off_cpu *o, uint32_t tid)
{
	absence_free(map_get_pointer(&o->absences, tid));
	map_remove(&o->absences, tid);
}

void off_cpu_note_running(struct off_cpu *o, uint32_t tid)
{
	const struct absence *absence = map_get_pointer(&o->absences, tid);

	if (absence && absence->has_begun)
		off_cpu_cancel(o, tid);
}

static struct absence *absence_new(struct off_cpu *o, uint32_t pid, uint32_t tid)
{
	struct absence *absence = xcalloc(1, sizeof(*absence));

	absence->pid = pid;
	absence->tid = tid;
	absence_free(map_get_pointer(&o->absences, tid));
	map_put_pointer(&o->absences, tid, absence);
	map_put(&o->threads, tid, pid);
	return absence;
}

struct absence *off_cpu_depart(struct off_cpu *o, const struct record *record)
{
	struct absence *absence = absence_new(o, record->pid, record->tid);

	absence->departure = record_copy(xmalloc(record_copy_size(record)), record);
	return absence;
}

struct absence *off_cpu_begin(struct off_cpu *o, uint32_t pid, uint32_t tid, uint64_t since_ns)
{
	struct absence *absence = map_get_pointer(&o->absences, tid);

	if (!absence || absence->has_begun)
		absence = absence_new(o, pid, tid);
	absence->has_begun = true;
	absence->since_ns = since_ns;
	return absence;
}

void off_cpu_adopt(struct off_cpu *o, uint32_t pid, uint32_t tid, uint64_t since_ns)
{
	SCOPED(sleeper_release) struct sleeper sleeper = { 0 };

	if (sleeper_read(&sleeper, pid, tid)) {
		o->sleeper_layout = sleeper.layout;
		sleeper.record.layout = &o->sleeper_layout;
		off_cpu_depart(o, &sleeper.record);
	}
	off_cpu_begin(o, pid, tid, since_ns);
}

static struct error *emit_until(struct off_cpu *o, struct absence *absence, uint64_t until_ns)
{
	if (!absence || !absence->has_begun || until_ns <= absence->since_ns)
		return NULL;
	TRY(o->emit(o, absence, until_ns));
	absence->since_ns = until_ns;
	return NULL;
}

static bool sleeps_where_it_left(const struct absence *absence)
{
	SCOPED(sleeper_release) struct sleeper now = { 0 };

	return absence->departure && sleeper_read(&now, absence->pid, absence->tid) &&
	       sample_register(&now.record, HOST_REG_SP) ==
		       sample_register(absence->departure, HOST_REG_SP) &&
	       sample_register(&now.record, HOST_REG_PC) ==
		       sample_register(absence->departure, HOST_REG_PC);
}

static void recheck_thread(struct off_cpu *o, uint32_t pid, uint32_t tid)
{
	struct absence *absence = map_get_pointer(&o->absences, tid);

	if (absence &&
	    (!absence->has_begun || (!absence->certain_ns && absence->since_ns >= o->gap_until_ns)))
		return;
	if (absence && absence->timeslices &&
	    absence->timeslices == sleeper_count_timeslices(pid, tid)) {
		absence->certain_ns = 0;
		return;
	}
	if (!absence || !sleeps_where_it_left(absence)) {
		off_cpu_cancel(o, tid);
		off_cpu_adopt(o, pid, tid, o->gap_until_ns);
		absence = map_get_pointer(&o->absences, tid);
	}
	absence->since_ns = o->gap_until_ns;
	absence->timeslices = absence->timeslices_read_ns = 0;
	absence->certain_ns = sleeper_is_blocked(pid, tid) ? clock_now_ns() : UINT64_MAX;
}

static void recheck_if_due(struct off_cpu *o, uint64_t now_ns)
{
	SCOPED(drop_vec) VEC(struct map_slot) threads = { 0 };

	if (!o->recheck_ns || now_ns < o->recheck_ns)
		return;
	o->recheck_ns = 0;
	o->rechecked_ns = now_ns;
	map_for(slot, &o->threads)
		vec_push(&threads, *slot);
	vec_for(thread, &threads)
		recheck_thread(o, thread->value, thread->key);
}

static struct error *apply_gap(struct off_cpu *o, const struct record *gap)
{
	map_for(slot, &o->absences) {
		struct absence *absence = slot->pointer;

		if (absence->certain_ns <= gap->time_ns)
			TRY(emit_until(o, absence, gap->time_ns));
		/* A count shows that the thread slept through the gap only if it is from before it.
		 */
		if (absence->certain_ns > gap->time_ns && !o->recheck_ns)
			absence->timeslices = 0;
		if (absence->timeslices_read_ns > gap->time_ns)
			absence->timeslices = 0;
		absence->certain_ns = absence->has_begun ? UINT64_MAX : 0;
	}
	o->gap_until_ns = MAX(o->gap_until_ns, gap->gap_until_ns);
	/* An overloaded recorder sees one gap after another, and must not be slowed further. */
	o->recheck_ns = MAX(o->gap_until_ns, o->rechecked_ns + SWEEP_EVERY_NS);
	return NULL;
}

static struct error *apply_switch(struct off_cpu *o, const struct record *record)
{
	struct absence *absence = map_get_pointer(&o->absences, record->tid);

	if (!record->context_switch.is_out) {
		/* It was off the CPU since the gap ended, but may have gone to sleep elsewhere. */
		if (absence && absence->certain_ns > record->time_ns) {
			off_cpu_cancel(o, record->tid);
			absence = off_cpu_begin(o, record->pid, record->tid, o->gap_until_ns);
		}
		TRY(emit_until(o, absence, record->time_ns));
		off_cpu_cancel(o, record->tid);
		return NULL;
	}
	/* Two events may both tell of one switch. */
	if (absence && absence->has_begun && absence->cpu == record->cpu &&
	    record->time_ns - absence->since_ns < NS_PER_MS / 20)
		return NULL;
	absence = off_cpu_begin(o, record->pid, record->tid, record->time_ns);
	absence->cpu = record->cpu;
	absence->was_preempted = record->context_switch.was_preempted;
	return NULL;
}

struct error *off_cpu_apply(struct off_cpu *o, const struct record *record)
{
	if (record->kind != RECORD_GAP)
		recheck_if_due(o, record->time_ns);
	/* Thread 0 is a CPU's idle time, and -1 a thread that has been reaped. */
	if (record->kind == RECORD_SWITCH && (int32_t)record->tid > 0)
		return apply_switch(o, record);
	if (record->kind == RECORD_EXIT) {
		off_cpu_cancel(o, record->tid);
		map_remove(&o->threads, record->tid);
	}
	return record->kind == RECORD_GAP ? apply_gap(o, record) : NULL;
}

static void count_timeslices(struct off_cpu *o, uint64_t now_ns)
{
	if (now_ns < o->counted_ns + COUNT_AFTER_NS)
		return;
	o->counted_ns = now_ns;
	map_for(slot, &o->absences) {
		struct absence *absence = slot->pointer;

		if (!absence->has_begun || absence->timeslices_read_ns ||
		    absence->certain_ns > now_ns || now_ns < absence->since_ns + COUNT_AFTER_NS)
			continue;
		absence->timeslices = sleeper_count_timeslices(absence->pid, absence->tid);
		absence->timeslices_read_ns = clock_now_ns();
	}
}

struct error *off_cpu_sweep(struct off_cpu *o, uint64_t now_ns, bool at_end)
{
	recheck_if_due(o, at_end ? UINT64_MAX : now_ns);
	count_timeslices(o, now_ns);
	if (!at_end && now_ns < o->swept_ns + SWEEP_EVERY_NS)
		return NULL;
	o->swept_ns = now_ns;
	map_for(slot, &o->absences) {
		struct absence *absence = slot->pointer;

		if (at_end ? absence->certain_ns != UINT64_MAX
			   : absence->certain_ns <= now_ns &&
				     now_ns >= absence->since_ns + SWEEP_EVERY_NS)
			TRY(emit_until(o, absence, now_ns));
	}
	return NULL;
}
