#include "lib/symbol/kernel_names.h"

#include "lib/base/text.h"
#include "lib/object/store.h"

static const char kernel_prefix[] = "[kernel.kallsyms]";

/* "/lib/modules/.../snd-hda.ko.xz" is "[snd_hda]" to the kernel. */
static char *module_name(const char *path)
{
	const char *base = path_base(path);
	char *name =
		*base == '[' ? xstrdup(base) : xasprintf("[%.*s]", (int)strcspn(base, "."), base);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static void add_region(struct kernel_names *k, struct kernel_region region)
{
	vec_push(&k->regions, region);
	k->regions_sorted = false;
}

void kernel_names_apply(struct kernel_names *k, const struct record *record)
{
	const struct record_mmap *mmap = &record->mmap;

	if (record->kind == RECORD_KERNEL_SYMBOL)
		add_region(k, (struct kernel_region){ record->named.number,
						      record->named.number + record->named.size,
						      xstrdup("[bpf]"),
						      xstrdup(record->named.name.data) });
	if (record->kind != RECORD_MMAP || !mmap->in_kernel)
		return;
	if (!text_starts_with(mmap->path.data, kernel_prefix)) {
		add_region(k, (struct kernel_region){ mmap->start, mmap->start + mmap->size,
						      module_name(mmap->path.data), NULL });
	} else if (!k->anchor && !k->has_looked) {
		/* perf appends a symbol's name to the path, and gives its address as the offset. */
		k->anchor = xstrdup((const char *)mmap->path.data + strlen(kernel_prefix));
		k->base = mmap->file_offset;
		k->text_end = mmap->start + mmap->size;
		k->build_id = mmap->build_id;
	}
}

static bool try_kallsyms(struct kernel_names *k, const char *path)
{
	struct kallsyms *list = kallsyms_open(path);
	uint64_t anchor_addr = kallsyms_anchor(list, k->anchor);

	if (!anchor_addr) {
		kallsyms_free(list);
		return false;
	}
	k->kallsyms = list;
	k->slide = anchor_addr - k->base;
	return true;
}

static void find_recorded_kallsyms(struct kernel_names *k)
{
	struct build_id running = kernel_build_id();
	SCOPED(drop_memory) char *cached = perf_cache_path(&k->build_id, "kallsyms");

	if (!k->anchor || !k->base)
		return;
	if ((k->build_id.size ? build_id_equal(&k->build_id, &running) : k->origin->this_system) &&
	    try_kallsyms(k, "/proc/kallsyms")) {
		k->is_same_boot = k->origin->this_system && !k->slide;
		kallsyms_use_lookup(k->kallsyms, k->lookup);
		/*
		 * Without a build ID, an equal release is not enough: the KASLR base must match
		 * too.
		 */
		if (!k->build_id.size && !k->is_same_boot)
			kallsyms_free(MOVE(k->kallsyms));
	} else if (cached) {
		try_kallsyms(k, cached);
	}
}

static void find_kallsyms(struct kernel_names *k)
{
	k->has_looked = true;
	if (k->origin) {
		find_recorded_kallsyms(k);
		return;
	}
	k->kallsyms = kallsyms_open("/proc/kallsyms");
	kallsyms_use_lookup(k->kallsyms, k->lookup);
	k->base = kallsyms_base(k->kallsyms);
	k->build_id = kernel_build_id();
}

static const struct kernel_region *region_at(struct kernel_names *k, uint64_t runtime_addr)
{
	if (!k->regions_sorted)
		vec_sort(&k->regions, compare_leading_u64);
	k->regions_sorted = true;

	const struct kernel_region *region = vec_floor(&k->regions, runtime_addr);

	return region && runtime_addr < region->end ? region : NULL;
}

/* Whether the symbol was valid when recorded. Modules move between boots, and can be unloaded. */
static bool was_valid_when_recorded(const struct kernel_names *k,
				    const struct kernel_function *found,
				    const struct kernel_region *region)
{
	if (!k->origin)
		return true;
	if (!found->module || !region)
		return !found->module && !region && found->start - k->slide < k->text_end;
	return k->is_same_boot && !strcmp(found->module, region->module);
}

struct kernel_function kernel_names_find(struct kernel_names *k, uint64_t runtime_addr)
{
	const struct kernel_region *region = region_at(k, runtime_addr);
	struct kernel_function found;

	if (!k->has_looked)
		find_kallsyms(k);
	if (region && region->function)
		return (struct kernel_function){ region->start, region->function, region->module };
	if (!k->kallsyms || !kallsyms_find(k->kallsyms, runtime_addr + k->slide, &found) ||
	    !was_valid_when_recorded(k, &found, region))
		return (struct kernel_function){ runtime_addr, "", region ? region->module : NULL };
	found.start -= k->slide;
	return found;
}

void kernel_names_init(struct kernel_names *k, const struct recording_origin *origin,
		       struct kernel_lookup lookup)
{
	*k = (struct kernel_names){ .origin = origin, .lookup = lookup };
}

void kernel_names_release(struct kernel_names *k)
{
	vec_for(region, &k->regions) {
		free(region->module);
		free(region->function);
	}
	vec_release(&k->regions);
	kallsyms_free(MOVE(k->kallsyms));
	free(MOVE(k->anchor));
}
