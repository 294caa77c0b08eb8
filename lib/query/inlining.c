#include "lib/query/inlining.h"

#include "lib/symbol/short_name.h"

uint32_t location_holder(const struct symbolizer *symbolizer, uint32_t location)
{
	const struct location *locations = symbolizer->locations.items;

	/* What a JIT compiler inlines is a frame of its own, so its holder is not known. */
	while (location + 1 < symbolizer->locations.count &&
	       locations[location + 1].frame == locations[location].frame)
		location++;
	return locations[location].inlined ? 0 : locations[location].function;
}

void inlining_find(inlining *out, const struct symbolizer *symbolizer)
{
	vec_for(location, &symbolizer->locations) {
		struct inlined_function *function = vec_at(out, location->function);
		uint32_t holder = location->inlined
					  ? location_holder(symbolizer,
							    location - symbolizer->locations.items)
					  : 0;

		function->is_also_called |= !holder;
		function->has_other_holders |=
			holder && function->holder && holder != function->holder;
		function->holder = function->holder ?: holder;
	}
}

void inlining_add_mark(struct buffer *out, const struct tables *tables,
		       struct inlined_function function, size_t width)
{
	enum {
		SHORTEST_HOLDER = 8
	};
	const char *start = function.is_also_called ? " [partly in " : " [in ",
		   *end = function.has_other_holders ? " etc]" : "]";
	size_t fixed = strlen(start) + strlen(end);
	SCOPED(buffer_release) struct buffer holder = { 0 };

	if (!function.holder)
		return;
	if (width < fixed + SHORTEST_HOLDER) {
		buffer_add_text(out, " [in]");
		return;
	}
	text_escape(&holder, tables_string(tables, function.holder));
	buffer_add_text(out, start);
	short_name(out, buffer_text(&holder), width - fixed);
	buffer_add_text(out, end);
}
