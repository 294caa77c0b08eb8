#pragma once

#include "lib/analysis/allocators/sampler.h"
#include "lib/capture/files.h"

/* A cheap test that is true of every file in which heap_sampler_find() finds an allocator. */
bool heap_sampler_may_be_in(const struct elf_file *file);

/* Examines a file of a running target, or else of the command. */
void heap_sampler_find(struct heap_sampler *sampler, const struct target_file *file,
		       const struct target *target, char *const *command);
