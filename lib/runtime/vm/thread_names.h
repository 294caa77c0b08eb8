/* The whole names of a virtual machine's threads, of which the kernel keeps only 15 bytes. */
#pragma once

#include "lib/process/machine.h"
#include "lib/runtime/vm/vm.h"

/* Zeroed means empty. */
struct thread_names {
	struct map by_tid;
};

/* NULL unless the name is known, and starts with the thread's comm. */
const char *thread_names_get(struct thread_names *names, const struct vm_engine *engine,
			     struct vm *vm, const struct thread *thread);

void thread_names_release(struct thread_names *names);
