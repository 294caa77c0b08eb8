/* Turns run-time addresses into the tables' frames and stacks, naming each address once. */
#pragma once

#include "lib/base/map.h"
#include "lib/profile/profile.h"
#include "lib/runtime/runtimes.h"
#include "lib/symbol/kernel_names.h"
#include "lib/unwind/unwind.h"

struct object_frames {
	uint32_t module;
	struct map frames;    /* by ELF address */
	struct map functions; /* by the ELF address of their start */
};

struct path_frame {
	const struct object *object;
	uint64_t elf_addr;
	uint32_t stack;
	uint32_t runtime_frame; /* what a runtime has inserted, or called the address at that time;
				   or 0 */
};

/* The caller sets the first three members. */
struct stack_builder {
	struct tables *tables;
	struct runtimes *runtimes; /* they name the addresses in anonymous memory */
	struct kernel_names kernel;

	uint32_t generation;
	VEC(struct object_frames) objects; /* by object id */
	struct map kernel_frames;

	/* The last stack, root first. The next one usually starts the same way. */
	VEC(struct path_frame) path;
};

void stack_builder_release(struct stack_builder *builder);

/* The object's module id. A recorder also copies its file to the build-ID cache. */
uint32_t stack_builder_module(struct stack_builder *builder, struct object *object);

/* `frames` is leaf first. */
uint32_t stack_builder_user(struct stack_builder *builder, const struct unwound_frame *frames,
			    size_t depth, const inserted_frames *inserted);

/* Puts kernel frames, given as u64 addresses with the leaf first, on top of `stack`. */
uint32_t stack_builder_kernel(struct stack_builder *builder, uint32_t stack,
			      struct bytes addresses);

/* Call it before the object is freed. */
void stack_builder_forget(struct stack_builder *builder, const struct object *object);
