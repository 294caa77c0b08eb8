/*
 * Language runtimes whose frames the native unwinder and the ELF symbols cannot give by themselves.
 * Each has a folder here, a struct runtime_ops, and a row in the table in runtimes.c. The resolver
 * calls them only through runtimes.h.
 */
#pragma once

#include "lib/bpf/attachments.h"
#include "lib/bpf/programs.h"
#include "lib/event/variable_label.h"
#include "lib/process/machine.h"
#include "lib/profile/profile.h"
#include "lib/unwind/unwind.h"

struct runtime_context {
	struct profile *profile;
	const struct object_store *objects;
	struct programs *programs; /* to load a BPF program with; NULL unless the run is live */
	const variable_labels *variables; /* from --var-label; NULL unless the run is live */
	bool no_managed_frames;		  /* the user wants no interpreter's frames to be read */
	bool defers_unwinding;		  /* --unwind later: the stacks' frames are not known yet */
	/* Samples go to a file, so names may be written after them: see late_names.h. */
	bool keeps_late_names;
	/*
	 * Set by runtimes_new(). By pid, for each process in which a virtual machine has been
	 * found: why its frames are not read, or "" if they are. The advice on perf maps depends on
	 * it.
	 */
	struct map *vm_status;
};

/* A frame of the profile's tables that goes between a sample's native frames. */
struct inserted_frame {
	uint32_t callers; /* the number of native frames on its outer side */
	uint32_t frame;
	bool replaces; /* it stands for the next native frame, which is left out */
};

typedef VEC(struct inserted_frame) inserted_frames; /* outermost first */

/* An unwound sample, to which a runtime may add frames and labels. */
struct runtime_sample {
	const struct record *record;
	const struct attachments *attachments;
	const struct address_space *space;
	bool is_hit;
	const struct unwound_frame *frames; /* in user space, leaf first */
	size_t depth;

	struct sample_context *context; /* its `stack_end` and `labels_state` may be changed */
	inserted_frames *inserted;
	field_list *labels;
};

/* Any member may be NULL. `state` is what create() returned. */
struct runtime_ops {
	void *(*create)(const struct runtime_context *context);
	void (*free)(void *state);

	/* Steps out of the runtime's frames. */
	const struct unwind_extension *unwind;

	/*
	 * These come before sampling starts, so that BPF can be ready for the first samples. A file
	 * is one that the command will load. Return true to get its process once it has been
	 * loaded.
	 */
	bool (*expect_file)(void *state, struct object *object);
	void (*expect_process)(void *state, uint32_t pid, const struct address_space *space);

	/* Receives each record that is not a sample, after it has been applied to `machine`. */
	void (*on_record)(void *state, struct machine *machine, const struct record *record);

	/* Receives each attachment as it arrives, whether or not a sample follows. */
	void (*on_attachment)(void *state, const struct process *process,
			      struct attachment attachment);

	/*
	 * Makes the attachments that BPF would have sent for a thread that is asleep, and has had
	 * no sample. They are valid until the next call.
	 */
	void (*read_sleeper)(void *state, const struct thread *thread, struct attachments *out);

	/*
	 * Adds what the runtime knows of the process to `user`. `pid` is 0 for a stack copy that is
	 * read from a recording.
	 */
	void (*before_unwind)(void *state, const struct address_space *space, uint32_t pid,
			      struct user_state *user);

	/* Adds frames that are not on the native stack, such as an interpreter's. */
	void (*add_frames)(void *state, struct runtime_sample *sample);

	/* Returns the whole name of a thread whose comm is cut, or NULL. Valid until the next call.
	 */
	const char *(*name_thread)(void *state, const struct thread *thread, uint64_t time_ns);

	/*
	 * These three are called for each sample as its stack is interned. If begin_stack() returns
	 * true, name_frame() is asked for each address in anonymous memory, and returns a frame of
	 * the profile's tables or 0. end_stack() then gets the interned user stack.
	 */
	bool (*begin_stack)(void *state, const struct record *sample);
	uint32_t (*name_frame)(void *state, uint64_t runtime_addr);
	void (*end_stack)(void *state, uint32_t stack);

	/* How soon samples should be handled, while the process still has what they refer to. */
	uint64_t (*wanted_delay_ns)(void *state);

	/* Adds the names that were found since the last call to the late names, and gives warnings.
	 */
	void (*flush)(void *state, bool is_last);
};
