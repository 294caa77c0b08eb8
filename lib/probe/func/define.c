/*
 * Turns func:NAME into uprobe events: one event for the entries of all matching functions and, if
 * calls are timed, further events for their exits and for the exits of their tail callees.
 */
#include "lib/arch/decode.h"
#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/probe/builder.h"
#include "lib/probe/func/callers.h"
#include "lib/probe/func/line.h"
#include "lib/probe/func/site_arguments.h"

#include <inttypes.h>

enum {
	/* Each group is a perf event, which costs the target a little at every context switch. */
	CALLEE_GROUPS = 4,
};

/* The user has not named the functions of an analysis, and cannot act on remarks about them. */
static const struct notifier silence;

static void add_words(struct fetch_plan *plan, const struct planned_site *site, size_t number)
{
	bool has_goroutine =
		site->function->is_go && site->function->convention != CONVENTION_GO_STACK;
	SCOPED(drop_memory) char *constant = xasprintf("\\%zu", number);
	const char *const words[SITE_WORDS] = {
		[WORD_SITE] = constant,
		[WORD_TESTED] = site->exit && *site->insn.tested ? site->insn.tested : "\\0",
		[WORD_STACK_POINTER] = "%sp",
		[WORD_RETURN_ADDRESS] = site->is_after_call ? HOST_FETCH_LAST_RETURN_ADDRESS
							    : HOST_FETCH_RETURN_ADDRESS,
		[WORD_GOROUTINE] = has_goroutine ? HOST_FETCH_GOROUTINE : "\\0",
		[WORD_STACK_TOP] = has_goroutine ? "+8(" HOST_FETCH_GOROUTINE ")" : "\\0",
	};

	for (size_t i = 0; i < SITE_WORDS; i++)
		fetch_plan_add_word(plan, words[i]);
}

static void describe_site(struct code_site *out, const struct event *event,
			  const struct planned_site *site)
{
	SCOPED(buffer_release) struct buffer name = { 0 };

	buffer_add_text(&name, site->function->is_one_of_many ? "func:" : event->name);
	if (site->function->is_one_of_many)
		name_add_plain(&name, site->function->readable);
	*out = (struct code_site){ .inode = site->image->object->file->stat.st_ino,
				   .elf_addr = site->insn.addr,
				   .function = site->is_entry ? xstrdup(buffer_text(&name)) : NULL,
				   .size = site->insn.size,
				   .is_stepped = site->insn.probing == PROBING_STEPPED,
				   .is_return_probe = site->is_return_probe,
				   .is_after_call = site->is_after_call,
				   .is_push = site->insn.is_push,
				   .drops_hits = event->filter || event->sampling.period != 1 ||
						 event->has_own_program,
				   .is_in_tail_callee = site->is_in_tail_callee,
				   .exit = site->exit,
				   .test = site->insn.test };
}

static struct error *define_site(struct probe_builder *b, struct event *event,
				 const struct event_spec *spec, const struct planned_site *site)
{
	SCOPED(site_arguments_release) struct site_arguments arguments = { 0 };
	SCOPED(fetch_plan_release) struct fetch_plan plan = { 0 };
	struct probe_site probe = { .fd = site->image->fd, .at_return = site->is_return_probe };

	site_arguments_init(&arguments, spec, site, b->debuginfo);
	fetch_plan_init(&plan,
			&(struct fetch_request){
				.operands = &arguments.operands,
				.hidden_operands = arguments.operands.count - arguments.numbered,
				.spec = &arguments.spec,
				.wants_none = true,
				.has_counted_text = site->function->convention != CONVENTION_C,
				.machine = site->image->object->file->header.e_machine,
			});
	add_words(&plan, site, b->set->sites.count);
	describe_site(vec_add(&b->set->sites), event, site);
	event->code_sites++;
	event->stepped_sites += vec_last(&b->set->sites).is_stepped;
	image_file_offset(site->image, site->insn.addr, &probe.offset);
	return probe_builder_add_site(b, event, probe, &plan);
}

/* At one address, an entry sorts first, and a function's own exit before a tail callee's. */
static int compare_sites(const void *left, const void *right)
{
	const struct planned_site *a = left, *b = right;

	return COMPARE(a->image->fd, b->image->fd) ?: COMPARE(a->insn.addr, b->insn.addr)
	       ?: COMPARE(b->is_entry, a->is_entry) ?: COMPARE(a->is_in_tail_callee, b->is_in_tail_callee)
	       ?: COMPARE(a->exit, b->exit);
}

/* Leaves one site for each instruction: two uprobes on it would fire in no known order. */
static void merge_sites(planned_sites *sites)
{
	struct planned_site *kept = NULL;

	vec_sort(sites, compare_sites);
	vec_for(site, sites) {
		if (!kept || kept->image != site->image || kept->insn.addr != site->insn.addr) {
			kept = kept ? kept + 1 : sites->items;
			*kept = *site;
		} else if (!kept->exit) {
			kept->exit = site->exit;
			kept->insn = site->insn;
			kept->jumps_to = site->jumps_to;
		}
	}
	sites->count = kept ? kept - sites->items + 1 : 0;
}

static struct error *explain_failure(const struct plan_request *request, struct error *err)
{
	err = error_wrap(err, "cannot %s '%s' in %s", request->wants_exits ? "time" : "probe",
			 request->function->readable,
			 path_base(image_path(request->function->location.image)));
	return error_advise(err, request->wants_exits
					 ? "count its calls with -e, or close its span with --until"
					 : "probe a caller instead");
}

/* A glob pattern skips the functions that cannot be probed, as long as some others can. */
static struct error *plan_all(struct probe_builder *b, struct plan_request *request,
			      planned_sites *out)
{
	SCOPED(drop_error) struct error *first = NULL;
	size_t failures = 0;

	vec_for(function, &request->search->found) {
		size_t before = out->count;

		request->function = function;

		struct error *err = plan_function(request, out);

		if (!err)
			continue;
		first = error_first(first, explain_failure(request, err));
		out->count = before;
		failures++;
	}
	if (first && (!out->count || !request->search->pattern.is_glob))
		return MOVE(first);
	if (first)
		notify(&b->events->request.notifier,
		       "func:%s leaves out %zu function%s; for one, %s",
		       request->search->pattern.text, failures, plural(failures), first->message);
	merge_sites(out);
	return NULL;
}

static struct error *check_sites(const struct probe_builder *b, const struct event_spec *spec,
				 const struct event *event, const planned_sites *sites)
{
	bool has_numbered = false;

	vec_for(argument, &spec->arguments)
		has_numbered |= argument->number > 0;
	if (sites->count && sites->items[0].line &&
	    (has_numbered || (spec->filter && !spec->arguments.count)))
		return error_new(ERROR_USAGE,
				 "a line has no arg1 or arg2; name a variable, as in '%s(n=count)'",
				 spec->name);
	TRY(site_arguments_check(spec, sites, b->debuginfo, &b->events->request.notifier));
	vec_for(site, sites) {
		if (site->exit == EXIT_LOOP && event->sampling.period != 1)
			return error_new(
				ERROR_USAGE,
				"'%s' starts with a loop, so each iteration would count as a call towards the sampling period; leave out -c, period= and freq=",
				site->function->readable);
		if (site->is_entry && !site->has_arguments && spec->filter &&
		    (has_numbered || !spec->arguments.count))
			return error_new(
				ERROR_FAILED,
				"the arguments of '%s' are not where the calling convention puts them, so they cannot be filtered on; leave out --filter",
				site->function->readable);
		if (site->is_entry && !site->has_arguments && has_numbered)
			notify(&b->events->request.notifier,
			       "the arguments of '%s' are unreadable where it is a clone that the compiler gave other parameters, a generic method or assembly; with GCC, mark it noipa",
			       site->function->readable);
	}
	return NULL;
}

/*
 * Probes on a tail callee that turns out to be hot are removed while recording, but only a whole
 * perf event can be removed. So callees are spread over a few groups: one callee each if there are
 * few enough, and otherwise by their number of callers, since popular callees are the hot ones.
 */
static void group_callees(const planned_sites *sites, struct map *groups)
{
	uint32_t count = 0;

	vec_for(site, sites)
		if (site->is_in_tail_callee && !map_get(groups, site->within.key))
			map_put(groups, site->within.key, ++count);
	if (count <= CALLEE_GROUPS)
		return;
	vec_for(site, sites) {
		size_t callers = site->within.callers;

		if (site->is_in_tail_callee)
			map_put(groups, site->within.key,
				1 + (callers > 1) + (callers > 4) + (callers > 16));
	}
}

/* A kernel filter that passes the hits at which the jump is taken, or NULL if it always is. */
static char *filter_for_jump(const struct jump_test *test, const char *field)
{
	SCOPED(buffer_release) struct buffer filter = { 0 };
	uint64_t flags = test->kind == JUMP_ON_X86_FLAGS ? 0x8c5 : 0xf0000000, value = 0;

	if (test->kind == JUMP_ALWAYS)
		return NULL;
	if (test->kind == JUMP_ON_ZERO || test->kind == JUMP_ON_NONZERO)
		return xasprintf("%s(%s & %#" PRIx64 ")", test->kind == JUMP_ON_ZERO ? "!" : "",
				 field, test->mask);
	/* List each combination of the condition flags for which it is taken. */
	do {
		const char *joint = filter.size ? " || " : "";

		for (uint64_t rest = flags; rest && jump_is_taken(test, value, 0);
		     rest &= rest - 1) {
			buffer_printf(&filter, "%s%s(%s & %#" PRIx64 ")", joint,
				      value & rest & -rest ? "" : "!", field, rest & -rest);
			joint = " && ";
		}
		value = (value - flags) & flags;
	} while (value);
	return xstrdup(buffer_text(&filter));
}

/*
 * When only counting, no record tells a call from a jump back to the entry. So each such jump gets
 * an event of its own, whose count is taken off that of the entries.
 */
static struct error *define_counted_sites(struct probe_builder *b, const struct event_spec *spec,
					  const planned_sites *sites)
{
	struct event_spec closing = { .use = USE_CLOSE };
	struct event *event = event_builder_add(b->events, spec, spec->name, EVENT_FUNCTION);
	size_t position = 0;

	vec_for(earlier, &b->events->list->events)
		position += earlier != event && earlier->use == USE_SAMPLE;
	TRY(check_sites(b, spec, event, sites));
	vec_for(site, sites)
		if (site->is_entry)
			TRY(define_site(b, event, spec, site));
	vec_for(site, sites) {
		if (site->exit != EXIT_LOOP)
			continue;
		if (spec->filter)
			return error_new(
				ERROR_USAGE,
				"'%s' starts with a loop, so a filtered count would include its iterations; use 'prof record'",
				site->function->readable);
		event = event_builder_add(b->events, &closing, spec->name, EVENT_FUNCTION);
		event->loops_of = position;
		TRY(define_site(b, event, &closing, site));

		const struct fetch_plan *plan = &vec_last(&b->set->uprobes).plan;

		event->filter = filter_for_jump(
			&site->insn.test,
			plan->fields.items[plan->first_word - 1 + WORD_TESTED].name);
	}
	return NULL;
}

static struct error *define_sites(struct probe_builder *b, const struct event_spec *whole,
				  const planned_sites *sites, bool times_calls)
{
	SCOPED(split_spec_release) struct split_spec parts = spec_split_at_return(whole);
	const struct event_spec *spec = &parts.entry, *closing = &parts.exit;
	struct event *event = event_builder_add(b->events, spec, spec->name, EVENT_FUNCTION);
	SCOPED(map_release) struct map groups = { 0 };
	uint32_t groups_before = b->callee_groups;

	event->times_calls = times_calls;
	event->has_return_probes = whole->has_return_probes;
	TRY(check_sites(b, whole, event, sites));
	group_callees(sites, &groups);
	b->callee_groups += CALLEE_GROUPS;

	/*
	 * Each round makes one event: round -1 for the entries, round 0 for the functions' own
	 * exits, and the later rounds for the groups of tail callees.
	 */
	for (int round = -1; round <= (times_calls ? CALLEE_GROUPS : -1); round++) {
		vec_for(site, sites) {
			int own_round = site->is_entry || !times_calls ? -1
					: site->is_in_tail_callee
						? (int)map_get(&groups, site->within.key)
						: 0;
			uint32_t callee_group = map_get(&groups, site->jumps_to.key);

			if (own_round != round)
				continue;
			if (!event) {
				event = event_builder_add(b->events, closing, spec->name,
							  EVENT_FUNCTION);
				event->times_calls = true;
				event->callee_group = round ? groups_before + round : 0;
			}
			TRY(define_site(b, event, round < 0 ? spec : closing, site));
			vec_last(&b->set->sites).callee_group =
				callee_group ? groups_before + callee_group : 0;
		}
		event = NULL;
	}
	return NULL;
}

static struct error *check_arguments(const struct event_spec *spec)
{
	vec_for(argument, &spec->arguments)
		if (argument->type.form == FORM_FLOAT && !argument->depth && argument->number)
			return error_new(
				ERROR_USAGE,
				"'%s' would be in a vector register, which the kernel cannot fetch; leave it out, and do not count it in argN",
				argument->key);
	return NULL;
}

static struct error *plan_returns(struct probe_builder *b, const char *name, planned_sites *out,
				  struct function_search *search)
{
	SCOPED(call_index_release) struct call_index calls = { 0 };
	SCOPED(drop_vec) planned_sites sites = { 0 };

	function_search_init(search, name, b->request->demangle, &silence);
	TRY(images_choose(&b->images, NULL, &search->images));
	TRY(function_search_run(search));
	call_index_build(&calls, search);
	TRY(plan_all(
		b,
		&(struct plan_request){ &b->images, search, .calls = &calls, .wants_exits = true },
		&sites));
	vec_for(site, &sites)
		if (site->exit == EXIT_RETURN)
			vec_push(out, *site);
	return NULL;
}

static struct error *add_return_probes(planned_sites *sites)
{
	for (size_t i = 0, count = sites->count; i < count; i++) {
		struct planned_site site = sites->items[i];

		if (site.function->is_go || site.exit)
			return error_new(
				ERROR_USAGE,
				"a return probe cannot time '%s', which is in Go or starts with a loop; leave out return-probe",
				site.function->readable);
		site.is_entry = false;
		site.is_return_probe = true;
		site.exit = EXIT_RETURN;
		site.insn = (struct insn){ .addr = site.insn.addr };
		vec_push(sites, site);
	}
	return NULL;
}

/* The arguments in registers are the same at a call as at its callee's entry. */
static void move_to_calls(planned_sites *sites, const struct event_spec *spec)
{
	struct planned_site site = sites->items[0];

	sites->count = 0;
	site.exit = 0;
	vec_for(call, &spec->calls) {
		site.insn = image_insn(site.image, *call);
		vec_push(sites, site);
	}
}

/* One event on the return instructions of several functions, and of those that they jump to. */
static struct error *add_returns_event(struct probe_builder *b, const struct event_spec *spec)
{
	SCOPED(drop_memory)
	struct function_search *searches = xcalloc(spec->returns_of.count, sizeof(*searches));
	SCOPED(drop_vec) planned_sites sites = { 0 };
	struct error *err = probe_builder_prepare(b, spec);

	/* Only the first function must exist. */
	for (size_t i = 0; !err && i < spec->returns_of.count; i++) {
		err = plan_returns(b, spec->returns_of.items[i], &sites, &searches[i]);
		if (i && !searches[i].found.count)
			error_free(MOVE(err));
	}
	merge_sites(&sites);

	struct event *event = event_builder_add(b->events, spec, spec->name, EVENT_FUNCTION);

	event->times_calls = true;
	vec_for(site, &sites)
		err = err ?: define_site(b, event, spec, site);
	for (size_t i = 0; i < spec->returns_of.count; i++)
		function_search_release(&searches[i]);
	return err;
}

struct error *add_function_events(struct probe_builder *b, const struct event_spec *spec)
{
	SCOPED(function_search_release)
	struct function_search search = { 0 };
	SCOPED(call_index_release) struct call_index calls = { 0 };
	SCOPED(drop_vec) function_list jumpers = { 0 };
	struct plan_request request = { .images = &b->images,
					.calls = &calls,
					.jumpers = spec->stops_at_tail_calls ? NULL : &jumpers,
					.search = &search,
					.wants_exits =
						spec_times_calls(b->events->request.specs, spec) &&
						!spec->has_return_probes,
					.stops_at_tail_calls = spec->stops_at_tail_calls };
	SCOPED(drop_vec) planned_sites sites = { 0 };

	const char *name = spec->name + strlen("func:");

	if (spec->returns_of.count)
		return add_returns_event(b, spec);
	if (spec->kernel_only || (spec->file && !strcmp(spec->file, KERNEL_FILE)))
		return add_kernel_function_events(b, spec);
	function_search_init(&search, name, b->request->demangle,
			     spec->analysis ? &silence : &b->events->request.notifier);
	TRY(check_arguments(spec));
	TRY(probe_builder_prepare(b, spec));

	SCOPED(drop_error)
	struct error *err = images_choose(&b->images, spec->file, &search.images);

	if (!err)
		err = spec_is_line(spec) ? plan_line(&search, name, &sites)
					 : function_search_run(&search);
	if (err && !search.found.count && !spec->file && !spec->user_only &&
	    kernel_has_function(name)) {
		notify(&b->request->markers.notifier,
		       "the target has no function '%s', so the kernel's is probed", name);
		return add_kernel_function_events(b, spec);
	}
	if (err)
		return spec->is_optional ? NULL : MOVE(err);
	if (request.wants_exits)
		call_index_build(&calls, &search);
	if (!spec_is_line(spec))
		TRY(plan_all(b, &request, &sites));
	if (jumpers.count)
		plan_callers(&b->images, &jumpers, &sites);
	if (b->events->request.only_counts)
		return define_counted_sites(b, spec, &sites);
	if (spec->calls.count && sites.count)
		move_to_calls(&sites, spec);
	if (spec->has_return_probes)
		TRY(add_return_probes(&sites));
	return define_sites(b, spec, &sites, request.wants_exits || spec->has_return_probes);
}
