/*
 * Tracks the label providers of each process, and keeps the `configs` map of labels.bpf.c up to
 * date. That program is loaded only when the first provider is found.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/bpf/programs.h"
#include "lib/label/otel.h"
#include "lib/label/provider.h"
#include "lib/process/space.h"

/* A provider at its address in one process. */
struct instance {
	uint32_t provider;
	struct label_variable label_var; /* with run-time addresses */
};

struct labelled_process {
	uint64_t space_serial;
	VEC(struct instance) instances;
	bool has_musl;
	uint64_t announced_ns;
	struct otel_process otel;
};

struct provider_range {
	uint32_t serial; /* of the object */
	uint32_t first, end;
};

/* It is set up by thread_labels_init(). */
struct registry {
	struct programs *programs;
	variable_labels *variables;
	struct notifier notifier;
	bool lacks_chains; /* samples have no chain of frame pointers beside their stack copy */

	struct bpf_object *program; /* labels.bpf.c, once a process has labels */
	provider_list providers;
	VEC(struct provider_range) by_object, free_ranges;
	struct map processes; /* by pid; only those with providers */
};

void registry_release(struct registry *registry);

/* Whether the object has any provider. */
bool registry_has_providers(struct registry *registry, struct object *object);

/* Returns the process's providers, or NULL if it has none. Updates the BPF map if they changed. */
struct labelled_process *registry_process(struct registry *registry, uint32_t pid,
					  const struct address_space *space);

/* Updates the BPF map again, at most every 100 ms. Call it if a message lacks a variable. */
void registry_remind(struct registry *registry, uint32_t pid, struct labelled_process *process);

/*
 * Gives BPF those providers of an executable that do not depend on its load address, so that their
 * labels can be read from the moment that any process execs it.
 */
void registry_announce_program(struct registry *registry, struct object *object);

void registry_forget(struct registry *registry, uint32_t pid);

/* Call it before an object that no process maps is freed. */
void registry_forget_object(struct registry *registry, const struct object *object);
