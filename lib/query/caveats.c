#include "lib/query/caveats.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/profile/audit.h"

#include <signal.h>
#include <sys/wait.h>

/* Problems below these shares get no warning. The header and --stats still count them. */
#define NOTABLE_SAMPLE_PERCENT 0.5
#define NOTABLE_NAMELESS_PERCENT 2.0

enum {
	MAX_NAMED_MODULES = 3,
	NEARLY_LARGEST_COPY = 60000,
};

char *exit_status_text(int status)
{
	if (WIFSIGNALED(status))
		return xasprintf("was ended by signal %d (SIG%s)", WTERMSIG(status),
				 sigabbrev_np(WTERMSIG(status)) ?: "?");
	return xasprintf("exited with status %d", WEXITSTATUS(status));
}

void caveats_of_profile(string_vec *out, const struct profile *profile)
{
	audit_warnings(out, profile);
	vec_for(note, &profile->notes)
		vec_push(out, xstrdup(*note));
	if (profile->lost_sideband)
		vec_push(
			out,
			xasprintf(
				"%s mmap, comm or fork records were lost, so some function and thread names may be missing or wrong; record on a less busy machine%s",
				format_count(profile->lost_sideband).text,
				geteuid() ? ", or with sudo" : ""));
	if (profile->throttles)
		vec_push(
			out,
			xasprintf(
				"the kernel throttled sampling %s time%s, so busy periods have too few samples; lower -F to stay under kernel.perf_event_max_sample_rate",
				format_count(profile->throttles).text, plural(profile->throttles)));
}

void caveats_of_event(string_vec *out, const struct profile_event *event, const struct slice *slice,
		      uint64_t seen)
{
	uint64_t samples = slice->weight.samples;

	if (event->lost && event->kind == PROFILE_HEAP_LIVE)
		vec_push(
			out,
			xasprintf(
				"%s allocations or frees were lost, so the bytes of heap-live are an upper bound for the blocks that were seen; raise -m, or give --heap more BYTES",
				format_count(event->lost).text));
	else if (event->lost)
		vec_push(
			out,
			xasprintf(
				"%s samples of %s (%s) were lost because the ring buffers were full; raise -m, lower the sampling rate, or copy less stack with --call-graph dwarf,BYTES",
				format_count(event->lost).text, event->name,
				format_share(event->lost, event->lost + seen).text));
	if (percent_of(event->skipped, event->skipped + seen) >= NOTABLE_SAMPLE_PERCENT)
		vec_push(
			out,
			xasprintf(
				"the kernel skipped %s ticks of %s (%s) because taking a sample took longer than the sampling period%s",
				format_count(event->skipped).text, event->name,
				format_share(event->skipped, event->skipped + seen).text,
				event->sampling.frequency
					? "; lower -F, which also reduces the overhead"
					: ", and with -c their time is missing; raise -c, or use -F"));
	if (percent_of(slice->by_labels_state[LABELS_UNREAD], samples) >= NOTABLE_SAMPLE_PERCENT)
		vec_push(
			out,
			xasprintf(
				"%s samples (%s) have labels that could not be read; they show as (unread), and 'prof help labels' lists the causes",
				format_count(slice->by_labels_state[LABELS_UNREAD]).text,
				format_share(slice->by_labels_state[LABELS_UNREAD], samples).text));
	if (slice->by_labels_state[LABELS_CUT])
		vec_push(
			out,
			xasprintf(
				"%s samples (%s) had too many labels, or labels that were too long; extra labels were dropped, and shortened ones end in '...'",
				format_count(slice->by_labels_state[LABELS_CUT]).text,
				format_share(slice->by_labels_state[LABELS_CUT], samples).text));
	for (enum stack_end end = STACK_NOT_RECORDED + 1; end < STACK_END_COUNT; end++) {
		uint64_t count = slice->by_stack_end[end];

		if (!count || percent_of(count, samples) < NOTABLE_SAMPLE_PERCENT ||
		    (count <= 2 && samples >= 20))
			continue;
		if (end == STACK_CUT && event->sampling.stack_size &&
		    event->sampling.stack_size < NEARLY_LARGEST_COPY)
			vec_push(
				out,
				xasprintf(
					"%s stacks (%s) are cut because they are deeper than the stack copy of %s bytes; their inner frames are correct; record with --call-graph dwarf,65528, or with prof's default",
					format_count(count).text, format_share(count, samples).text,
					format_count(event->sampling.stack_size).text));
		else
			vec_push(out, xasprintf("%s stacks (%s) %s", format_count(count).text,
						format_share(count, samples).text,
						stack_end_advice(end)));
	}
}

struct module_share {
	uint64_t nameless, all; /* periods of leaves */
	uint32_t module;
};

static int compare_most_nameless(const void *a, const void *b)
{
	return -compare_leading_u64(a, b);
}

static char *nameless_caveat(const struct symbolizer *symbolizer, const struct module_share *share,
			     uint64_t period)
{
	const struct tables *tables = symbolizer->tables;
	const struct module *module = tables_module(tables, share->module);
	const char *path = tables_text(tables, module->path);
	struct short_text part = format_share(share->nameless, period);

	if (symbolizer->objects->origin && module->problem)
		return NULL; /* the reader of perf.data has one note for all such files */
	if (symbolizer->objects->origin && module->kind == MODULE_KERNEL)
		return xasprintf(
			"%s of the cost is in kernel code without symbols; report %son the machine that was recorded, or run 'perf archive' there and unpack the result in ~/.debug",
			part.text, geteuid() ? "with sudo " : "");
	if (module->problem)
		return xasprintf(
			"%s of the cost is in code with no names, because '%s' %s; keep that file in place and readable while recording",
			part.text, path, object_problem_text(module->problem));
	if (module->kind == MODULE_KERNEL)
		return xasprintf(
			"%s of the cost is in kernel code without symbols; record with sudo, or lower kernel.kptr_restrict",
			part.text);
	if (module->is_interpreter) /* its debug symbols would not name the user's functions */
		return xasprintf(
			"%s of the cost is in stripped functions of the interpreter %s, shown by address; 'prof help languages' tells how to see the functions that it runs",
			part.text, path_base(path));
	if (module->kind == MODULE_FILE)
		return xasprintf(
			"%s of the cost is in stripped functions of %s, shown by address; install its debug symbols (on Debian, its -dbgsym package) and report again",
			part.text, path_base(path));
	if (module->kind == MODULE_VDSO || !strcmp(path, "[uprobes]"))
		return NULL; /* there is no debug file to install */
	return xasprintf(
		"%s of the cost is in %s, which has no file to take symbols from; it may be JIT-compiled code",
		part.text, path);
}

static char *stale_caveat(struct symbolizer *symbolizer, const struct module_share *share)
{
	const struct object *object = symbolizer_object(symbolizer, share->module);

	if (!object || !object->problem || object->identity.kind != OBJECT_FILE)
		return NULL;
	return xasprintf(
		"'%s' %s, so its recorded function names are shown without source lines or inlined frames; restore the build that was profiled to see them",
		object->identity.path, object_problem_text(object->problem));
}

static char *go_caveat(struct symbolizer *symbolizer, const struct module_share *share)
{
	struct object *object = symbolizer_object(symbolizer, share->module);
	enum go_problem problem =
		object && object_is_readable(object) ? object_go_table(object)->problem : GO_FINE;

	if (!problem)
		return NULL;
	return xasprintf(
		"'%s' has a Go function table in a layout that prof does not know, so %s; prof knows Go 1.16 to 1.27",
		object->identity.path,
		problem == GO_UNKNOWN_TABLE
			? "its names and stacks come only from its symbols and debug info"
			: "its inlined calls and their lines are not shown");
}

void caveats_of_names(string_vec *out, const struct profile_event *event,
		      struct symbolizer *symbolizer, const struct slice *slice)
{
	SCOPED(drop_vec) VEC(struct module_share) shares = { 0 };
	const struct tables *tables = symbolizer->tables;
	size_t limit = out->count + MAX_NAMED_MODULES;
	/* If most of the CPU time is unsampled, advice about debug symbols would only distract. */
	SCOPED(drop_memory) char *unsampled = coverage_warning(event);
	bool names_matter = !unsampled || event->coverage.unsampled_ns < event->coverage.cpu_ns / 2;

	vec_for(bucket, &slice->buckets) {
		uint32_t leaf = symbolizer_leaf(
			symbolizer, aggregate_context(slice->aggregate, *bucket)->stack);
		const struct location *location = &symbolizer->locations.items[leaf];
		uint32_t module = tables_frame_function(tables, location->frame)->module;
		struct module_share *share = vec_at(&shares, module);
		uint64_t period = slice->aggregate->weights.items[*bucket].period;

		share->module = module;
		share->all += period;
		share->nameless += location->named ? 0 : period;
	}
	vec_sort(&shares, compare_most_nameless);
	vec_for(share, &shares) {
		char *caveat = NULL;

		if (!share->module || out->count >= limit)
			continue;
		if (percent_of(share->all, slice->weight.period) >= NOTABLE_NAMELESS_PERCENT)
			caveat = stale_caveat(symbolizer, share) ?: go_caveat(symbolizer, share);
		if (!caveat && names_matter &&
		    percent_of(share->nameless, slice->weight.period) >= NOTABLE_NAMELESS_PERCENT)
			caveat = nameless_caveat(symbolizer, share, slice->weight.period);
		if (caveat)
			vec_push(out, caveat);
	}
}
