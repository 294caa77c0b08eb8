/*
 * Warns of labels that mislead in an event loop. A label belongs to a thread, but such a thread
 * turns to other requests whenever it returns from epoll_wait(2). A probe's label that is seen
 * there has outlived the work that it was set for. So has a label of the program's own, unless it
 * is constant, as a worker's name is.
 */
#include "lib/analysis/analyses.h"
#include "lib/base/text.h"

enum {
	/* epoll_wait() reaches the kernel through up to three more functions of the C library. */
	FRAMES_SEARCHED = 4,
	MAX_REMEMBERED = 1 << 14,
};

struct event_loop_analysis {
	struct analysis analysis;
	struct analysis_context context;
	struct map values;	 /* a hash of the last value, by thread and key */
	bool times_system_calls; /* such a span is rightly open in epoll_wait */
	/* A sample can fall in a system call just before the tracepoint that ends the label. */
	bool all_end_at_system_calls;
	bool has_warned;
};

static bool waits_for_events(const struct tables *tables, uint32_t stack)
{
	for (int left = FRAMES_SEARCHED; stack && left;
	     stack = tables_stack(tables, stack)->caller) {
		uint32_t frame = tables_stack(tables, stack)->frame;

		if (tables_frame_module(tables, frame)->kind == MODULE_KERNEL)
			continue;

		const char *name = tables_text(tables, tables_frame_function(tables, frame)->name);

		if (text_starts_with(name, "epoll_wait") || text_starts_with(name, "epoll_pwait"))
			return true;
		left--;
	}
	return false;
}

static void check_labels(struct event_loop_analysis *a, uint32_t tid, const field_list *labels,
			 bool may_be_constant, const char *remedy)
{
	vec_for(label, labels) {
		uint64_t key = pair_key(hash_bytes(label->key), tid);
		uint64_t value =
			(label->kind == VALUE_TEXT ? hash_bytes(label->text) : label->bits) * 2 + 1;
		uint64_t earlier = map_get(&a->values, key);

		if (label->kind == VALUE_NULL || a->has_warned)
			continue;
		map_put(&a->values, key, value);
		a->has_warned = !may_be_constant || (earlier && earlier != value);
		if (a->has_warned)
			notify(&a->context.notifier,
			       "the label '%.*s' stays on a thread that waits for events, so if that thread serves other requests meanwhile, their work gets it too; in that case %s",
			       (int)label->key.size, (const char *)label->key.data, remedy);
	}
}

static void on_interned_stack(struct analysis *analysis, struct pending_sample *p)
{
	struct event_loop_analysis *a =
		CONTAINER_OF(analysis, struct event_loop_analysis, analysis);

	if (a->has_warned || !p->record.sample.in_kernel || event_has_hits(p->event) ||
	    !(p->inherited_labels.count + p->thread_labels.count) ||
	    !waits_for_events(&a->context.profile->tables, p->sample.context.stack))
		return;
	if (a->values.count > MAX_REMEMBERED)
		map_release(&a->values);
	if (!a->times_system_calls && !a->all_end_at_system_calls)
		check_labels(
			a, p->record.tid, &p->inherited_labels, p->is_in_span,
			"add '--until poll', or set it with --span func:NAME, which ends when that call returns");
	check_labels(a, p->record.tid, &p->thread_labels, true,
		     "have the program clear it before it returns to its event loop");
}

static void analysis_free(struct analysis *analysis)
{
	struct event_loop_analysis *a =
		CONTAINER_OF(analysis, struct event_loop_analysis, analysis);

	map_release(&a->values);
	free(a);
}

static bool ends_at_system_call(const struct event_list *events, uint32_t span)
{
	vec_for(event, &events->events)
		if (event->use == USE_CLOSE && event->span == span && event->is_system_call)
			return true;
	return false;
}

struct analysis *event_loop_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_interned_stack = on_interned_stack,
						 .free = analysis_free };
	struct event_loop_analysis *a = xmalloc(sizeof(*a));

	*a = (struct event_loop_analysis){ .analysis = { &ops },
					   .context = *context,
					   .all_end_at_system_calls = true };
	vec_for(event, &context->events->events) {
		a->times_system_calls |= event->use == USE_OPEN && event->kind == EVENT_TRACEPOINT;
		if (event->use == USE_OPEN || event->use == USE_SET_LABEL)
			a->all_end_at_system_calls &=
				ends_at_system_call(context->events, event->span);
	}
	return &a->analysis;
}
