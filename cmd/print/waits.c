#include "cmd/print/waits.h"

#include "cmd/print/print.h"
#include "lib/profile/waits.h"

enum {
	IDLE_ROWS = 8
};

static bool is_idle(void *tables, const struct sample_context *context)
{
	return tables_find_value(tables, context->labels, IDLE_LABEL);
}

static bool is_not_idle(void *tables, const struct sample_context *context)
{
	return !is_idle(tables, context);
}

static bool has_label(const struct section *s, const char *key)
{
	vec_for(bucket, &s->slice.buckets)
		if (tables_find_value(s->tables,
				      aggregate_context(s->slice.aggregate, *bucket)->labels, key))
			return true;
	return false;
}

static void print_part(FILE *out, const struct section *whole, struct section_request request,
		       const char *title, size_t width)
{
	SCOPED(section_release) struct section part;

	section_init(&part, &request);
	part.whole = whole->whole;
	if (!part.slice.weight.samples)
		return;
	fprintf(out, "\n# %s: %s", title, format_duration(part.slice.weight.period).text);
	print_section_table(out, &part, width);
}

void print_section_or_waits(FILE *out, const struct section *s, const struct section_request *given,
			    size_t width)
{
	if (s->event->kind != PROFILE_OFF_CPU || !s->is_overview || given->view->by_total ||
	    !has_label(s, WAIT_LABEL)) {
		print_section_table(out, s, width);
		return;
	}

	struct view_settings view = *given->view;
	struct section_request request = *given;
	SCOPED(key_list_release) key_list keys = { 0 };

	error_free(key_list_parse(&keys, "label:" WAIT_LABEL ",dso,sym"));
	view.keys = keys;
	view.self_only = true;
	request.view = &view;
	request.accept = is_not_idle;
	print_part(out, s, request,
		   view.rules.wall_clock ? "Time on a CPU, and waits that hold work up"
					 : "Waits that hold work up",
		   width);
	request.accept = is_idle;
	request.max_rows = MIN(request.max_rows ?: IDLE_ROWS, IDLE_ROWS);
	print_part(out, s, request, "Sleeps, and waits for work to arrive", width);
	print_section_labels(out, s, width);
	if (has_label(s, LOCK_LABEL))
		fputs("\n# 'prof locks' shows who held these locks.\n", out);
}
