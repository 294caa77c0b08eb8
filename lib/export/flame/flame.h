/* Flame graphs of one profile, or of the difference between two: a page, or a static picture. */
#pragma once

#include "lib/export/export.h"
#include "lib/query/comparison.h"

struct flame_side {
	struct export_job *job; /* timed; the sides' lists of events are in pairs */
	const char *title;
	size_t runs;
};

struct flame_request {
	struct flame_side sides[SIDE_COUNT];
	size_t side_count;
	bool by_share; /* what two sides are compared by */
	string_vec *caveats;
};

extern const struct export_format flamegraph_format;

/* A job's path that ends in .svg gives the picture, of the first event. */
struct error *flame_write(const struct flame_request *request, FILE *out);

void flame_draw_page(struct buffer *out, const struct flame_request *request);
void flame_draw_svg(struct buffer *out, const struct flame_request *request);
