#include "lib/query/function_choice.h"

#include "lib/base/text.h"
#include "lib/symbol/demangle.h"

enum {
	LISTED_MATCHES = 5
};

bool function_is_named(const char *name, const char *wanted)
{
	return !strcmp(name, wanted) ||
	       (text_starts_with(name, wanted) && name_without_parameters(name) == strlen(wanted));
}

/* Appends the string ids of the names of all functions on the stacks, each once. */
static void list_names(struct symbolizer *symbolizer, const struct aggregate *aggregate,
		       id_vec *out)
{
	SCOPED(drop_vec) VEC(bool) seen_stacks = { 0 }, seen_names = { 0 };
	SCOPED(drop_vec) id_vec frames = { 0 };

	for (uint32_t bucket = 1; bucket < aggregate->weights.count; bucket++) {
		for (uint32_t stack = aggregate_context(aggregate, bucket)->stack;
		     stack && !*vec_at(&seen_stacks, stack);
		     stack = tables_stack(symbolizer->tables, stack)->caller) {
			seen_stacks.items[stack] = true;
			vec_push(&frames, tables_stack(symbolizer->tables, stack)->frame);
			symbolizer_locations(symbolizer, vec_last(&frames));
		}
	}
	vec_for(frame, &frames) {
		struct location_range range = symbolizer_locations(symbolizer, *frame);

		for (uint32_t i = range.first; i < range.end; i++) {
			uint32_t name = symbolizer->locations.items[i].function;

			if (!*vec_at(&seen_names, name))
				vec_push(out, name);
			seen_names.items[name] = true;
		}
	}
}

struct error *function_choose(struct symbolizer *symbolizer, const struct aggregate *aggregate,
			      const char *wanted, char **out)
{
	SCOPED(drop_vec) id_vec names = { 0 };
	SCOPED(buffer_release) struct buffer list = { 0 };
	struct suggestion near = { .word = wanted };
	const char *match = NULL;
	size_t matches = 0;

	list_names(symbolizer, aggregate, &names);
	vec_for(id, &names) {
		const char *name = tables_text(symbolizer->tables, *id);

		if (function_is_named(name, wanted)) {
			*out = xstrdup(wanted);
			return NULL;
		}
		if (strlen(name) <= 2 * strlen(wanted))
			suggestion_offer(&near, name);
		if (!strstr(name, wanted))
			continue;
		match = name;
		if (++matches <= LISTED_MATCHES)
			buffer_printf(&list, "%s'%.100s'", list.size ? ", " : "", name);
	}
	if (matches == 1) {
		*out = xstrdup(match);
		return NULL;
	}
	if (matches)
		return error_new(ERROR_FAILED,
				 "%zu functions have '%s' in their names; choose one of %s%s",
				 matches, wanted, buffer_text(&list),
				 matches > LISTED_MATCHES ? " and so on" : "");

	struct error *err = error_new(ERROR_FAILED, "no sample has the function '%s'", wanted);

	err->errnum = ENOENT;
	return near.best ? error_advise(err, "did you mean '%s'?", near.best)
			 : error_advise(err, "'prof report' lists the functions that were sampled");
}
