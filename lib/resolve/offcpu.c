#include "lib/resolve/offcpu.h"

#include "lib/base/units.h"

#define SWEEP_EVERY_NS (500 * NS_PER_MS)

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

static struct error *emit_until(struct off_cpu *o, struct absence *absence, uint64_t until_ns)
{
	if (!absence || !absence->has_begun || until_ns <= absence->since_ns)
		return NULL;
	TRY(o->emit(o, absence, until_ns));
	absence->since_ns = until_ns;
	return NULL;
}

static struct error *apply_switch(struct off_cpu *o, const struct record *record)
{
	struct absence *absence = map_get_pointer(&o->absences, record->tid);

	if (!record->context_switch.is_out) {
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
	/* Thread 0 is a CPU's idle time, and -1 a thread that has been reaped. */
	if (record->kind == RECORD_SWITCH && (int32_t)record->tid > 0)
		return apply_switch(o, record);
	if (record->kind == RECORD_EXIT)
		off_cpu_cancel(o, record->tid);
	/* Any thread may have come back unseen. Better to leave time out than to make it up. */
	if (record->kind == RECORD_GAP) {
		TRY(off_cpu_sweep(o, record->time_ns, true));
		off_cpu_release(o);
	}
	return NULL;
}

struct error *off_cpu_sweep(struct off_cpu *o, uint64_t now_ns, bool at_end)
{
	if (!at_end && now_ns < o->swept_ns + SWEEP_EVERY_NS)
		return NULL;
	o->swept_ns = now_ns;
	map_for(slot, &o->absences) {
		struct absence *absence = slot->pointer;

		if (at_end || now_ns >= absence->since_ns + SWEEP_EVERY_NS)
			TRY(emit_until(o, absence, now_ns));
	}
	return NULL;
}
