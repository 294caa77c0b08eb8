#include "lib/analysis/allocators/search.h"

#include "lib/base/text.h"
#include "lib/object/relocation.h"
#include "lib/process/memory.h"
#include "lib/process/procfs.h"

const char *search_by_suffix(const struct sampler_search *s, const char *suffix, GElf_Sym *out)
{
	struct image_symbols symbols = image_symbols_of(s->image);
	const char *name;

	while (image_symbols_next(&symbols, out, &name))
		if (out->st_shndx != SHN_UNDEF && text_ends_with(name, suffix))
			return name;
	return NULL;
}

uint64_t search_address(const struct sampler_search *s, const char *prefix, const char *rest)
{
	SCOPED(drop_memory) char *wanted = xasprintf("%s%s", prefix, rest);
	struct image_symbols symbols = image_symbols_of(s->image);
	const char *name;
	GElf_Sym symbol;

	while (image_symbols_next(&symbols, &symbol, &name))
		if (symbol.st_shndx != SHN_UNDEF && !strcmp(name, wanted))
			return symbol.st_value;
	return 0;
}

static bool find_bias(const struct procfs_maps *maps, const struct elf_file *file, uint64_t *out)
{
	uint64_t start;

	vec_for(mmap, &maps->all) {
		if (mmap->executable && mmap->inode == file->stat.st_ino &&
		    elf_file_code_address(file, mmap->file_offset, &start)) {
			*out = mmap->start - start;
			return true;
		}
	}
	return false;
}

uint64_t search_read_lowest(const struct sampler_search *s, uint64_t elf_addr, size_t size)
{
	uint64_t lowest = UINT64_MAX, bias;

	vec_for(pid, &s->pids) {
		SCOPED(procfs_maps_release) struct procfs_maps maps = { 0 };
		uint64_t value = 0;

		procfs_read_maps(*pid, &maps);
		if (elf_addr && find_bias(&maps, s->image->object->file, &bias) &&
		    memory_read(*pid, bias + elf_addr, &value, size))
			lowest = MIN(lowest, value);
	}
	return lowest == UINT64_MAX ? 0 : lowest;
}

const char *search_setting(const struct sampler_search *s, const char *name)
{
	const char *value = getenv(name) ?: "";

	if (strcmp(path_base(s->command[0]), "env") != 0)
		return value;
	for (char *const *word = s->command + 1; *word && strchr(*word, '='); word++)
		if (text_starts_with(*word, name) && (*word)[strlen(name)] == '=')
			value = *word + strlen(name) + 1;
	return value;
}

/* glibc calls malloc through its GOT, so that slot shows which one the dynamic loader chose. */
static bool uses_own_malloc(uint32_t pid, const struct procfs_maps *maps,
			    const struct record_mmap *libc)
{
	SCOPED(drop_memory)
	char *path = xasprintf("/proc/%u/root%s", pid, (const char *)libc->path.data);
	SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(path);
	struct relocation_walk walk = relocation_walk_of(file);
	GElf_Rela relocation;
	uint64_t bias, chosen;

	if (!file || !find_bias(maps, file, &bias))
		return false;
	while (relocation_walk_next(&walk, &relocation))
		if (!strcmp(relocation_symbol(&walk, &relocation) ?: "", "malloc"))
			return memory_read(pid, bias + relocation.r_offset, &chosen,
					   sizeof(chosen)) &&
			       chosen - libc->start < libc->size;
	return false;
}

bool search_is_shadowed(const struct sampler_search *s)
{
	uint64_t bias;

	vec_for(pid, &s->pids) {
		SCOPED(procfs_maps_release) struct procfs_maps maps = { 0 };

		procfs_read_maps(*pid, &maps);
		if (!find_bias(&maps, s->image->object->file, &bias))
			continue;
		vec_for(mmap, &maps.all)
			if (mmap->executable &&
			    text_starts_with(path_base(mmap->path.data), "libc.so") &&
			    uses_own_malloc(*pid, &maps, mmap))
				return true;
	}
	return false;
}
