#include "lib/analysis/offcpu/goroutines.h"

#include "lib/analysis/analyses.h"
#include "lib/analysis/offcpu/reason.h"
#include "lib/arch/host.h"
#include "lib/base/units.h"

#define SWEEP_EVERY_NS (500 * NS_PER_MS)

enum scheduler_step {
	STEP_PARK,
	STEP_READY,
	STEP_EXECUTE,
	STEP_SEMAPHORE,
	STEPS,
};

/*
 * A goroutine's stack is in the heap, so a copy of it always has the full size. The copies are kept
 * small, and the kernel's walk of Go's frame pointers gives the rest.
 */
static const char *const probes[STEPS] = {
	[STEP_PARK] = "func:runtime.gopark/stack-size=2048/",
	[STEP_READY] = "func:runtime.ready(g=arg1:x64)/stack-size=2048/",
	[STEP_EXECUTE] = "func:runtime.execute(g=arg1:x64)/call-graph=none/",
	[STEP_SEMAPHORE] = "func:runtime.semacquire1(address=arg1:x64)/call-graph=none/",
};

struct goroutine {
	uint32_t pid;
	uint64_t address, semaphore;
	struct held_sample *park; /* NULL unless it waits */
	uint64_t parked_ns, since_ns;
	bool is_ready, waits_for_lock;
};

struct goroutine_analysis {
	struct analysis analysis;
	struct analysis_context context;
	const struct event *steps[STEPS];
	struct map goroutines; /* by task_key(), from their first probe until they run again */
	struct map running;    /* by tid: the goroutine that the thread last ran */
	struct map go_processes;
	struct wait_reasons reasons;
	uint64_t swept_ns;

	/* For the sample that is being emitted. */
	const struct goroutine *waiter; /* NULL for a waker's */
	struct field link;
	struct wait_reason reason;
};

struct error *goroutine_probes_add(event_specs *specs)
{
	for (enum scheduler_step step = 0; step < STEPS; step++) {
		TRY(event_specs_parse(specs, probes[step]));
		vec_last(specs).use = USE_ANALYSIS;
		vec_last(specs).analysis = ANALYSIS_GOROUTINES;
	}
	return NULL;
}

static struct goroutine_analysis *state_of(struct analysis *analysis)
{
	return CONTAINER_OF(analysis, struct goroutine_analysis, analysis);
}

static uint32_t event_of_kind(const struct goroutine_analysis *a, enum profile_event_kind kind)
{
	return profile_find_event(a->context.profile, kind) - a->context.profile->events.items;
}

static struct error *emit_until(struct goroutine_analysis *a, struct goroutine *g,
				uint64_t until_ns, struct field waker)
{
	if (!g->park || until_ns <= g->since_ns)
		return NULL;

	struct pending_sample *p = resolver_resume(a->context.resolver, g->park);

	p->sample.context.event = event_of_kind(a, PROFILE_OFF_CPU);
	p->sample.time_ns = until_ns;
	p->sample.period = until_ns - g->since_ns;
	p->task = goroutine_field(g->address);
	vec_push(&p->own_labels, text_field(OFF_CPU_LABEL, "blocked"));
	g->since_ns = until_ns;
	a->waiter = g;
	a->link = waker;
	TRY(resolver_emit(a->context.resolver, p));
	g->waits_for_lock = a->reason.kind == WAIT_LOCK;
	return NULL;
}

static void on_stack(struct analysis *analysis, struct pending_sample *p)
{
	struct goroutine_analysis *a = state_of(analysis);

	if (p->event->use == USE_SAMPLE && map_get(&a->go_processes, p->record.pid))
		p->task = goroutine_field(
			p->hit.goroutine ?: sample_register(&p->record, HOST_REG_GOROUTINE));
}

static void on_interned_stack(struct analysis *analysis, struct pending_sample *p)
{
	struct goroutine_analysis *a = state_of(analysis);

	if (p->event->analysis != ANALYSIS_GOROUTINES)
		return;
	if (a->waiter)
		a->reason = wait_reason_of_goroutine(&a->reasons, a->waiter->semaphore,
						     p->sample.context.stack);
	wait_reason_describe(&a->reasons, &a->reason, a->waiter && a->waiter->is_ready, a->link, p);
}

static struct goroutine *goroutine_at(struct goroutine_analysis *a, uint32_t pid, uint64_t address)
{
	struct goroutine *g = map_get_pointer(&a->goroutines, task_key(pid, address));

	if (!g) {
		g = xmalloc(sizeof(*g));
		*g = (struct goroutine){ .pid = pid, .address = address };
		map_put_pointer(&a->goroutines, task_key(pid, address), g);
	}
	return g;
}

static void forget(struct goroutine_analysis *a, struct goroutine *g)
{
	map_remove(&a->goroutines, task_key(g->pid, g->address));
	free(g->park);
	free(g);
}

static void park(struct goroutine_analysis *a, struct pending_sample *p)
{
	struct goroutine *g = goroutine_at(a, p->record.pid, p->hit.goroutine);

	free(g->park);
	g->park = resolver_hold(a->context.resolver, p);
	g->parked_ns = g->since_ns = p->record.time_ns;
	g->is_ready = false;
}

/* The hit is on the thread's system stack, where the current goroutine is the scheduler's own. */
static struct error *make_ready(struct goroutine_analysis *a, struct goroutine *g,
				struct pending_sample *p)
{
	if (!g->park || g->is_ready || p->record.time_ns <= g->since_ns)
		return NULL;
	TRY(emit_until(a, g, p->record.time_ns,
		       (struct field){ .key = bytes_of(WAKER_ARGUMENT),
				       .kind = VALUE_UNSIGNED,
				       .bits = p->record.tid }));
	g->is_ready = true;
	p->sample.context.event = event_of_kind(a, PROFILE_WAKEUP);
	p->sample.period = p->record.time_ns - g->parked_ns;
	/* The scheduler ends other waits itself, when no goroutine is running. */
	p->task = goroutine_field(g->waits_for_lock ? map_get(&a->running, p->record.tid) : 0);
	a->waiter = NULL;
	a->link = (struct field){ .key = bytes_of(WOKEN_ARGUMENT),
				  .kind = VALUE_HEX,
				  .bits = g->address };
	return resolver_emit(a->context.resolver, p);
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct goroutine_analysis *a = state_of(analysis);
	uint32_t pid = p->record.pid;

	if (p->event->analysis != ANALYSIS_GOROUTINES)
		return NULL;
	p->is_consumed = true;
	map_put(&a->go_processes, pid, 1);
	if (p->event == a->steps[STEP_PARK]) {
		park(a, p);
		return NULL;
	}

	uint64_t argument = p->arguments->items[0].bits;
	struct goroutine *g = map_get_pointer(&a->goroutines, task_key(pid, argument));

	if (p->event == a->steps[STEP_SEMAPHORE]) {
		goroutine_at(a, pid, p->hit.goroutine)->semaphore = argument;
		return NULL;
	}
	if (p->event == a->steps[STEP_READY])
		return g ? make_ready(a, g, p) : NULL;
	if (argument)
		map_put(&a->running, p->record.tid, argument);
	/* A goroutine may be preempted between runtime.semacquire1 and runtime.gopark. */
	if (!g || !g->park)
		return NULL;
	/* The network poller makes goroutines runnable without runtime.ready. */
	TRY(emit_until(a, g, p->record.time_ns,
		       g->is_ready ? (struct field){ 0 }
				   : text_field(WAKER_ARGUMENT, WAKER_UNKNOWN)));
	forget(a, g);
	return NULL;
}

/* Counts the time of a process's goroutines, or of all if `pid` is 0, and stops following them. */
static struct error *end_waits(struct goroutine_analysis *a, uint32_t pid, uint64_t until_ns)
{
	SCOPED(drop_vec) VEC(struct goroutine *) ended = { 0 };

	map_for(slot, &a->goroutines)
		if (!pid || ((struct goroutine *)slot->pointer)->pid == pid)
			vec_push(&ended, slot->pointer);
	vec_for(g, &ended) {
		TRY(emit_until(a, *g, until_ns, (struct field){ 0 }));
		forget(a, *g);
	}
	return NULL;
}

static struct error *on_record(struct analysis *analysis, const struct record *record)
{
	struct goroutine_analysis *a = state_of(analysis);
	bool is_exit = record->kind == RECORD_EXIT;

	if (is_exit)
		map_remove(&a->running, record->tid);
	/* Any goroutine may have been woken unseen. */
	if (record->kind == RECORD_GAP ||
	    (record->kind == RECORD_EVENT_REMOVED &&
	     a->context.events->events.items[record->removed_event].analysis ==
		     ANALYSIS_GOROUTINES))
		return end_waits(a, 0, record->time_ns);
	/* Go's main thread lasts as long as its process. */
	if (((is_exit && record->tid == record->pid) ||
	     (record->kind == RECORD_COMM && record->comm.exec)) &&
	    map_get(&a->go_processes, record->pid)) {
		map_remove(&a->go_processes, record->pid);
		return end_waits(a, record->pid, record->time_ns);
	}
	return NULL;
}

/*
 * Long waits are emitted in parts, so that live views see them. A server may have a parked
 * goroutine for each connection, so the parts of a wait grow with its age.
 */
static struct error *flush(struct analysis *analysis, uint64_t now_ns, bool at_end)
{
	struct goroutine_analysis *a = state_of(analysis);

	if (at_end)
		return end_waits(a, 0, now_ns);
	if (now_ns < a->swept_ns + SWEEP_EVERY_NS)
		return NULL;
	a->swept_ns = now_ns;
	map_for(slot, &a->goroutines) {
		struct goroutine *g = slot->pointer;
		uint64_t part_ns = g->waits_for_lock ? 0 : (g->since_ns - g->parked_ns) / 4;

		if (now_ns >= g->since_ns + MAX(part_ns, SWEEP_EVERY_NS))
			TRY(emit_until(a, g, now_ns, (struct field){ 0 }));
	}
	return NULL;
}

static void analysis_free(struct analysis *analysis)
{
	struct goroutine_analysis *a = state_of(analysis);

	map_for(slot, &a->goroutines) {
		free(((struct goroutine *)slot->pointer)->park);
		free(slot->pointer);
	}
	map_release(&a->goroutines);
	map_release(&a->running);
	map_release(&a->go_processes);
	wait_reasons_release(&a->reasons);
	free(a);
}

struct analysis *goroutine_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_record = on_record,
						 .on_sample = on_sample,
						 .on_stack = on_stack,
						 .on_interned_stack = on_interned_stack,
						 .flush = flush,
						 .free = analysis_free };
	struct goroutine_analysis a = { .analysis = { &ops },
					.context = *context,
					.reasons.tables = &context->profile->tables };
	size_t found = 0;

	vec_for(event, &context->events->events)
		if (event->analysis == ANALYSIS_GOROUTINES && found < STEPS)
			a.steps[found++] = event;
	return found ? &((struct goroutine_analysis *)xcopy(&a, sizeof(a)))->analysis : NULL;
}
