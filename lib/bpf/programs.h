/*
 * Loads BPF programs, and chains with tail calls those that run before each sample.
 *
 * A perf event takes only one program, and an inherited event keeps the program that its parent had
 * at the fork. So the head of the chain must be attached before sampling starts. It is the target
 * filter, stored labels and deep stacks, of which only the last is always present.
 *
 * A late program is one that is loaded when a process turns out to need it, such as the readers of
 * interpreters' frames and of thread labels. Those follow the head, and form a second chain at
 * the hits of uprobes. With --off-cpu they form a third, for wakers and late samples.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/bpf/abi.h"

struct bpf_object;

/* The programs that can be attached to a uprobe. The first continues with the second by itself. */
enum probe_program {
	PROBE_PROGRAM_ARGUMENTS,
	PROBE_PROGRAM_CHAIN,
	PROBE_PROGRAM_OWN, /* an analysis's, in place of the first */
	PROBE_PROGRAMS,
};

/* The perf events that programs write to and run on. A capture provides them. */
struct program_host {
	/*
	 * Returns the descriptor of a bpf-output event on the nth CPU, and sets `*cpu` to that
	 * CPU's number. Returns 0 if the CPU is offline, and -1 if there is no such event.
	 */
	int (*output_fd)(void *context, enum bpf_output output, int n, uint32_t *cpu);
	/* Attaches a program to each of this run's uprobes that needs that kind of program. */
	void (*attach_to_probes)(void *context, enum probe_program kind, int program_fd);
	void *context;
	bool has_probes;
};

/* A zeroed one has nothing loaded. */
struct programs {
	struct bpf_object *stacks, *target_filter, *waits;
	struct bpf_object *late[ATTACHMENT_TYPES]; /* by the last type that each sends */
	char *late_errors[ATTACHMENT_TYPES];
	int first_fd; /* of the program that starts the chain; 0 if there is none */
	struct bpf_link *fork_link;
	struct program_host host;
	struct kernel_offsets offsets;
	char *load_error; /* why a program could not be loaded, with the remedy */
};

/* Whether this user and this kernel allow BPF. It fills in `offsets`, or else `load_error`. */
bool programs_can_load(struct programs *programs);

/* Loads an image with `settings` as its read-only data. NULL, with `load_error` set, on failure. */
struct bpf_object *programs_load(struct programs *programs, struct bytes image,
				 struct bytes settings);

int bpf_object_program_fd(struct bpf_object *object, const char *name);

/* Starts the chain with the program of stacks.bpf.c. False if BPF is not available. */
bool programs_open(struct programs *programs, bool extends_stacks);

/* Puts a program in front of the chain. That must be done before the events are opened. */
void programs_prepend(struct programs *programs, struct bpf_object *object, const char *name);

/*
 * Loads a late program, at any time after programs_set_host(), and adds its functions on_sample()
 * and on_hit() to the chains. `type` is the last attachment that it sends, which gives its
 * position. The result belongs to `programs`. It is NULL on failure.
 */
struct bpf_object *programs_load_late(struct programs *programs, struct bytes image,
				      enum attachment_type type);

/*
 * Loads the programs of --off-cpu, after any programs_prepend(). They start chains of their own,
 * and their finish_sample() and finish_wakeup() come after all late programs.
 */
bool programs_load_waits(struct programs *programs, struct bytes image);

/* Why a late program cannot be loaded, with the remedy; or NULL. */
static inline const char *programs_late_error(const struct programs *programs,
					      enum attachment_type type)
{
	return programs->load_error ?: programs->late_errors[type];
}

/* Makes the object's next_hit_program map lead to the late programs. */
void programs_continue_hits(const struct programs *programs, struct bpf_object *object);

/* Puts the program that keeps only the target's samples in front of the chain. */
struct error *programs_load_target_filter(struct programs *programs);

/* Makes the target filter keep the samples of a process and of its future descendants. */
void programs_add_target(struct programs *programs, uint32_t pid);

/* Once the events are open: sets the host, and connects the outputs of its own programs. */
void programs_set_host(struct programs *programs, struct program_host host);

/* Connects the output maps of another object to the host's events. */
void programs_connect(const struct programs *programs, struct bpf_object *object);

/*
 * Appends the running kernel's name for an address, without the cost of reading /proc/kallsyms.
 * `programs` is a struct programs, which needs no host. Returns false if BPF is not available.
 */
bool programs_name_kernel_address(void *programs, uint64_t runtime_addr, struct buffer *out);

void programs_release(struct programs *programs);
