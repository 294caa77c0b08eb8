#include "lib/process/remapped_text.h"

#include "lib/base/text.h"
#include "lib/process/memory.h"

enum {
	SPOT_CHECKS = 8,
	SPOT_CHECK_SIZE = 64,
	NEIGHBOURS = 4, /* how many mappings on each side are searched for the file */
};

enum text_match {
	TEXT_UNKNOWN, /* unreadable, or not copied yet */
	TEXT_SAME,
	TEXT_DIFFERENT,
};

/* The part of `range` that `segment` occupies; empty unless it is an executable PT_LOAD. */
static struct mapping overlap(struct mapping range, const GElf_Phdr *segment)
{
	uint64_t start = segment->p_vaddr + range.bias;

	range.start = MAX(range.start, start);
	range.end = MIN(range.end, start + segment->p_filesz);
	if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || range.end < range.start)
		range.end = range.start;
	return range;
}

/* Spot-checks memory against the file. Breakpoints and patched code may cause a few mismatches. */
static enum text_match compare_text(uint32_t pid, const struct elf_file *file, struct mapping range)
{
	static const uint8_t zeros[SPOT_CHECK_SIZE];
	size_t same = 0, different = 0;

	vec_for(segment, &file->segments) {
		struct mapping code = overlap(range, segment);

		for (size_t i = 0; pid && i < SPOT_CHECKS && code.start < code.end; i++) {
			uint64_t at = code.start + (code.end - code.start) / SPOT_CHECKS * i;
			struct bytes expected = elf_file_bytes_at(file, at - code.bias);
			size_t size = MIN(MIN(expected.size, code.end - at), SPOT_CHECK_SIZE);
			uint8_t found[SPOT_CHECK_SIZE];

			if (memory_read(pid, at, found, size) && memcmp(found, zeros, size) != 0)
				++*(memcmp(found, expected.data, size) != 0 ? &different : &same);
		}
	}
	return same > 2 * different ? TEXT_SAME : different ? TEXT_DIFFERENT : TEXT_UNKNOWN;
}

/* Whether `copy` is a hugetlbfs copy of the start of `file`, which looks like a truncated ELF. */
static bool is_partial_copy(const struct elf_file *copy, const struct elf_file *file)
{
	return copy->image.size != file->image.size &&
	       !memcmp(copy->first_bytes, file->first_bytes, sizeof(file->first_bytes));
}

bool remapped_text_is_kept(uint32_t pid, const struct mapping *old, const struct object *object)
{
	const struct elf_file *file = old->object->file;

	if (old->object->identity.kind != OBJECT_FILE || !object_is_readable(old->object) ||
	    (object->file && !is_partial_copy(object->file, file)))
		return false;

	enum text_match text_match = compare_text(pid, file, *old);

	/* If the memory gives no answer, keep an executable: only libraries can be unloaded. */
	if (text_match == TEXT_UNKNOWN && object->identity.kind == OBJECT_ANONYMOUS)
		return file->header.e_type == ET_EXEC || elf_file_segment(file, PT_INTERP);
	return text_match == TEXT_SAME;
}

/* Sets `out` to the mapping of the file's code in `range`, if the memory there holds that code. */
static bool find_code(uint32_t pid, const struct elf_file *file, struct mapping range,
		      struct record_mmap *out)
{
	vec_for(segment, &file->segments) {
		struct mapping code = overlap(range, segment);

		if (code.start == code.end || compare_text(pid, file, code) != TEXT_SAME)
			continue;
		out->start = code.start;
		out->size = code.end - code.start;
		out->file_offset = segment->p_offset + (code.start - code.bias - segment->p_vaddr);
		return out->executable = true;
	}
	return false;
}

static bool find_in_neighbour(uint32_t pid, const struct record_mmap *anonymous,
			      const struct record_mmap *neighbour, struct record_mmap *out)
{
	if (!text_starts_with(neighbour->path.data, "/") ||
	    bytes_equal(neighbour->path, anonymous->path))
		return false;

	SCOPED(drop_memory)
	char *path = xasprintf("/proc/%u/root%s", pid, (const char *)neighbour->path.data);
	SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(path);

	if (!file)
		return false;
	*out = *neighbour;
	/* Segments may share a page of the file, so each one that fits gives a bias to try. */
	vec_for(segment, &file->segments) {
		uint64_t first_page = segment->p_offset - segment->p_offset % getpagesize();
		struct mapping range = { .start = anonymous->start,
					 .end = anonymous->start + anonymous->size,
					 .bias = neighbour->start - neighbour->file_offset +
						 segment->p_offset - segment->p_vaddr };

		if (segment->p_type == PT_LOAD && neighbour->file_offset >= first_page &&
		    neighbour->file_offset < segment->p_offset + segment->p_filesz &&
		    find_code(pid, file, range, out))
			return true;
	}
	return false;
}

bool remapped_text_find(uint32_t pid, const struct record_mmap *all, size_t count, size_t index,
			struct record_mmap *out)
{
	const char *path = all[index].path.data;

	if (!all[index].executable || text_starts_with(path, "[v") ||
	    (*path == '/' && !text_ends_with(path, " (deleted)")))
		return false;
	for (size_t i = index - MIN(index, NEIGHBOURS); i < count && i <= index + NEIGHBOURS; i++)
		if (find_in_neighbour(pid, &all[index], &all[i], out))
			return true;
	return false;
}
