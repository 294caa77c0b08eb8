/* Tells the user, once, why an interpreter's frames are missing from the samples. */
#pragma once

#include "lib/runtime/interpreter/builds.h"

/* The caller sets the first two members. */
struct frame_notes {
	const struct builds *builds;
	const struct runtime_context *context;

	uint64_t samples; /* of processes that have the interpreter */
	uint64_t found;	  /* those that have got its frames */
	uint64_t invalid;
	uint64_t without; /* the others that run the interpreter */
	uint64_t named;	  /* those that have code which its perf map names */
	uint64_t first_without_ns;

	const struct interpreter_build *build; /* of the last sample that lacked frames */
	bool is_readable;		       /* whether that was walked */
	bool has_explained;
};

enum walk_result {
	WALK_IMPOSSIBLE, /* there is no walker for this interpreter, or no BPF */
	WALK_INVALID,
	WALK_EMPTY,
	WALK_FOUND,
};

void notes_count(struct frame_notes *notes, const struct interpreter_build *build,
		 const struct runtime_sample *sample, enum walk_result result);

/* Explains what was too brief to be explained earlier. */
void notes_finish(struct frame_notes *notes);
