/*
 * A function that ends by unlocking a mutex, or by sleeping, usually jumps to the C library and so
 * leaves no frame. But the instruction that called it still names it, so the frame can be put back.
 */
#pragma once

#include "lib/resolve/pending.h"

/* Zeroed means empty. */
struct tail_callers {
	struct map by_call; /* what is known of a frame, by object and address */
	VEC(struct unwound_frame) frames;
};

/* Restores the function that jumped from the program into the system's libraries, if any did. */
void tail_callers_restore(struct tail_callers *callers, struct pending_sample *pending);

void tail_callers_release(struct tail_callers *callers);
