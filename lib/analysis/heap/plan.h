/* Chooses how --heap sees a target's allocations, and sets that up. */
#pragma once

#include "lib/analysis/allocators/sampler.h"
#include "lib/analysis/heap/abi.h"
#include "lib/bpf/programs.h"
#include "lib/capture/target.h"
#include "lib/object/elf.h"
#include "lib/probe/probes.h"

enum heap_method {
	HEAP_NOT_SAMPLED,
	HEAP_BY_LIBRARY, /* it is preloaded, and probed or watched */
	HEAP_BY_GO,	 /* probes where Go's runtime has taken a sample of its own */
	HEAP_BY_SAMPLER, /* the same in jemalloc or tcmalloc */
	HEAP_BY_PROBES,	 /* probes on every call, which heap.bpf.c filters */
};

/* Zeroed means that the heap is not sampled. */
struct heap_plan {
	enum heap_method method;
	uint64_t mean; /* bytes between samples */
	bool sees_frees;
	bool python_uses_malloc; /* the target has PYTHONMALLOC=malloc */
	struct heap_sampler sampler;
	string_vec environment; /* NAME=VALUE, for the command */
	struct bpf_object *object;
};

struct heap_request {
	uint64_t mean;
	bool has_given_mean; /* which asks for prof's own sampling, where there is a choice */
	const struct target *target;
	char *const *command; /* or NULL */
	struct notifier notifier;
};

/* Appends the events that the method needs to `specs`. */
struct error *heap_plan_init(struct heap_plan *plan, const struct heap_request *request,
			     event_specs *specs);

/* Once the events are open: starts the filter if the method has one, and says what that will cost.
 */
struct error *heap_plan_attach(struct heap_plan *plan, struct programs *programs,
			       const struct event_list *events, const struct probe_set *probes,
			       struct notifier notifier);

void heap_plan_release(struct heap_plan *plan);

/* The ELF address of a function or variable that the file defines under that symbol, or 0. */
uint64_t heap_find_symbol(const struct elf_file *file, const char *name);

/* Completes "it ..." with why LD_PRELOAD does not reach a program's allocations; or NULL. */
const char *heap_why_not_preloaded(const struct elf_file *file);
