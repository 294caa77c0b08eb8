#include "lib/event/builder.h"

#include "lib/event/counter.h"
#include "lib/event/pmu.h"

struct sampling sampling_with_defaults(struct sampling own, const struct sampling *common)
{
	if (!own.frequency && !own.period) {
		own.frequency = common->frequency;
		own.period = common->period;
	}
	own.call_graph = own.call_graph ?: common->call_graph ?: CALL_GRAPH_DWARF;
	own.stack_size = own.stack_size ?: common->stack_size ?: MAX_STACK_COPY;
	return own;
}

static struct error *add_default(struct event_builder *b)
{
	const struct event_request *request = &b->request;
	/* The kinds of core in a hybrid CPU differ in clock rate, so cycles would mislead. */
	bool is_hybrid = pmu_cpu_is_hybrid(request->pmu_folder);
	const struct counter *cycles =
		counter_by_config(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	/* Off-CPU time is in nanoseconds, so it can be added to cpu-clock but not to cycles. */
	char *name = !is_hybrid && !request->off_cpu && counter_is_supported(cycles, request->trial)
			     ? "cycles"
			     : "cpu-clock";

	return add_counter_event(b, &(struct event_spec){ .text = name, .name = name });
}

/* The default unit of a weight: bytes for the size argument of a well-known function. */
static const char *weight_unit(const struct event_spec *spec, const struct argument_spec *weight)
{
	static const char *const sizes[] = {
		" malloc valloc operator new operator new[] runtime.mallocgc __rust_alloc ",
		" realloc aligned_alloc memalign mmap ",
		" posix_memalign memcpy memmove memset read write ",
	};

	if (!spec_is_function(spec) || weight->depth || !weight->number ||
	    weight->number > ARRAY_SIZE(sizes))
		return "units";

	SCOPED(drop_memory) char *word = xasprintf(" %s ", spec->name + strlen("func:"));

	return strstr(sizes[weight->number - 1], word) ? "bytes" : "units";
}

static void choose_weight(struct event *event, const struct event_spec *spec)
{
	vec_for(argument, &spec->arguments) {
		if (spec->use == USE_SAMPLE && !strcmp(argument->key, WEIGHT_KEY)) {
			event->weight = argument - spec->arguments.items + 1;
			event_set_unit(event, spec->unit ?: weight_unit(spec, argument));
		}
	}
}

/*
 * Whether a span's opening hits need stack copies. They do if another span times calls that set
 * labels, since only the stack shows whether an exception has left such a call.
 */
static bool span_needs_stacks(const struct event_builder *b, const struct event_spec *spec)
{
	vec_for(other, b->request.specs)
		if (other->span != spec->span && other->arguments.count &&
		    spec_times_calls(b->request.specs, other))
			return true;
	return b->request.spans_take_stacks || spec->reports_hits;
}

struct event *event_builder_add(struct event_builder *b, const struct event_spec *spec,
				const char *name, enum event_kind kind)
{
	struct event *event = vec_add(&b->list->events);
	struct sampling common = b->request.sampling;
	struct sampling own = spec->sampling;

	common.frequency = 0; /* -F never thins out hits */
	/* A stack copy for each span could crowd out the samples, so it is taken only if needed. */
	if (spec->use == USE_ANALYSIS) {
		common = (struct sampling){ 0 };
	} else if (spec->use) {
		if (spec->use != USE_OPEN || !(own.stack_size || span_needs_stacks(b, spec)))
			common.call_graph = CALL_GRAPH_NONE;
		common.period = 0;
		own = spec->use == USE_OPEN ? own : (struct sampling){ 0 };
		own.frequency = own.period = 0;
	}
	if (b->request.only_counts)
		own = (struct sampling){ .period = 1 };
	*event = (struct event){
		.name = xstrdup(spec->alias ?: name),
		.unit_name = "hits",
		.unit = UNIT_HITS,
		.kind = kind,
		.sampling = sampling_with_defaults(own, &common),
		.filter = spec->filter ? xstrdup(spec->filter) : NULL,
		.named_arguments = spec->analysis && spec->span ? 0 : spec->arguments.count,
		.use = spec->use,
		.span = spec->span,
		.nests = spec->nests,
		.reports_hits = spec->reports_hits,
		.analysis = spec->analysis,
		.has_own_program = spec->has_own_program,
	};
	if (!event->sampling.frequency && !event->sampling.period)
		event->sampling.period = 1;
	if (event_has_hits(event))
		choose_weight(event, spec);
	event_builder_choose_thinning(b, event);
	b->list->spans = MAX(b->list->spans, spec->span);
	return event;
}

struct kernel_event *event_add_tracepoint(struct event *event, uint64_t id)
{
	struct kernel_event *kernel_event = vec_add(&event->kernel_events);

	kernel_event->attr = (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = id };
	event_set_rate(event, &kernel_event->attr);
	return kernel_event;
}

static struct error *check_terms(const struct event_builder *b, const struct event_spec *spec)
{
	bool has_weight = false;

	vec_for(argument, &spec->arguments)
		has_weight |= !strcmp(argument->key, WEIGHT_KEY);
	if (spec->unit && (!has_weight || (spec->use != USE_SAMPLE && !spec->reports_hits)))
		return error_new(
			ERROR_USAGE,
			"unit= applies only to a weight argument; write -e '%s(weight=arg1)/unit=%s/'",
			spec->name, spec->unit);
	if (spec_has_return_value(spec) &&
	    (b->request.only_counts || !spec_times_calls(b->request.specs, spec)))
		return error_new(
			ERROR_USAGE,
			"retval is known only when a call returns; use it with a function in 'record -e', or in --span without --until");
	if (spec->reports_hits && (spec->sampling.period > 1 || spec->sampling.frequency))
		return error_new(
			ERROR_USAGE,
			"with retval, every call is recorded; leave out period= and freq=");
	vec_for(argument, &spec->arguments)
		if (expression_is_of_return(&argument->expression) &&
		    filter_mentions(spec->filter, argument->key))
			return error_new(
				ERROR_USAGE,
				"--filter applies at the entry, before '%s' is known; use 'prof report --where label:%s=...'",
				argument->key, argument->key);
	if (spec->length && spec_kind(spec) != EVENT_WATCHPOINT)
		return error_new(ERROR_USAGE, "len= is for watchpoints; leave it out of '%s'",
				 spec->text);
	if ((spec->stops_at_tail_calls || spec->has_return_probes) &&
	    !spec_times_calls(b->request.specs, spec))
		return error_new(ERROR_USAGE,
				 "%s is for --span func:NAME without --until; leave it out of '%s'",
				 spec->has_return_probes ? "return-probe" : "no-tail-calls",
				 spec->text);
	return NULL;
}

static struct error *add_spec(struct event_builder *b, const struct event_spec *spec)
{
	TRY(check_terms(b, spec));
	if (spec_kind(spec) == EVENT_COUNTER || !b->request.add_probed)
		return add_counter_event(b, spec);
	size_t first = b->list->events.count;

	TRY(b->request.add_probed(b->request.context, b, spec));
	vec_for(argument, &spec->arguments)
		if (spec->reports_hits && !strcmp(argument->key, WEIGHT_KEY))
			event_set_unit(&b->list->events.items[first], spec->unit ?: "units");
	return NULL;
}

static void add_off_cpu(struct event_builder *b)
{
	struct event *event = event_builder_add(b, &(struct event_spec){ .sampling.period = 1 },
						"off-cpu", EVENT_OFF_CPU);
	struct perf_event_attr *switches = &vec_add(&event->kernel_events)->attr;

	event_set_unit(event, "ns");
	*switches = perf_dummy_attr();
	switches->context_switch = switches->task = 1;
	if (b->list->support.kernel_samples)
		vec_add(&event->kernel_events)->attr =
			(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						  .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
						  .sample_period = 1 };
	else
		notify(&b->request.notifier,
		       "off-CPU time has no stacks or locks, and time in the kernel is left out, since this user may not sample the kernel; use sudo for both");
}

/*
 * Moves the exit events of timed functions behind the events that make samples. They are created
 * together with their entry events, but make no samples.
 */
static void put_exits_last(struct event_list *list)
{
	list->sampled = 0;
	vec_for(event, &list->events) {
		struct event moved = *event, *slot = &list->events.items[list->sampled];

		if (moved.use == USE_CLOSE)
			continue;
		memmove(slot + 1, slot, (event - slot) * sizeof(moved));
		*slot = moved;
		list->sampled++;
	}
}

static struct error *add_all(struct event_builder *b)
{
	bool has_samples = false;

	vec_for(spec, b->request.specs) {
		has_samples |= spec->use == USE_SAMPLE || spec->reports_hits;
		if (spec->use == USE_SAMPLE)
			TRY(add_spec(b, spec));
	}
	if (!has_samples)
		TRY(add_default(b));
	if (b->request.off_cpu)
		add_off_cpu(b);
	vec_for(spec, b->request.specs)
		if (spec->use == USE_OPEN)
			TRY(add_spec(b, spec));
	put_exits_last(b->list);

	vec_for(spec, b->request.specs)
		if (spec->use != USE_SAMPLE && spec->use != USE_OPEN)
			TRY(add_spec(b, spec));

	return NULL;
}

static struct error *check_names_differ(const struct event_list *list)
{
	vec_for(event, &list->events)
		for (const struct event *other = list->events.items; other < event; other++)
			if (event->use == USE_SAMPLE && !strcmp(event->name, other->name))
				return error_new(
					ERROR_USAGE,
					"the event '%s' is given twice; drop one, or rename it with /name=NAME/",
					event->name);
	return NULL;
}

struct error *event_list_build(struct event_list *list, const struct event_request *given)
{
	struct event_builder b = { .list = list, .request = *given };

	b.request.trial = given->trial ?: perf_try;
	b.request.pmu_folder = given->pmu_folder ?: PMU_FOLDER;
	TRY(kernel_support_probe(&list->support, b.request.trial));
	return add_all(&b) ?: given->only_counts ? NULL : check_names_differ(list);
}
