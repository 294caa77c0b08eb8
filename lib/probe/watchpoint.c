/* mem:SYMBOL, a hardware watchpoint on a variable. */
#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/probe/builder.h"
#include "lib/probe/func/search.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

enum {
	LONGEST_WATCH = 8,
	MAX_WATCHES = 4
};

struct variable {
	struct image *image; /* NULL for a run-time address */
	GElf_Sym symbol;
};

/* Parses and removes the :w or :rw at the end of `name`. */
static struct error *parse_access(char *name, uint32_t *out)
{
	char *colon = strrchr(name, ':');

	*out = HW_BREAKPOINT_RW;
	if (!colon || (colon > name && colon[-1] == ':'))
		return NULL;
	*colon++ = 0;
	if (!strcmp(colon, "w"))
		*out = HW_BREAKPOINT_W;
	else if (strcmp(colon, "rw") != 0 && strcmp(colon, "wr") != 0)
		return error_new(
			ERROR_USAGE,
			"the processor cannot watch for '%s'; write :w for writes, or :rw for reads as well",
			colon);
	return NULL;
}

/*
 * The executable is searched first, since a copy relocation makes its copy of a library's variable
 * the one in use.
 */
static struct error *find_variable(struct function_search *search, struct variable *out)
{
	const char *wanted = search->pattern.text, *name;
	GElf_Sym symbol;

	vec_for(image, &search->images) {
		for (struct image_symbols all = image_symbols_of(*image);
		     image_symbols_next(&all, &symbol, &name);) {
			int type = GELF_ST_TYPE(symbol.st_info);

			if ((type != STT_OBJECT && type != STT_TLS) ||
			    !function_search_matches(search,
						     (struct bytes){ name, strcspn(name, "@") }))
				continue;
			if (type == STT_TLS)
				return error_new(
					ERROR_FAILED,
					"'%s' is thread-local, and a watchpoint has one address; watch one thread's copy as mem:0xADDRESS:w",
					wanted);
			if (out->image && out->symbol.st_value != symbol.st_value)
				return error_new(
					ERROR_FAILED,
					"%s has several variables named '%s'; watch one as mem:0xADDRESS:w, or rename it",
					image_path(*image), wanted);
			*out = (struct variable){ *image, symbol };
		}
		if (out->image)
			return NULL;
	}
	return error_new(
		ERROR_USAGE,
		"there is no variable '%s' in the target or the libraries that it links; check its name with nm -C, and for a stripped file install its debug symbols",
		wanted);
}

static struct error *locate(struct probe_builder *b, const struct event_spec *spec,
			    const char *name, struct variable *out)
{
	SCOPED(function_search_release)
	struct function_search search = { 0 };

	function_search_init(&search, name, b->request->demangle, NULL);
	if (parse_uint(name, &out->symbol.st_value))
		return NULL;
	TRY(images_choose(&b->images, spec->file, &search.images));
	return find_variable(&search, out);
}

/* The processor watches 1, 2, 4 or 8 bytes at a multiple of that. */
static uint64_t watchable_length(uint64_t addr, uint64_t size)
{
	uint64_t length = LONGEST_WATCH;

	while (length > size || addr % length)
		length /= 2;
	return length;
}

static struct error *check_watch(const struct probe_builder *b, const struct event_spec *spec)
{
	size_t count = 0;

	vec_for(event, &b->events->list->events)
		count += event->kind == EVENT_WATCHPOINT;
	if (!HOST_HAS_WATCHPOINTS)
		return error_new(
			ERROR_FAILED,
			"prof has no watchpoints on arm64, where some kernels would hang the target on one that runs a BPF program; use func: probes on the functions that write the variable");

	if ((spec->use != USE_SAMPLE && !spec->analysis) || spec->arguments.count || spec->filter)
		return error_new(ERROR_USAGE,
				 "a watchpoint has no arguments, filter or labels; write -e %s",
				 spec->name);
	if (count == MAX_WATCHES)
		return error_new(ERROR_USAGE,
				 "the processor has only %d watchpoints; give fewer mem: events",
				 MAX_WATCHES);
	return NULL;
}

static struct watched_file watch_of(const struct variable *variable)
{
	const struct elf_file *file = variable->image->object->file;

	vec_for(segment, &file->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			return (struct watched_file){ .inode = file->stat.st_ino,
						      .is_fixed = file->header.e_type == ET_EXEC,
						      .code_offset = segment->p_offset,
						      .code_addr = segment->p_vaddr };
	return (struct watched_file){ .inode = file->stat.st_ino };
}

static struct error *add_event(struct probe_builder *b, const struct event_spec *spec,
			       struct perf_event_attr attr, const struct variable *variable)
{
	struct event *event = event_builder_add(b->events, spec, spec->name, EVENT_WATCHPOINT);

	event_set_unit(event, attr.bp_type == HW_BREAKPOINT_W ? "writes" : "accesses");
	event->user_only = spec->user_only || !b->events->list->support.kernel_samples;
	if (variable->image)
		event->watch = watch_of(variable);
	event_set_rate(event, &attr);
	attr.exclude_kernel = event->user_only;
	attr.exclude_user = spec->kernel_only;
	vec_add(&event->kernel_events)->attr = attr;

	int errnum = b->events->request.trial(&attr);

	return errnum ? error_advise(
				error_from_errno(errnum, "cannot set a watchpoint for %s",
						 spec->name),
				"a watchpoint needs a user-space address and a free debug register")
		      : NULL;
}

struct error *add_watchpoint_event(struct probe_builder *b, const struct event_spec *spec)
{
	SCOPED(drop_memory) char *name = xstrdup(spec->name + strlen("mem:"));
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT, .exclude_hv = 1 };
	struct variable variable = { 0 };
	uint64_t offset = 0;

	TRY(check_watch(b, spec));
	TRY(parse_access(name, &attr.bp_type));

	char *plus = strrchr(name, '+');

	if (plus && parse_uint(plus + 1, &offset))
		*plus = 0;
	TRY(locate(b, spec, name, &variable));

	/* A bare address has no symbol, so any length is accepted. */
	uint64_t size = variable.symbol.st_size ?: offset + (spec->length ?: LONGEST_WATCH);
	uint64_t wanted = spec->length ?: size - offset;

	if (offset >= size || wanted > size - offset)
		return error_new(ERROR_USAGE,
				 "'%s' has only %" PRIu64 " bytes; use a smaller +OFFSET or len=",
				 name, size);
	attr.bp_addr = variable.symbol.st_value + offset;
	attr.bp_len = watchable_length(attr.bp_addr, wanted);
	if (attr.bp_len < wanted)
		notify(&b->events->request.notifier,
		       "%s watches only the first %u of %" PRIu64
		       " bytes; choose others with mem:SYMBOL+OFFSET:w/len=BYTES/",
		       spec->name, (unsigned int)attr.bp_len, wanted);
	return add_event(b, spec, attr, &variable);
}
