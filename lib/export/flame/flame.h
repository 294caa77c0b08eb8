/*
 * Flame graphs of one profile, or of the difference between two, as an HTML page or a static SVG.
 */
#pragma once

#include "lib/export/export.h"
#include "lib/query/comparison.h"

struct flame_side {
	struct export_job *job; /* must be timed; events[i] of the two sides correspond */
	const char *title;
	size_t runs;
};

struct flame_request {
	struct flame_side sides[SIDE_COUNT];
	size_t side_count;
	bool by_share; /* compare two sides by share, not by cost */
	string_vec *caveats;
};

extern const struct export_format flamegraph_format;

/* Writes an SVG of the first event if the job's path ends in .svg, and otherwise the HTML page. */
struct error *flame_write(const struct flame_request *request, FILE *out);

void flame_draw_page(struct buffer *out, const struct flame_request *request);
void flame_draw_svg(struct buffer *out, const struct flame_request *request);
