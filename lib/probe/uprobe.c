/* Markers as events: a probe at each site, and a kernel event for each set of like sites. */
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/event/builder.h"
#include "lib/object/debugfile.h"
#include "lib/object/symtab.h"

#include <elf.h>

/* Opened only if an operand names a variable. */
struct symbol_source {
	const struct marker_file *file;
	struct elf_file *elf, *debug;
};

static void symbol_source_release(struct symbol_source *source)
{
	elf_file_free(source->elf);
	elf_file_free(source->debug);
}

/* Several static variables may have one name, and then we cannot know which is meant. */
static bool find_unique(const struct elf_file *file, const char *wanted, uint64_t *elf_addr)
{
	struct symbol_walk walk = { .file = file };
	bool found = false;
	const char *name;
	GElf_Sym symbol;

	while (file && symbol_walk_next(&walk, &symbol, &name)) {
		if (strcmp(name, wanted) != 0 || GELF_ST_TYPE(symbol.st_info) == STT_TLS)
			continue;
		if (found && *elf_addr != symbol.st_value)
			return false;
		found = true;
		*elf_addr = symbol.st_value;
	}
	return found;
}

static bool find_symbol(void *context, const char *name, uint64_t *elf_addr)
{
	struct symbol_source *source = context;

	if (!source->elf) {
		SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d", source->file->fd);

		source->elf = elf_file_open(path);
		if (source->elf)
			source->debug = debug_file_find(source->elf, source->file->notes.path,
							&(struct notifier){ 0 }, NULL);
	}
	return find_unique(source->debug ?: source->elf, name, elf_addr);
}

static struct short_text probe_name(const struct event_list *list, unsigned int number)
{
	struct short_text name;

	snprintf(name.text, sizeof(name.text), "m%u_%08x", number, list->probe_tag);
	return name;
}

void event_list_count_probe_hits(const struct event_list *list, uint64_t *hits)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(map_release) struct map by_probe = { 0 };

	tracefs_read_profile(&list->tracefs, &text);
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		char *name = strstr(line, " m"), *end = NULL;
		uint64_t number = name ? strtoul(name + 2, &end, 10) : 0;

		if (number && *end == '_' && strtoul(end + 1, &end, 16) == list->probe_tag)
			map_put(&by_probe, number,
				MAX(map_get(&by_probe, number), 1) + strtoull(end, NULL, 10));
	}
	for (size_t i = 0; i < list->events.count; i++) {
		hits[i] = 0;
		/* The map holds each count + 1. */
		vec_for(source, &list->events.items[i].kernel_events)
			hits[i] += MAX(map_get(&by_probe, source->probe), 1) - 1;
	}
}

static void note_if_irregular(irregular_sites *sites, const struct marker_match *match)
{
	struct irregular_site site = { match->file->notes.stamp.inode, match->site->file_offset,
				       match->site->semaphore_offset, 0, NULL };

	vec_for(known, sites)
		if (known->inode == site.inode && known->file_offset == site.file_offset)
			return;
	if (!site.semaphore_offset || !match->site->shares_page ||
	    pread(match->file->fd, &site.first_byte, 1, (off_t)site.file_offset) != 1)
		return;
	site.file_name = xstrdup(path_base(match->file->notes.path));
	vec_push(sites, site);
}

static struct error *define_site(struct builder *b, unsigned int number, struct probe_site site,
				 const struct fetch_plan *plan)
{
	SCOPED(buffer_release) struct buffer fields = { 0 };
	fetch_plan_define(plan, &fields);
	site.fields = buffer_text(&fields);
	return tracefs_define(&b->list->tracefs, probe_name(b->list, number).text, &site);
}

/* Takes over the plan, for which the probe that was made last is the kernel event. */
static struct error *add_source(struct builder *b, struct event *event, struct fetch_plan *plan,
				bool has_prefixes_from_bpf)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	struct short_text name = probe_name(b->list, b->probes_made);

	TRY(tracefs_read_format(&b->list->tracefs, b->list->tracefs.group, name.text, &text));

	SCOPED(drop_trace_format)
	struct trace_format *format = trace_format_parse(buffer_text(&text));

	if (!format || !fetch_plan_locate(plan, format))
		return error_new(
			ERROR_FAILED,
			"the kernel describes the probe in a way that libtraceevent cannot read");

	if (has_prefixes_from_bpf)
		hit_place_prefixes(plan);

	struct kernel_event *source = event_add_tracepoint(event, trace_format_id(format));

	source->probe = b->probes_made;
	source->plan = *plan;
	*plan = (struct fetch_plan){ 0 };
	return NULL;
}

/* Fills in what BPF is to read at a site. Returns whether that is the strings' first bytes too. */
static bool plan_hit_program(struct builder *b, const struct event *event, struct fetch_plan *plan,
			     struct hit_site *out)
{
	if (event->thinning == THINNED_BY_BPF)
		out->rate = event_strata_rate(event);
	if (event->thinning == THINNED_BY_BPF && event->weight)
		hit_locate_argument(plan, event->weight - 1, &out->weight);
	if (event->stores_labels)
		hit_store_labels(plan, event->named_arguments, out);
	if (!hit_plan_has_strings(plan) || !builder_has_hit_program(b))
		return false;
	hit_take_over_prefixes(plan, out);
	/* The message of a hit that a filter drops must not be taken for the next hit's. */
	out->always_sends = event->filter != NULL;
	return true;
}

struct error *builder_add_probe(struct builder *b, struct event *event, struct probe_site site,
				struct fetch_plan *plan)
{
	vec_for(argument, &plan->arguments)
		if (argument->type.form == FORM_FLOAT &&
		    filter_mentions(event->filter, argument->key))
			return error_new(
				ERROR_USAGE,
				"the kernel's filters cannot compare a float such as '%s'; name it, and report with --where",
				argument->key);
	if (event->weight && plan->arguments.items[event->weight - 1].type.form == FORM_FLOAT)
		return error_new(
			ERROR_USAGE,
			"a weight is an integer, and that argument is a float; choose another");

	struct hit_program_site program_site = { .file_offset = site.offset };
	bool has_prefixes = plan_hit_program(b, event, plan, &program_site.reads);
	struct kernel_event *source = NULL;

	vec_for(other, &event->kernel_events)
		if (!source && fetch_plans_agree(&other->plan, plan) &&
		    !hit_sites_clash(&other->program_sites, &program_site))
			source = other;
	TRY(define_site(b, source ? source->probe : ++b->probes_made, site, plan));
	if (!source)
		TRY(add_source(b, event, plan, has_prefixes));
	if (has_prefixes || event->stores_labels || event->thinning == THINNED_BY_BPF)
		vec_push(&(source ?: &vec_last(&event->kernel_events))->program_sites,
			 program_site);
	return NULL;
}

static struct error *add_site(struct builder *b, struct event *event, const struct event_spec *spec,
			      const struct marker_match *match, size_t *most_operands)
{
	SCOPED(symbol_source_release) struct symbol_source symbols = { .file = match->file };
	SCOPED(drop_vec) sdt_operands operands = { 0 };
	SCOPED(fetch_plan_release) struct fetch_plan plan = { 0 };

	sdt_operands_parse(&operands, match->site->arguments, match->file->notes.machine);
	*most_operands = MAX(*most_operands, operands.count);
	fetch_plan_init(&plan, &(struct fetch_request){
				       .operands = &operands,
				       .spec = spec,
				       .wants_none = spec->use != USE_SAMPLE,
				       .site_addr = match->site->elf_addr,
				       .machine = match->file->notes.machine,
				       .find_symbol = find_symbol,
				       .context = &symbols,
			       });
	note_if_irregular(&b->list->irregular, match);
	return builder_add_probe(b, event,
				 (struct probe_site){ match->file->fd, match->site->file_offset,
						      match->site->semaphore_offset, NULL },
				 &plan);
}

static int compare_markers(const struct marker_match *a, const struct marker_match *b)
{
	return strcmp(a->site->provider, b->site->provider) ?: strcmp(a->site->name, b->site->name);
}

static int compare_matches(const void *left, const void *right)
{
	const struct marker_match *a = left, *b = right;

	return compare_markers(a, b) ?: COMPARE(a->file, b->file) ?: COMPARE(a->site->file_offset, b->site->file_offset);
}

/*
 * Stored labels are sent by a program on the sampling events, which tracepoints and probes do not
 * run. They would also be out of order with the hits of any other span or label setter.
 */
static bool can_store_labels(struct builder *b, const struct event_spec *spec)
{
	vec_for(other, b->request.specs)
		if (other->use != USE_SAMPLE &&
		    (other->use != USE_SET_LABEL || other->span != spec->span ||
		     spec_is_function(other)))
			return false;
	for (size_t i = 0; i < b->list->sampled; i++)
		if (b->list->events.items[i].kernel_events.items[0].attr.type ==
		    PERF_TYPE_TRACEPOINT)
			return false;
	return spec->use == USE_SET_LABEL && b->list->support.kernel_samples &&
	       builder_has_hit_program(b);
}

/* The matches from `first` up to `end` are the sites of one marker. */
static struct error *add_marker(struct builder *b, const struct event_spec *spec,
				const struct marker_match *first, const struct marker_match *end,
				bool is_alone)
{
	SCOPED(drop_memory)
	char *name = xasprintf("%%%s:%s", first->site->provider, first->site->name);
	struct event *event = builder_add_event(b, spec, name, EVENT_MARKER);
	size_t operands = 0;

	event->stores_labels = can_store_labels(b, spec);

	for (const struct marker_match *match = first; match < end; match++) {
		/* Identical code that the linker has folded has two notes for one place. */
		if (match > first && !compare_matches(match, match - 1))
			continue;

		struct error *err = add_site(b, event, spec, match, &operands);

		if (err)
			return error_wrap(err, "cannot probe %s in '%s'", name,
					  match->file->notes.path);
	}
	vec_for(argument, &spec->arguments)
		if (is_alone && argument->number > operands)
			return error_new(
				ERROR_USAGE,
				"%s has %zu argument%s, so there is no arg%u; 'prof list sdt %s' shows them",
				name, operands, plural(operands), argument->number,
				first->file->notes.path);
	return NULL;
}

struct error *builder_prepare_probes(struct builder *b, const struct event_spec *spec)
{
	if (spec->kernel_only)
		return error_new(ERROR_USAGE, "a %s is in user code; leave out ':k'",
				 spec_is_function(spec) ? "function probe" : "marker");
	if (spec->filter && spec->use == USE_SET_LABEL)
		return error_new(
			ERROR_USAGE,
			"with --filter, a label would outlast the hits that are left out; record them all, and report with --where");
	return tracefs_open(&b->list->tracefs);
}

struct error *builder_add_markers(struct builder *b, const struct event_spec *spec,
				  const char *pattern)
{
	SCOPED(drop_vec) marker_matches matches = { 0 };

	TRY(builder_prepare_probes(b, spec));
	TRY(marker_search_find(&b->markers, pattern, spec->file, &matches));
	vec_sort(&matches, compare_matches);
	for (size_t first = 0, end; first < matches.count; first = end) {
		for (end = first; end < matches.count &&
				  !compare_markers(&matches.items[first], &matches.items[end]);)
			end++;
		TRY(add_marker(b, spec, matches.items + first, matches.items + end,
			       end - first == matches.count));
	}
	return NULL;
}
