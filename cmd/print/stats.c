/* What --stats shows. */
#include "cmd/print/print.h"
#include "lib/base/units.h"

static void print_figure(FILE *out, const char *name, uint64_t recording, uint64_t reading)
{
	fprintf(out, "  %-24s%14s%14s\n", name, format_count(recording).text,
		format_count(reading).text);
}

void print_stats(FILE *out, const struct report_stats *stats)
{
	const struct work_stats *a = &stats->recording, *b = &stats->reading;
	uint64_t samples = 0;

	fprintf(out, "\n%-26s%14s%14s\n", "# Work", "in record", "in report");
	print_figure(out, "ELF objects opened", a->objects_opened, b->objects_opened);
	print_figure(out, "ELF objects reused", a->objects_reused, b->objects_reused);
	print_figure(out, "rule cache hits", a->rule_hits, b->rule_hits);
	print_figure(out, "rule cache misses", a->rule_misses, b->rule_misses);
	fputs("\n# Why stacks ended\n", out);
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		samples += stats->by_stack_end[end];
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		if (stats->by_stack_end[end])
			fprintf(out, "  %-24s%14s%14s\n", stack_end_name(end),
				format_count(stats->by_stack_end[end]).text,
				format_share(stats->by_stack_end[end], samples).text);
}

static void json_work(struct json *json, const struct work_stats *work)
{
	json_open(json, '{');
	json_uint(json_key(json, "objects_opened"), work->objects_opened);
	json_uint(json_key(json, "objects_reused"), work->objects_reused);
	json_uint(json_key(json, "rule_hits"), work->rule_hits);
	json_uint(json_key(json, "rule_misses"), work->rule_misses);
	json_close(json, '}');
}

void json_stats(struct json *json, const struct report_stats *stats)
{
	json_open(json, '{');
	json_work(json_key(json, "record"), &stats->recording);
	json_work(json_key(json, "report"), &stats->reading);
	json_open(json_key(json, "stack_ends"), '{');
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		if (stats->by_stack_end[end])
			json_uint(json_key(json, stack_end_name(end)), stats->by_stack_end[end]);
	json_close(json, '}');
	json_close(json, '}');
}
