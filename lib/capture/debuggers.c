#include "lib/capture/debuggers.h"

#include "lib/base/units.h"
#include "lib/process/procfs.h"

enum {
	/* However many processes there are, checking them takes at most 1% of the time. */
	PAUSE_FACTOR = 100
};

void debuggers_release(struct debuggers *d)
{
	map_release(&d->probed);
}

static void check_process(struct debuggers *d, uint32_t pid)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	uint32_t tracer = d->has_warned ? 0 : procfs_status_number(pid, pid, "TracerPid");

	if (!tracer || tracer == (uint32_t)getpid() || !procfs_read(tracer, tracer, "comm", &text))
		return;

	text.size--; /* drop the newline */
	d->has_warned = true;
	notify(&d->notifier,
	       "process %u is probed by prof and traced by %s (%u); a debugger's breakpoint on a probed instruction kills the process after prof has ended, so delete such breakpoints before then",
	       pid, buffer_text(&text), tracer);
}

void debuggers_watch(struct debuggers *d, uint32_t pid)
{
	if (map_get(&d->probed, pid))
		return;
	map_put(&d->probed, pid, 1);
	check_process(d, pid);
}

void debuggers_note(struct debuggers *d, const struct record *record)
{
	if (record->kind == RECORD_EXIT && record->tid == record->pid)
		map_remove(&d->probed, record->pid);
	if (record->kind == RECORD_SAMPLE && record->layout->role == ROLE_SAMPLE &&
	    d->events->events.items[record->layout->event]
		    .kernel_events.items[record->layout->kernel_event]
		    .probe)
		debuggers_watch(d, record->pid);
}

void debuggers_check(struct debuggers *d)
{
	uint64_t start_ns = clock_now_ns(), own_cpu_ns = clock_thread_cpu_ns();

	if (start_ns < d->next_check_ns)
		return;
	map_for(slot, &d->probed)
		check_process(d, slot->key);
	d->next_check_ns = start_ns + PAUSE_FACTOR * (clock_thread_cpu_ns() - own_cpu_ns);
}
