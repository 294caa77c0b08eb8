#include "lib/analysis/allocators/jemalloc.h"

#include "lib/process/procfs.h"

#include <ctype.h>

#define SAMPLED "prof_malloc_sample_object"

enum {
	DEFAULT_LOG2 = 19
};

/* The mean that jemalloc's options give, or 0 if they leave profiling off. Later ones win. */
static uint64_t parse_options(char *options)
{
	bool is_on = false, is_active = true, are_threads_active = true;
	uint64_t log2 = DEFAULT_LOG2;

	for (char *value; (value = strsep(&options, ","));) {
		const char *key = strsep(&value, ":");

		if (!value)
			continue;
		if (!strcmp(key, "prof"))
			is_on = !strcmp(value, "true");
		else if (!strcmp(key, "prof_active"))
			is_active = !strcmp(value, "true");
		else if (!strcmp(key, "prof_thread_active_init"))
			are_threads_active = !strcmp(value, "true");
		else if (!strcmp(key, "lg_prof_sample"))
			log2 = strtoull(value, NULL, 0);
	}
	return is_on && is_active && are_threads_active ? heap_sampler_mean(SAMPLER_JEMALLOC, log2)
							: 0;
}

/* A program's own options are in its variable malloc_conf, and the environment overrides them. */
static uint64_t mean_at_launch(const struct sampler_search *s, const char *prefix,
			       const char *variable)
{
	uint64_t own_addr = image_pointer(s->image, search_address(s, prefix, "malloc_conf"));
	struct cursor own = cursor_of(elf_file_bytes_at(s->image->object->file, own_addr));
	SCOPED(drop_memory)
	char *options = xasprintf("%s,%s", own_addr ? cursor_string(&own) : "",
				  search_setting(s, variable));

	return parse_options(options);
}

static bool is_requested(const struct sampler_search *s, const char *prefix, const char *variable)
{
	vec_for(pid, &s->pids)
		if (!procfs_lacks_setting(*pid, "prof:true"))
			return true;
	return s->command && mean_at_launch(s, prefix, variable);
}

/*
 * jemalloc has two prefixes, which a build may choose: one for its interface, and one for its
 * internals. prof_recent_alloc_reset() is new in 5.3, and runs for each sampled block that is
 * freed. It gets an edata_t, whose second word is the block's address.
 */
static void examine(struct heap_sampler *out, const struct sampler_search *s, const char *control)
{
	GElf_Sym symbol;
	const char *sampled = search_by_suffix(s, SAMPLED, &symbol);
	SCOPED(drop_memory)
	char *prefix = xasprintf("%.*s", (int)(strlen(control) - strlen(JEMALLOC_MARK)), control),
	     *inner = xasprintf("%.*s", sampled ? (int)(strlen(sampled) - strlen(SAMPLED)) : 0,
				sampled ?: ""),
	     *variable = xasprintf("%sMALLOC_CONF", prefix);

	for (char *c = variable; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	out->kind = SAMPLER_JEMALLOC;
	out->name = "jemalloc";
	if (!sampled || !search_address(s, inner, "prof_recent_alloc_reset")) {
		if (is_requested(s, prefix, variable))
			out->advice = xstrdup(
				"its own sampling needs version 5.3 or later, built with --enable-prof, and its symbols (on Debian, libjemalloc2-dbgsym)");
		return;
	}
	out->allocated.event = xasprintf(
		"func:%s(size=arg3:u64,address=arg2:x64,counted=arg4:u64,rate=arg1:u64)", sampled);
	out->freed.event = xasprintf(
		"func:%sprof_recent_alloc_reset(address=+8(arg2):x64)/call-graph=none/", inner);
	out->rate_addr = search_address(s, inner, "lg_prof_sample");
	if (s->command)
		out->mean = mean_at_launch(s, prefix, variable);
	else if (search_read_lowest(s, search_address(s, inner, "opt_prof"), 1) &&
		 search_read_lowest(s, search_address(s, inner, "prof_active_state"), 1) &&
		 search_read_lowest(s, search_address(s, inner, "opt_prof_thread_active_init"), 1))
		out->mean = heap_sampler_mean(out->kind, search_read_lowest(s, out->rate_addr, 8));
	if (!out->mean)
		out->advice = xasprintf(
			"its own sampling is off; start the target with %s=prof:true,prof_active:true",
			variable);
}

bool jemalloc_examine(struct heap_sampler *out, const struct sampler_search *s)
{
	GElf_Sym symbol;
	const char *control = search_by_suffix(s, JEMALLOC_MARK, &symbol);

	if (control)
		examine(out, s, control);
	return control;
}
