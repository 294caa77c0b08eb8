/*
 * The input is a file in which to find an allocator's sampling and the calls of its entry point,
 * and also the memory in which to find size classes.
 */
#include "lib/analysis/allocators/find.h"
#include "lib/analysis/allocators/size_classes.h"
#include "lib/probe/func/callers.h"
#include "tests/fuzz/fuzz.h"

static void list_no_files(void *context UNUSED, target_files *out UNUSED)
{
}

static void find_callers(const char *path)
{
	SCOPED(marker_search_release)
	struct marker_search files = marker_search_of(list_no_files, NULL, (struct notifier){ 0 });
	SCOPED(images_release) struct images images;
	SCOPED(drop_vec) image_list found = { 0 };
	SCOPED(drop_vec) function_list jumpers = { 0 };
	SCOPED(drop_vec) planned_sites sites = { 0 };

	images_init(&images, &files);
	error_free(images_choose(&images, path, &found));
	if (!found.count)
		return;

	const struct found_function entry = {
		.location = { found.items[0], found.items[0]->object->file->header.e_entry }
	};

	vec_push(&jumpers, &entry);
	plan_callers(&images, &jumpers, &sites);
	vec_for(site, &sites)
		REQUIRE(site->insn.probing != PROBING_UNSAFE);
}

void fuzz(struct bytes input)
{
	char *command[] = { "env", "TCMALLOC_SAMPLE_PARAMETER=1000", NULL };
	char *path = (char *)fuzz_file(input)->path;
	SCOPED(heap_sampler_release) struct heap_sampler sampler = { 0 };
	SCOPED(size_classes_release) struct size_classes classes = { 0 };
	uint64_t start = (uintptr_t)input.data;

	heap_sampler_find(&sampler, &(struct target_file){ path, path }, &(struct target){ 0 },
			  command);
	REQUIRE(!sampler.mean || (sampler.allocated.event && sampler.freed.event));
	find_callers(path);
	size_classes_read(&classes, getpid(), (struct code_range){ start, start + input.size });
	REQUIRE(size_classes_round(&classes, input.size + 1) > input.size);
}
