/* A long wait is recorded in parts, so that live views see it. This joins the parts again. */
#pragma once

#include "lib/base/map.h"
#include "lib/profile/profile.h"

/* The caller sets the first two members. */
struct wait_joiner {
	const struct tables *tables;
	struct sample_sink *next;
	struct map positions; /* + 1, by task */
	VEC(struct sample) waits;
};

/* Takes an off-CPU sample. `next` gets a task's wait once its following one has come. */
struct error *wait_joiner_take(struct wait_joiner *joiner, const struct sample *sample);

/* Passes on each task's last wait. */
struct error *wait_joiner_finish(struct wait_joiner *joiner);

void wait_joiner_release(struct wait_joiner *joiner);
