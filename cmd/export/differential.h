/* The flame graph of prof diff. */
#pragma once

#include "cmd/export/destination.h"
#include "cmd/view/sides.h"
#include "lib/export/flame/flame.h"

/* Zero-initialise it. It points into itself, so it must not be moved or copied. */
struct differential {
	struct export_job jobs[SIDE_COUNT];
	struct flame_request request;
	struct destination destination;
};

/* Call this before sides_read(), so that the export jobs receive each side's samples. */
struct error *differential_open(struct differential *d, struct sides *sides,
				struct sides_settings *settings, const struct view_settings *view,
				const char *path);
struct error *differential_write(struct differential *d, struct sides *sides, bool by_share);
void differential_release(struct differential *d);
