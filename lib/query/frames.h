/* --frames: which frames a view shows of a stack that has both native and managed ones. */
#pragma once

#include "lib/query/aggregate.h"
#include "lib/query/own_frames.h"

enum frames_choice {
	SHOW_DEFAULT, /* the command has yet to choose; the filter treats it as SHOW_MIXED */
	SHOW_MIXED,   /* the interpreter's own C frames are folded into the managed ones, and waits
			 end in the program's own function */
	SHOW_ALL,
	SHOW_NATIVE,
	SHOW_MANAGED,
	SHOW_END,
};

#define FRAMES_CHOICES "mixed all native managed"

struct error *frames_choice_parse(const char *text, enum frames_choice *out);
const char *frames_choice_name(enum frames_choice choice);

/* The choice after this one, for a key that goes through them. */
enum frames_choice frames_choice_next(enum frames_choice choice);

struct filtered_stack {
	uint32_t stack; /* without the frames that the choice leaves out */
	bool is_known, has_managed;
	bool needs_native; /* its managed frames were found by unwinding the native ones */
};

/* Maps stacks to those that are shown, adding them to the tables. The caller sets four members. */
struct frame_filter {
	struct tables *tables;
	enum frames_choice choice;
	bool no_inlines; /* leave out the managed frames that were inlined */
	struct own_frames own_frames;

	uint32_t generation;
	uint32_t modules_seen;
	bool has_managed; /* among those modules */
	VEC(struct filtered_stack) by_stack;
	id_vec path;
};

void frame_filter_release(struct frame_filter *filter);

/* With SHOW_MANAGED, a stack without managed frames becomes a placeholder. Else it is unchanged. */
uint32_t frame_filter_apply(struct frame_filter *filter, uint32_t stack);

/* The context with the stack that is shown, and with how that stack ends. */
struct sample_context frame_filter_apply_to_context(struct frame_filter *filter,
						    const struct sample_context *whole);

/* Moves the slice to an aggregate of its own, whose stacks are those that are shown. */
void frame_filter_apply_to_slice(struct frame_filter *filter, struct slice *slice);

bool tables_have_managed_frames(const struct tables *tables);
