/* The two functions of a struct walker, for the language whose walk.h has been included. */
#pragma once

static void open_process(const struct frame_walk *w)
{
	walked_pid = w->pid;
	unsent = xmalloc(sizeof(*unsent));
	unsent->size = 0;
}

static void walk_process(struct frame_walk *w, struct map *hints, struct buffer *descriptions)
{
	bool has_more = true;

	open_process(w);
	thread_hints = hints;
	start_walk(w);
	/* Here a round ends at each description. */
	for (int round = 0; has_more && round < WALK_ROUNDS + MAX_MANAGED_FRAMES; round++) {
		unsent->size = 0;
		has_more = walk_round(w);
		buffer_add(descriptions, unsent->bytes, unsent->size);
	}
	end_walk(w);
	free(MOVE(unsent));
}

static bool describe_in_process(struct frame_walk *w, uint64_t address, uint64_t owner,
				struct buffer *descriptions)
{
	open_process(w);

	bool is_valid = find_code(w, address, owner);

	buffer_add(descriptions, unsent->bytes, unsent->size);
	free(MOVE(unsent));
	return is_valid;
}
