#include "lib/analysis/allocators/find.h"

#include "lib/analysis/allocators/jemalloc.h"
#include "lib/analysis/allocators/tcmalloc.h"

bool heap_sampler_may_be_in(const struct elf_file *file)
{
	return elf_file_mentions_symbol(file, JEMALLOC_MARK) ||
	       elf_file_mentions_symbol(file, TCMALLOC_MARK);
}

static void list_one_file(void *context, target_files *out)
{
	const struct target_file *file = context;

	vec_push(out, (struct target_file){ xstrdup(file->path),
					    file->open_path ? xstrdup(file->open_path) : NULL });
}

void heap_sampler_find(struct heap_sampler *sampler, const struct target_file *file,
		       const struct target *target, char *const *command)
{
	SCOPED(marker_search_release)
	struct marker_search files =
		marker_search_of(list_one_file, (void *)file, (struct notifier){ 0 });
	SCOPED(images_release) struct images images;
	SCOPED(drop_vec) image_list found = { 0 };
	struct sampler_search s = { .images = &images,
				    .command = target_is_named(target) ? NULL : command };

	images_init(&images, &files);
	error_free(images_choose(&images, NULL, &found));
	if (!found.count)
		return;
	s.image = found.items[0];
	error_free(target_list_processes(target, &s.pids)); /* reported later, on attach */
	if (tcmalloc_examine(sampler, &s) || jemalloc_examine(sampler, &s)) {
		sampler->path = xstrdup(image_path(s.image));
		sampler->is_malloc = search_address(&s, "", "malloc");
	}
	if (sampler->is_malloc && search_is_shadowed(&s))
		heap_sampler_release(sampler);
	vec_release(&s.pids);
}
