/* speedscope's own JSON: a profile for each event, with one thread's samples after another's. */
#include "lib/base/json.h"
#include "lib/base/map.h"
#include "lib/export/catalog.h"
#include "lib/export/formats.h"

enum {
	FLUSH_AT = 1 << 16
};

/* Consecutive samples of one thread that have the same context. */
struct run {
	uint64_t order; /* its thread, then its position */
	uint64_t period;
	uint32_t bucket;
};

struct speedscope {
	struct export_job *job;
	FILE *out;
	struct json json;
	struct shaper shaper;
	shown_stack frames;
	/* index + 1 in `frames`, by name and module */
	struct map frame_by_name; /* + 1; by module too */
	VEC(struct run) runs;
};

static void speedscope_release(struct speedscope *s)
{
	json_release(&s->json);
	shaper_release(&s->shaper);
	vec_release(&s->frames);
	map_release(&s->frame_by_name);
	vec_release(&s->runs);
}

static void flush_if_full(struct speedscope *s)
{
	if (s->json.text.size >= FLUSH_AT)
		json_flush(&s->json, s->out);
}

static uint32_t frame_of(struct speedscope *s, const struct shown_frame *shown)
{
	const struct location *location = shown_frame_location(s->job, shown);
	uint64_t key = pair_key(shown->name, location ? location->dso : 0);

	if (!map_get(&s->frame_by_name, key)) {
		vec_push(&s->frames, *shown);
		map_put(&s->frame_by_name, key, s->frames.count);
	}
	return map_get(&s->frame_by_name, key) - 1;
}

/* Returns the event's total period. */
static uint64_t find_runs(struct speedscope *s, uint32_t event)
{
	SCOPED(drop_vec) id_vec last_run = { 0 }; /* + 1, by thread */
	uint64_t total = 0;

	s->runs.count = 0;
	vec_for(sample, &s->job->samples) {
		const struct sample_context *context = export_context(s->job, sample->bucket);
		uint32_t *last = vec_at(&last_run, context->thread);

		if (context->event != event)
			continue;
		if (!*last || s->runs.items[*last - 1].bucket != sample->bucket) {
			vec_push(&s->runs, (struct run){ pair_key(context->thread, s->runs.count),
							 0, sample->bucket });
			*last = s->runs.count;
		}
		s->runs.items[*last - 1].period += sample->period;
		total += sample->period;
	}
	vec_sort(&s->runs, compare_leading_u64);
	return total;
}

static void add_runs(struct speedscope *s)
{
	struct json *json = &s->json;

	json_open(json_key(json, "samples"), '[');
	vec_for(run, &s->runs) {
		const shown_stack *stack = shaper_stack(&s->shaper, run->bucket);

		json_open(json, '[');
		vec_for(shown, stack)
			json_uint(json, frame_of(s, shown));
		json_close(json, ']');
		flush_if_full(s);
	}
	json_close(json, ']');
	json_open(json_key(json, "weights"), '[');
	vec_for(run, &s->runs) {
		json_uint(json, run->period);
		flush_if_full(s);
	}
	json_close(json, ']');
}

static void add_profile(struct speedscope *s, uint32_t event)
{
	const char *unit = catalog_event_unit(s->job, event);
	struct json *json = &s->json;

	json_open(json, '{');
	json_string(json_key(json, "type"), "sampled");
	json_string(json_key(json, "name"), export_event(s->job, event)->name);
	json_string(json_key(json, "unit"), strcmp(unit, "count") ? unit : "none");
	json_uint(json_key(json, "startValue"), 0);
	json_uint(json_key(json, "endValue"), find_runs(s, event));
	add_runs(s);
	json_close(json, '}');
}

static void add_frames(struct speedscope *s)
{
	const struct tables *tables = s->job->symbolizer->tables;
	struct json *json = &s->json;

	json_open(json_key(json, "frames"), '[');
	vec_for(shown, &s->frames) {
		const struct location *location = shown_frame_location(s->job, shown);

		json_open(json, '{');
		json_bytes(json_key(json, "name"), tables_string(tables, shown->name));
		if (location)
			json_bytes(json_key(json, "file"),
				   tables_string(tables, location->file ?: location->dso));
		json_close(json, '}');
		flush_if_full(s);
	}
	json_close(json, ']');
}

static struct error *write_speedscope(struct export_job *job, FILE *out)
{
	SCOPED(speedscope_release) struct speedscope s = { .job = job, .out = out };
	SCOPED(drop_memory) char *exporter = xasprintf("prof@%s", job->version);
	struct json *json = &s.json;

	shaper_init(&s.shaper, job);
	json_open(json, '{');
	json_string(json_key(json, "$schema"),
		    "https://www.speedscope.app/file-format-schema.json");
	json_string(json_key(json, "exporter"), exporter);
	json_string(json_key(json, "name"), job->profile->target ?: "");
	json_open(json_key(json, "profiles"), '[');
	vec_for(event, &job->events)
		add_profile(&s, *event);
	json_close(json, ']');
	json_open(json_key(json, "shared"), '{');
	add_frames(&s);
	json_close(json, '}');
	json_close(json, '}');
	json_end_line(json, out);
	return NULL;
}

const struct export_format speedscope_format = {
	.name = "speedscope",
	.suffixes = (const char *const[]){ ".speedscope", ".speedscope.json", NULL },
	.timed = true,
	.write = write_speedscope,
};
