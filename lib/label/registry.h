/* Which providers each process has, and telling BPF about them. */
#pragma once

#include "lib/base/map.h"
#include "lib/bpf/programs.h"
#include "lib/label/otel.h"
#include "lib/label/provider.h"
#include "lib/process/space.h"

/* A provider as one process has it. */
struct instance {
	uint32_t provider;
	struct label_variable source; /* with run-time addresses */
};

struct labelled_process {
	uint64_t space_serial;
	VEC(struct instance) instances;
	bool has_musl;
	uint64_t announced_ns;
	struct otel_process otel;
};

struct provider_range {
	bool is_known;
	uint32_t first, end;
};

/* The caller sets the first group of members. */
struct registry {
	struct programs *programs;
	variable_labels *variables;
	struct notifier notifier;
	bool lacks_chains; /* samples have no chain of frame pointers beside their stack copy */

	struct bpf_object *program; /* labels.bpf.c, once a process has labels */
	provider_list providers;
	VEC(struct provider_range) by_object;
	struct map processes;  /* by pid; only those with providers */
	uint64_t plain_serial; /* of the last space that had none */
};

void registry_release(struct registry *registry);

/* Whether the object has any provider. */
bool registry_has_providers(struct registry *registry, struct object *object);

/* The process's providers, which BPF is told of when they change. NULL if it has none. */
struct labelled_process *registry_process(struct registry *registry, uint32_t pid,
					  const struct address_space *space);

/* Tells BPF again, unless that was done a moment ago. For when it seems not to know. */
void registry_remind(struct registry *registry, uint32_t pid, struct labelled_process *process);

/* Tells BPF of a program's providers that are the same in every process that will run it. */
void registry_announce_program(struct registry *registry, struct object *object);

void registry_forget(struct registry *registry, uint32_t pid);
