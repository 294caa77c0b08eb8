/* The two sets of samples that prof diff compares: two recordings, or two parts of the input. */
#pragma once

#include "cmd/view/input.h"
#include "lib/query/comparison.h"

struct sides_settings {
	struct input_settings input;   /* its paths are merged, and the conditions divide them */
	const char *paths[SIDE_COUNT]; /* or else these name a recording for each side */
	condition_list conditions[SIDE_COUNT];
};

struct side_samples {
	struct input *input;
	char *title; /* its recording, or its conditions */
	struct aggregate aggregate;
	VEC(double) squares;	  /* of the periods, by bucket */
	id_vec runs;		  /* see struct comparison_side */
	struct sample_sink *copy; /* optional; set it before reading */
};

struct event_pair {
	uint32_t of[SIDE_COUNT];
};

/* Start with a zeroed one. It must not move. */
struct sides {
	struct side_samples of[SIDE_COUNT];
	VEC(struct event_pair) events;
	bool are_recordings; /* and not parts of the same ones */
	string_vec caveats;

	struct sides_settings *settings;
	struct input inputs[SIDE_COUNT];
	struct input *reading;
	struct sample_sink sink;
};

/* Where the side's samples will be read to. */
struct input *sides_input(struct sides *sides, const struct sides_settings *settings,
			  enum side side);

/* Fails unless both sides have samples, and an event in common. */
struct error *sides_read(struct sides *sides, struct sides_settings *settings,
			 struct view_settings *view);
void sides_release(struct sides *sides);

/* Keeps each caveat once, after `title` if that is not NULL. */
void sides_add_caveats(struct sides *sides, const char *title, const string_vec *caveats);

/* "old" or "new" */
const char *side_name(enum side side);
