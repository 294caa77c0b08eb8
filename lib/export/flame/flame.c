#include "lib/export/flame/flame.h"

#include "lib/base/text.h"

struct error *flame_write(const struct flame_request *request, FILE *out)
{
	const struct export_job *job = request->sides[0].job;
	SCOPED(buffer_release) struct buffer text = { 0 };
	bool is_picture = text_ends_with(job->path, ".svg");

	if (is_picture && job->events.count > 1)
		vec_push(
			request->caveats,
			xasprintf(
				"the SVG shows only '%s'; choose another event with --only-event, or write an .html page, which has all events",
				export_event(job, job->events.items[0])->name));
	(is_picture ? flame_draw_svg : flame_draw_page)(&text, request);
	fwrite(text.data, 1, text.size, out);
	return NULL;
}

static struct error *write_flamegraph(struct export_job *job, FILE *out)
{
	return flame_write(
		&(struct flame_request){ .sides = { { job, job->profile->target ?: "", 1 } },
					 .side_count = 1,
					 .caveats = &job->caveats },
		out);
}

const struct export_format flamegraph_format = {
	.name = "flamegraph",
	.suffixes = (const char *const[]){ ".html", ".htm", ".svg", NULL },
	.timed = true,
	.write = write_flamegraph,
};
