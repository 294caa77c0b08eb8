/* Loads the BPF programs, which are built into prof, and connects them to a capture. */
#pragma once

#include "lib/capture/capture.h"
#include "lib/label/bpf/abi.h"
#include "lib/symbol/kallsyms.h"

/* Zeroed means that none is loaded. */
struct programs {
	struct bpf_object *stacks, *labels, *target_filter, *arguments;
	bool has_tried_arguments;
	int first_fd; /* of the program that starts the chain of tail calls before a sample */
	struct bpf_link *fork_link;
	struct capture *capture;
	bool replaces_chains; /* samples have no chain of frame pointers; the caller sets it */
	char *load_error;     /* why there can be none, with the remedy */
};

/*
 * Loads the small program that must be on the sampling events from their start. Returns its
 * descriptor, or -1 if BPF is not to be had, which is no error.
 */
int programs_open(struct programs *programs, bool extends_stacks, bool sends_stored_labels);
/* Loads the program that keeps only the target's samples, and then runs the small one. */
struct error *programs_load_target_filter(struct programs *programs, int *fd);

/* Adds a process, with all that it starts from now on, to what that program keeps. */
void programs_add_target(struct programs *programs, uint32_t pid);

/* Loads the program that reads a probe's arguments, if need be. It needs no other. */
bool programs_load_arguments(struct programs *programs);

void programs_connect(struct programs *programs, struct capture *capture,
		      const struct event_list *events);

/* It needs no capture: at its first use it loads what is missing, if it may. */
struct kernel_lookup programs_kernel_lookup(struct programs *programs);

/* Loads the label program if need be. False, with `refusal` set, if that cannot be done. */
bool programs_load_labels(struct programs *programs);

/* These need the label program. */
bool programs_get_family(struct programs *programs, const struct mm_key *key,
			 struct mm_label_config *out);
void programs_put_family(struct programs *programs, const struct mm_key *key,
			 const struct mm_label_config *config);

void programs_release(struct programs *programs);
