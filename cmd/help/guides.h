/* The guides that `prof help TOPIC` prints. help.mk builds them into prof from Documentation/. */
#pragma once

#include "lib/base/vec.h"

struct guide {
	const char *topic;   /* "markers" */
	const char *summary; /* one line, for the list of topics */
	const char *text;
};

struct guides {
	VEC(struct guide) list; /* sorted by topic */
	char *storage;		/* holds the strings of `list` */
};

void guides_init(struct guides *guides);
void guides_release(struct guides *guides);

/* Returns NULL if there is no guide to `topic`. */
const struct guide *guides_find(const struct guides *guides, const char *topic);
