/* The two sets of samples that prof diff compares: two recordings, or two parts of the input. */
#pragma once

#include "cmd/view/input.h"
#include "lib/query/comparison.h"

struct sides_settings {
	struct input_settings input;   /* merged, and then split by `conditions` */
	const char *paths[SIDE_COUNT]; /* if set, one recording for each side instead */
	condition_list conditions[SIDE_COUNT];
};

struct side_samples {
	struct input *input;
	char *title; /* its recording, or its conditions */
	struct aggregate aggregate;
	VEC(double) squares;	  /* the sum of squared periods, by bucket */
	id_vec runs;		  /* see struct comparison_side */
	uint64_t calls, call_ns;  /* its samples that are spans, and their time */
	struct sample_sink *copy; /* also gets the side's samples; may be NULL */
};

struct event_pair {
	uint32_t of[SIDE_COUNT];
};

/* Zero-initialise it. It points into itself, so it must not be moved or copied. */
struct sides {
	struct side_samples of[SIDE_COUNT];
	VEC(struct event_pair) events;
	bool are_recordings; /* the sides are different recordings, not parts of the same ones */
	bool are_by_duration, keeps_durations;
	string_vec caveats;

	struct sides_settings *settings;
	struct input inputs[SIDE_COUNT];
	struct input *reading;
	struct sample_sink sink;
};

bool sides_are_by_duration(const struct sides_settings *settings);

/* The input that sides_read() will read this side's samples into. */
struct input *sides_input(struct sides *sides, const struct sides_settings *settings,
			  enum side side);

/* Fails unless both sides have samples, and an event in common. */
struct error *sides_read(struct sides *sides, struct sides_settings *settings,
			 struct view_settings *view);
void sides_release(struct sides *sides);

/* Adds the warnings that are new, each prefixed with `title` unless that is NULL. */
void sides_add_caveats(struct sides *sides, const char *title, const string_vec *caveats);

/* "old" or "new" */
const char *side_name(enum side side);
