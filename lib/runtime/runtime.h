/*
 * Language runtimes whose frames the native unwinder and the ELF symbols cannot give by themselves.
 * Each has a folder here, a struct runtime_ops, and a row in the table in runtimes.c. The resolver
 * calls them only through runtimes.h.
 */
#pragma once

#include "lib/bpf/attachments.h"
#include "lib/bpf/programs.h"
#include "lib/process/machine.h"
#include "lib/profile/profile.h"
#include "lib/unwind/unwind.h"

struct runtime_context {
	struct profile *profile;
	const struct object_store *objects;
	struct programs *programs; /* to load a BPF program with; NULL unless the run is live */
	bool defers_unwinding;	   /* --unwind later: the stacks' frames are not known yet */
	/* Samples go to a file, so names may be written after them: see late_names.h. */
	bool keeps_late_names;
};

/* Any member may be NULL. `state` is what create() returned. */
struct runtime_ops {
	void *(*create)(const struct runtime_context *context);
	void (*free)(void *state);

	/* Steps out of the runtime's frames. Each unwinder keeps a state of its own for it. */
	const struct unwind_extension *unwind;

	/* Receives each record that is not a sample, after it has been applied to `machine`. */
	void (*on_record)(void *state, struct machine *machine, const struct record *record);

	/*
	 * Adds what the runtime knows of the process to `user`. `pid` is 0 for a stack copy that is
	 * read from a recording.
	 */
	void (*before_unwind)(void *state, const struct address_space *space, uint32_t pid,
			      struct user_state *user);

	/*
	 * These three are called for each sample as its stack is interned. If begin_stack() returns
	 * true, name_frame() is asked for each address in anonymous memory, and returns a frame of
	 * the profile's tables or 0. end_stack() then gets the interned user stack, and returns it,
	 * or a new one with an interpreter's frames merged in.
	 */
	bool (*begin_stack)(void *state, const struct record *sample,
			    const struct attachments *attachments);
	uint32_t (*name_frame)(void *state, uint64_t runtime_addr);
	uint32_t (*end_stack)(void *state, uint32_t stack);

	/* Adds the names that were found since the last call to the profile's late names. */
	void (*flush)(void *state, bool is_last);
};
