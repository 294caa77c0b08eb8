/*
 * A piece is a stretch of a live run that is written as a recording of its own. A run's losses and
 * CPU times only grow, so those of a piece are the differences from its start.
 */
#pragma once

#include "lib/profile/profile.h"

/* Zeroed means empty. */
struct piece {
	struct profile shown;  /* has no tables, and borrows its names from the run */
	struct profile before; /* the run's counts when the piece began */
};

void piece_begin(struct piece *piece, const struct profile *run, uint64_t start_ns);

/* Brings `shown` up to date. */
void piece_update(struct piece *piece, const struct profile *run, uint64_t end_ns,
		  bool is_finished);

void piece_release(struct piece *piece);
