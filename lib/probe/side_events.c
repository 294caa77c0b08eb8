/*
 * Turns a libside event into uprobes. The program calls side_call(state, arguments) while the event
 * is enabled, so one uprobe is there, with a filter on the names in the event's description.
 *
 * A second uprobe enables the event: its reference counter is a part of the `enabled` word, which
 * the kernel therefore clears however prof ends. It must be in the counter's own file, and have an
 * address that no other counter's has. So it goes on zeros in the p_paddr of a program header,
 * which nothing reads or executes.
 */
#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/probe/builder.h"
#include "lib/probe/func/plan.h"

enum {
	MAX_FETCHED_FIELDS = 24 /* the kernel fetches 128 values, and a string takes several */
};

static struct argument_spec argument_of(const struct side_event *event, size_t i, char *key)
{
	static const enum value_form forms[] = {
		[SIDE_UNSIGNED] = FORM_UNSIGNED, [SIDE_SIGNED] = FORM_SIGNED,
		[SIDE_POINTER] = FORM_HEX,	 [SIDE_FLOAT] = FORM_FLOAT,
		[SIDE_STRING] = FORM_STRING,
	};
	const struct side_field *field = &event->fields.items[i];

	if (!field->kind)
		return (struct argument_spec){ .key = key };
	return (struct argument_spec){
		.key = key,
		.number = 2,
		.depth = 2,
		.offsets = { 0, (int64_t)i * SIDE_ARGUMENT_SIZE + SIDE_ARGUMENT_VALUE },
		.type = { forms[field->kind], field->size },
		.names = &field->names,
	};
}

static struct error *choose_field(const struct side_event *event, const struct argument_spec *given,
				  struct event_spec *out)
{
	if (given->depth || given->type.form || given->number > event->fields.count)
		return error_new(
			ERROR_USAGE,
			"'%s' must be one whole field of %%%s:%s, written as argN with no type; 'prof list sdt' shows them",
			given->key, event->provider, event->name);
	vec_push(&out->arguments, argument_of(event, given->number - 1, given->key));
	return NULL;
}

/* Every field is an argument. Returns how many are readable; those come first, and are labels. */
static size_t choose_all_fields(const struct side_event *event, struct event_spec *out)
{
	size_t readable = 0;

	for (size_t i = 0; i < event->fields.count; i++) {
		struct side_field *field = &event->fields.items[i];

		if (!field->kind || readable == MAX_FETCHED_FIELDS) {
			vec_push(&out->arguments, (struct argument_spec){ .key = field->name });
			continue;
		}
		vec_add(&out->arguments);

		struct argument_spec *slot = &out->arguments.items[readable++];

		memmove(slot + 1, slot, (out->arguments.count - readable) * sizeof(*slot));
		*slot = argument_of(event, i, field->name);
	}
	return readable;
}

static struct error *add_site(struct probe_builder *b, struct event *event,
			      const struct event_spec *fields, struct probe_site site)
{
	SCOPED(drop_vec) sdt_operands operands = { 0 };
	SCOPED(fetch_plan_release) struct fetch_plan plan = { 0 };

	sdt_operands_parse(&operands, HOST_MACHINE == EM_X86_64 ? "8@%rdi 8@%rsi" : "8@x0 8@x1",
			   HOST_MACHINE);
	fetch_plan_init(&plan, &(struct fetch_request){ .operands = &operands,
							.spec = fields,
							.hidden_operands = operands.count,
							.machine = HOST_MACHINE });
	for (int is_name = 0; is_name <= 1 && operands.count; is_name++)
		fetch_plan_add_filter_text(
			&plan, is_name ? "_name" : "_provider",
			xasprintf("+0(+%d(+%d(%%%s)))",
				  is_name ? SIDE_DESCRIPTION_NAME : SIDE_DESCRIPTION_PROVIDER,
				  SIDE_STATE_DESCRIPTION, operands.items[0].reg));
	return probe_builder_add_site(b, event, site, &plan);
}

/* An event's place depends on its position in the file, so that two runs at once usually agree. */
static struct error *place_counter(struct probe_builder *b, const struct marker_match *match,
				   struct probe_site *out)
{
	/* A zero byte starts a valid instruction on x86-64, as a zero word is one on arm64. */
	const uint64_t step = HOST_MACHINE == EM_X86_64 ? 1 : 4, zeros = sizeof(uint32_t);
	Elf64_Ehdr header = { 0 };
	int fd = match->file->fd;
	size_t places =
		pread(fd, &header, sizeof(header), 0) > 0 ? header.e_phnum * zeros / step : 0;

	for (size_t i = 0; i < places; i++) {
		uint64_t place = (match->site - match->file->notes.sites.items + i) % places * step;
		uint64_t word = header.e_phoff + place / zeros * sizeof(Elf64_Phdr) +
				offsetof(Elf64_Phdr, p_paddr) + zeros;
		uint64_t offset = word + place % zeros, key = pair_key(fd, offset);
		uint32_t old = 1;

		if (pread(fd, &old, zeros, (off_t)word) <= 0 || old ||
		    (map_get(&b->side_counters, key) ?: match->site->semaphore_offset) !=
			    match->site->semaphore_offset)
			continue;
		map_put(&b->side_counters, key, match->site->semaphore_offset);
		*out = (struct probe_site){ fd, offset, match->site->semaphore_offset,
					    .fields = NULL };
		return NULL;
	}
	return error_new(ERROR_USAGE,
			 "at most %zu libside events of '%s' can be enabled at once; choose fewer",
			 places, match->file->notes.path);
}

/* libside is one of the target's files, linked into the event's file, or one of the system's. */
static struct error *probe_calls(struct probe_builder *b, struct event *event,
				 const struct event_spec *fields, const struct marker_match *match)
{
	static const struct notifier silence;
	const char *const files[] = { NULL, match->file->notes.path, "libside" };
	const char *function = match->site->side->is_variadic ? "side_call_variadic" : "side_call";

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		SCOPED(function_search_release) struct function_search search = { 0 };

		function_search_init(&search, function, b->request->demangle, &silence);
		error_free(images_choose(&b->images, files[i], &search.images)
				   ?: function_search_list(&search));
		vec_for(found, &search.found) {
			struct probe_site site = { .fd = found->location.image->fd };
			struct planned_site entry;
			uint64_t loop_addr;

			TRY(plan_entry(found, &entry, &loop_addr));
			image_file_offset(entry.image, entry.insn.addr, &site.offset);
			TRY(add_site(b, event, fields, site));
		}
		if (search.found.count)
			return NULL;
	}
	return error_new(
		ERROR_FAILED,
		"%s is a libside event, but neither the target nor the system has %s(); name the program that uses it as the command, or with -p",
		event->name, function);
}

static void release_arguments(struct event_spec *spec)
{
	vec_release(&spec->arguments);
}

struct error *add_side_sites(struct probe_builder *b, struct event *event,
			     const struct event_spec *spec, const struct marker_match *first,
			     const struct marker_match *end)
{
	const struct side_event *side = first->site->side;
	SCOPED(release_arguments) struct event_spec fields = { 0 };
	SCOPED(drop_memory) char *filter = event->filter;
	bool is_ambiguous = false;

	for (const struct marker_match *match = first; match < end; match++)
		is_ambiguous |= strcmp(match->site->arguments, first->site->arguments) != 0;
	event->filter =
		xasprintf("_provider == \"%s\" && _name == \"%s\"%s%s%s", side->provider,
			  side->name, filter ? " && (" : "", filter ?: "", filter ? ")" : "");
	if (is_ambiguous && spec->arguments.count)
		return error_new(
			ERROR_USAGE,
			"there are several events %s, with different fields; add @FILE to choose one, or name no fields",
			event->name);
	if (is_ambiguous)
		notify(&b->markers.notifier,
		       "there are several events %s, with different fields, so no field is read",
		       event->name);
	vec_for(given, &spec->arguments)
		TRY(choose_field(side, given, &fields));
	if (!spec->arguments.count && !is_ambiguous)
		event->named_arguments = choose_all_fields(side, &fields);
	for (const struct marker_match *match = first; match < end; match++) {
		struct probe_site counter = { 0 };

		TRY(place_counter(b, match, &counter));
		TRY(add_site(b, event, &fields, counter));
		if (match->site->shares_page)
			vec_push(&b->set->semaphores,
				 (struct semaphore_site){
					 match->file->notes.stamp.inode, counter.offset,
					 counter.semaphore_offset, 0,
					 xstrdup(path_base(match->file->notes.path)) });
	}
	return probe_calls(b, event, &fields, first);
}
