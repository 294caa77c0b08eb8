/* Turns SDT markers into events: one for each marker name, with a uprobe at each of its sites. */
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/object/debugfile.h"
#include "lib/object/symtab.h"
#include "lib/probe/builder.h"

#include <elf.h>

/* Opened only if an operand names a variable. */
struct marker_symbols {
	const struct marker_file *file;
	struct elf_file *elf, *debug;
};

static void marker_symbols_release(struct marker_symbols *symbols)
{
	elf_file_free(symbols->elf);
	elf_file_free(symbols->debug);
}

/* Several static variables may have one name, and then we cannot know which is meant. */
static bool find_unique(const struct elf_file *file, const char *wanted, uint64_t *elf_addr)
{
	struct symbol_walk walk = symbol_walk_of(file);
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
	struct marker_symbols *symbols = context;

	if (!symbols->elf) {
		SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d", symbols->file->fd);

		symbols->elf = elf_file_open(path);
		if (symbols->elf)
			symbols->debug = debug_file_find(symbols->elf, symbols->file->notes.path,
							 &(struct notifier){ 0 }, NULL);
	}
	return find_unique(symbols->debug ?: symbols->elf, name, elf_addr);
}

static void note_shared_semaphore(semaphore_sites *sites, const struct marker_match *match)
{
	struct semaphore_site site = { match->file->notes.stamp.inode, match->site->file_offset,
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

static struct error *add_site(struct probe_builder *b, struct event *event,
			      const struct event_spec *spec, const struct marker_match *match,
			      size_t *most_operands)
{
	SCOPED(marker_symbols_release) struct marker_symbols symbols = { .file = match->file };
	SCOPED(drop_vec) sdt_operands operands = { 0 };
	SCOPED(fetch_plan_release) struct fetch_plan plan = { 0 };

	sdt_operands_parse(&operands, match->site->arguments, match->file->notes.machine);
	*most_operands = MAX(*most_operands, operands.count);
	fetch_plan_init(&plan, &(struct fetch_request){
				       .operands = &operands,
				       .spec = spec,
				       .wants_none = spec->use != USE_SAMPLE ||
						     b->events->request.only_counts,
				       .site_addr = match->site->elf_addr,
				       .machine = match->file->notes.machine,
				       .find_symbol = find_symbol,
				       .context = &symbols,
			       });
	note_shared_semaphore(&b->set->semaphores, match);
	return probe_builder_add_site(
		b, event,
		(struct probe_site){ match->file->fd, match->site->file_offset,
				     match->site->semaphore_offset, .fields = NULL },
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
 * Whether BPF can keep a --set-label marker's labels until the next sample. Stored labels are sent
 * by a program on the sampling events, which tracepoints and uprobes do not run. They would also
 * arrive out of order with the hits of any other span or label setter.
 */
static bool can_store_labels(struct probe_builder *b, const struct event_spec *spec)
{
	vec_for(other, b->events->request.specs)
		if (other->use != USE_SAMPLE &&
		    (other->use != USE_SET_LABEL || other->span != spec->span ||
		     spec_is_function(other)))
			return false;
	for (size_t i = 0; i < b->events->list->sampled; i++)
		if (event_has_hits(&b->events->list->events.items[i]))
			return false;
	return spec->use == USE_SET_LABEL && b->events->list->support.kernel_samples &&
	       probe_builder_has_bpf(b);
}

/* The matches from `first` up to `end` are the sites of one marker. */
static struct error *add_marker(struct probe_builder *b, const struct event_spec *spec,
				const struct marker_match *first, const struct marker_match *end,
				bool is_alone)
{
	SCOPED(drop_memory)
	char *name = xasprintf("%%%s:%s", first->site->provider, first->site->name);
	struct event *event = event_builder_add(b->events, spec, name, EVENT_MARKER);
	size_t operands = 0;

	if (first->site->side)
		return add_side_sites(b, event, spec, first, end);
	event->stores_labels = can_store_labels(b, spec);

	for (const struct marker_match *match = first; match < end; match++) {
		/* After identical code folding, two SDT notes may have the same address. */
		if (match->site->side || (match > first && !compare_matches(match, match - 1)))
			continue;

		struct error *err = add_site(b, event, spec, match, &operands);

		if (err)
			return error_wrap(err, "cannot probe %s in '%s'", name,
					  match->file->notes.path);
	}
	vec_for(argument, &spec->arguments)
		if (is_alone && argument->number > operands) {
			SCOPED(drop_memory) char *path = text_for_shell(first->file->notes.path);

			return error_new(
				ERROR_USAGE,
				"%s has %zu argument%s, so there is no arg%u; 'prof list sdt %s' shows them",
				name, operands, plural(operands), argument->number, path);
		}
	return NULL;
}

struct error *add_marker_events(struct probe_builder *b, const struct event_spec *spec)
{
	const char *pattern = spec->name + (*spec->name == '%' ? 1 : strlen("sdt_"));
	SCOPED(drop_vec) marker_matches matches = { 0 };

	TRY(probe_builder_prepare(b, spec));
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
