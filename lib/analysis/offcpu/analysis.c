/* --off-cpu: turns each interval that a thread spends off its CPU into a sample. */
#include "lib/analysis/analyses.h"
#include "lib/analysis/offcpu/intervals.h"

struct offcpu_analysis {
	struct analysis analysis;
	struct resolver *resolver;
	struct tables *tables;
	const struct event *event;
	uint32_t event_index;
	bool is_removed;
	struct offcpu_tracker tracker;
};

static struct offcpu_analysis *state_of(struct analysis *analysis)
{
	return CONTAINER_OF(analysis, struct offcpu_analysis, analysis);
}

static struct held_sample *hold(struct offcpu_tracker *tracker, const struct record *record)
{
	struct offcpu_analysis *o = CONTAINER_OF(tracker, struct offcpu_analysis, tracker);
	struct pending_sample *p = resolver_begin(o->resolver, o->event, record);

	resolver_read_sleeper(o->resolver, p);
	return resolver_hold(o->resolver, p);
}

static struct error *emit(struct offcpu_tracker *tracker, const struct offcpu_interval *interval,
			  uint64_t until_ns)
{
	static const struct record_layout without_stack = { .sample_type = PERF_SAMPLE_CPU };
	struct offcpu_analysis *o = CONTAINER_OF(tracker, struct offcpu_analysis, tracker);
	struct pending_sample *p;

	if (interval->switch_out) {
		p = resolver_resume(o->resolver, interval->switch_out);
	} else {
		p = resolver_begin(o->resolver, o->event,
				   &(struct record){ .kind = RECORD_SAMPLE,
						     .pid = interval->pid,
						     .tid = interval->tid,
						     .layout = &without_stack });
		p->sample.context.stack = tables_add_placeholder(
			o->tables, "[off-cpu]",
			interval->was_preempted ? "[preempted]" : "[blocked]");
	}
	p->sample.time_ns = until_ns;
	p->sample.period = until_ns - interval->since_ns;
	p->sample.context.cpu = interval->cpu;
	vec_push(&p->own_labels,
		 text_field("off-cpu", interval->was_preempted ? "preempted" : "blocked"));
	return resolver_emit(o->resolver, p);
}

static struct error *on_record(struct analysis *analysis, const struct record *record)
{
	struct offcpu_analysis *o = state_of(analysis);

	if (o->is_removed || record->kind == RECORD_SAMPLE)
		return NULL;
	if (record->kind != RECORD_EVENT_REMOVED || record->removed_event != o->event_index)
		return offcpu_tracker_apply(&o->tracker, record);
	o->is_removed = true;
	return offcpu_tracker_sweep(&o->tracker, record->time_ns, true);
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct offcpu_analysis *o = state_of(analysis);

	p->is_consumed = p->event == o->event;
	if (p->is_consumed)
		offcpu_tracker_switch_out(&o->tracker, resolver_hold(o->resolver, p));
	else
		offcpu_tracker_note_running(&o->tracker, p->record.tid);
	return NULL;
}

static struct error *flush(struct analysis *analysis, uint64_t now_ns, bool at_end)
{
	struct offcpu_analysis *o = state_of(analysis);

	return o->is_removed ? NULL : offcpu_tracker_sweep(&o->tracker, now_ns, at_end);
}

static void analysis_free(struct analysis *analysis)
{
	offcpu_tracker_release(&state_of(analysis)->tracker);
	free(state_of(analysis));
}

struct analysis *offcpu_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_record = on_record,
						 .on_sample = on_sample,
						 .flush = flush,
						 .free = analysis_free };
	const struct event *event = event_list_find(context->events, EVENT_OFF_CPU);

	if (!event)
		return NULL;

	struct offcpu_analysis *o = xmalloc(sizeof(*o));

	*o = (struct offcpu_analysis){ .analysis = { &ops },
				       .resolver = context->resolver,
				       .tables = &context->profile->tables,
				       .event = event,
				       .event_index = event_index(context->events, event) };
	offcpu_tracker_init(&o->tracker, (struct offcpu_tracker_ops){ .hold = hold, .emit = emit });
	return &o->analysis;
}
