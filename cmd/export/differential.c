#include "cmd/export/differential.h"

static struct error *write_both_sides(struct export_job *old, FILE *out)
{
	return flame_write(&CONTAINER_OF(old, struct differential, jobs)->request, out);
}

static const struct export_format differential_format = { .name = "flamegraph",
							  .timed = true,
							  .write = write_both_sides };

struct error *differential_open(struct differential *d, struct sides *sides,
				struct sides_settings *settings, const struct view_settings *view,
				const char *path)
{
	struct input_settings both = { .paths = { settings->paths[SIDE_OLD],
						  settings->paths[SIDE_NEW] },
				       .path_count = SIDE_COUNT };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct input *input = sides_input(sides, settings, side);

		/*
		 * --percent-limit is not applied: it would prune different branches on each side,
		 * which would look like a change.
		 */
		d->jobs[side] = (struct export_job){
			.format = &differential_format,
			.view = { .keys = &view->keys,
				  .inverted = view->trees == TREES_CALLERS,
				  .leaves_only = view->self_only && !view->trees },
			.profile = &input->profile,
			.rules = &view->rules,
			.symbolizer = &input->symbolizer,
			.path = path,
		};
		export_init(&d->jobs[side]);
		sides->of[side].copy = &d->jobs[side].sink;
	}
	settings->input.any_order = false;
	return destination_open(&d->destination, d->jobs, *both.paths ? &both : &settings->input);
}

struct error *differential_write(struct differential *d, struct sides *sides, bool by_share)
{
	d->request = (struct flame_request){ .side_count = SIDE_COUNT,
					     .by_share = by_share,
					     .caveats = &sides->caveats };
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct export_job *job = &d->jobs[side];

		TRY(input_check_frames(sides->of[side].input, &job->aggregate, false));
		export_settle(job);
		job->events.count = 0;
		vec_for(pair, &sides->events)
			vec_push(&job->events, pair->of[side]);
		d->request.sides[side] = (struct flame_side){ job, sides->of[side].title,
							      sides->of[side].runs.count ?: 1 };
	}
	return destination_write(&d->destination, d->jobs);
}

void differential_release(struct differential *d)
{
	destination_release(&d->destination);
	export_release(&d->jobs[SIDE_OLD]);
	export_release(&d->jobs[SIDE_NEW]);
}
