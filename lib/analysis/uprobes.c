/*
 * Decodes the hits of markers and function probes: where they were, what they cost, and their
 * arguments. It also corrects other samples that caught a thread inside a uprobe's handling.
 */
#include "lib/analysis/analyses.h"
#include "lib/probe/rodata.h"
#include "lib/probe/xol.h"
#include "lib/symbol/field_text.h"

/* How often one named argument has been read, over all hits of its event. */
struct argument_tally {
	const struct event *event;
	const char *key;
	uint64_t hits, readable;
};

struct uprobe_analysis {
	struct analysis analysis;
	const struct probe_set *probes;
	struct xol_fixup xol;
	uint64_t true_pc, sampled_ns; /* of the current sample, if it is unwound from a stand-in */
	VEC(struct unwound_frame) frames;
	uint32_t own_pid;
	struct buffer raw; /* of the current hit, if BPF has added to it */
	field_list arguments;
	string_vec texts;
	struct notifier notifier;
	VEC(struct argument_tally) tallies;
	struct map first_tallies; /* the position + 1 of an event's first one, by its index */
	struct map loops;	  /* the (tid, event) pairs whose last hit was EXIT_LOOP */
};

static struct uprobe_analysis *state_of(struct analysis *analysis)
{
	return CONTAINER_OF(analysis, struct uprobe_analysis, analysis);
}

static struct error *on_record(struct analysis *analysis, const struct record *record)
{
	if (record->kind == RECORD_EXIT)
		xol_fixup_forget_thread(&state_of(analysis)->xol, record->tid);
	return NULL;
}

/* Whether the hit is a call, rather than a loop that jumps back to the function's entry. */
static bool is_call(struct uprobe_analysis *u, const struct pending_sample *p)
{
	uint64_t key = pair_key(p->record.tid, p->sample.context.event);
	bool is_entry = p->hit.site->function && !map_get(&u->loops, key);

	if (p->hit.exit == EXIT_LOOP)
		map_put(&u->loops, key, 1);
	else if (u->loops.count)
		map_remove(&u->loops, key);
	return is_entry;
}

static void tally_arguments(struct uprobe_analysis *u, const struct pending_sample *p,
			    const struct fetch_plan *plan)
{
	if (!map_get(&u->first_tallies, p->sample.context.event))
		map_put(&u->first_tallies, p->sample.context.event, u->tallies.count + 1);

	size_t first = map_get(&u->first_tallies, p->sample.context.event) - 1;

	for (size_t i = 0; i < p->event->named_arguments; i++) {
		struct argument_tally *tally = vec_at(&u->tallies, first + i);

		tally->event = p->event;
		tally->key = plan->arguments.items[i].key;
		tally->hits += plan->arguments.items[i].is_deep;
		tally->readable += !field_is_unreadable(&u->arguments.items[i]);
	}
}

static struct error *flush(struct analysis *analysis, uint64_t now_ns UNUSED, bool at_end)
{
	struct uprobe_analysis *u = state_of(analysis);

	vec_for(tally, &u->tallies)
		if (at_end && tally->hits && !tally->readable)
			notify(&u->notifier,
			       "'%s' was behind a null or bad pointer at every hit of %s; if the function itself sets that pointer, probe a function that it calls, or one of its lines",
			       tally->key, tally->event->name);
	return NULL;
}

static void decode_arguments(struct uprobe_analysis *u, struct pending_sample *p,
			     const struct fetch_plan *plan)
{
	const struct address_space *space = p->thread->process->space;

	u->arguments.count = 0;
	string_vec_release(&u->texts);
	fetch_plan_decode(plan, p->record.sample.raw, &u->arguments);
	rodata_fill_strings(plan, p->record.sample.raw, space, u->arguments.items);
	for (size_t i = 0; i < u->arguments.count; i++)
		field_make_readable(&u->arguments.items[i], plan->arguments.items[i].type.form,
				    space, &u->texts);
	p->arguments = &u->arguments;
	if (p->event->kind == EVENT_FUNCTION && p->event->named_arguments &&
	    p->event->use != USE_CLOSE)
		tally_arguments(u, p, plan);
	for (size_t i = 0; p->event->use == USE_SAMPLE && i < p->event->named_arguments; i++) {
		vec_push(&p->own_labels, u->arguments.items[i]);
		if (field_is_unreadable(&u->arguments.items[i]))
			p->sample.context.labels_state = LABELS_UNREAD;
	}
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct uprobe_analysis *u = state_of(analysis);
	struct record *record = &p->record;

	u->true_pc = 0;
	u->sampled_ns = record->time_ns;
	/* The sample of a wait is unwound later, when its true pc is no longer known. */
	if (!event_has_hits(p->event))
		u->true_pc = xol_fixup_apply(&u->xol, p->thread->process->space, record,
					     p->event->kind != EVENT_OFF_CPU);
	if (!event_is_uprobe(p->event))
		return NULL;

	unsigned int number = p->event->kernel_events.items[record->layout->kernel_event].probe;
	const struct fetch_plan *plan = &probe_set_get(u->probes, number)->plan;
	struct bytes *message = &p->attachments.by_type[ATTACHMENT_HIT];

	/* The attachment may be left over from a hit of another uprobe that a filter dropped. */
	if (message->size && load_u64(message->data) != hit_site_key(number, record->sample.ip))
		message->size = 0;
	if (message->size >= sizeof(struct hit_message)) {
		hit_append_prefixes(&u->raw, record->sample.raw, *message);
		record->sample.raw = buffer_bytes(&u->raw);
	}
	p->hit = site_hit_decode(&u->probes->sites, plan, record->sample.raw, record->sample.ip);
	p->hit_cost_ns = p->hit.site && p->hit.site->is_stepped ? u->probes->costs.stepped_ns
								: u->probes->costs.emulated_ns;
	if (p->hit.site) {
		xol_fixup_note_hit(&u->xol, record, &p->hit);
		/*
		 * prof's own calls into a probed library are dropped, or handling each hit would
		 * cause more hits.
		 */
		p->is_consumed =
			record->pid == u->own_pid || (!p->event->times_calls && !is_call(u, p));
	}
	if (!p->is_consumed)
		decode_arguments(u, p, plan);
	return NULL;
}

static void on_stack(struct analysis *analysis, struct pending_sample *p)
{
	struct uprobe_analysis *u = state_of(analysis);
	uint64_t pc = u->true_pc;

	if (!pc || p->record.time_ns != u->sampled_ns || !p->depth)
		return;
	/* A copy that is kept for later would be unwound to the stand-in. */
	if (p->sample.raw) {
		p->sample.raw = NULL;
		p->sample.context.stack_end = STACK_NO_UNWIND_INFO;
	}
	u->frames.count = 0;
	for (size_t i = 0; i < p->depth; i++)
		vec_push(&u->frames, p->frames[i]);
	u->frames.items[0].mapping = space_find(p->thread->process->space, pc);
	u->frames.items[0].runtime_addr = pc;
	p->frames = u->frames.items;
}

static void analysis_free(struct analysis *analysis)
{
	struct uprobe_analysis *u = state_of(analysis);

	xol_fixup_release(&u->xol);
	vec_release(&u->frames);
	buffer_release(&u->raw);
	vec_release(&u->arguments);
	string_vec_release(&u->texts);
	map_release(&u->loops);
	map_release(&u->first_tallies);
	vec_release(&u->tallies);
	free(u);
}

struct analysis *uprobe_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_record = on_record,
						 .on_sample = on_sample,
						 .on_stack = on_stack,
						 .flush = flush,
						 .free = analysis_free };

	if (!event_list_has_probes(context->events))
		return NULL;

	struct uprobe_analysis *u = xmalloc(sizeof(*u));

	*u = (struct uprobe_analysis){ .analysis = { &ops },
				       .probes = context->probes,
				       .notifier = context->notifier,
				       .own_pid = getpid() };
	xol_fixup_init(&u->xol, &context->probes->sites);
	return &u->analysis;
}
