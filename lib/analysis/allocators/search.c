#include "lib/analysis/allocators/search.h"

#include "lib/base/text.h"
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

static uint64_t read_variable(const struct sampler_search *s, uint32_t pid, uint64_t elf_addr,
			      size_t size)
{
	SCOPED(procfs_maps_release) struct procfs_maps maps = { 0 };
	const struct elf_file *file = s->image->object->file;
	uint64_t start, value = 0;

	procfs_read_maps(pid, &maps);
	vec_for(mmap, &maps.all)
		if (elf_addr && mmap->executable && mmap->inode == file->stat.st_ino &&
		    elf_file_code_address(file, mmap->file_offset, &start))
			return memory_read(pid, mmap->start - start + elf_addr, &value, size)
				       ? value
				       : 0;
	return 0;
}

uint64_t search_read_lowest(const struct sampler_search *s, uint64_t elf_addr, size_t size)
{
	uint64_t lowest = s->pids.count ? UINT64_MAX : 0;

	vec_for(pid, &s->pids)
		lowest = MIN(lowest, read_variable(s, *pid, elf_addr, size));
	return lowest;
}
