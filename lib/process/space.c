#include "lib/process/space.h"

static uint64_t next_serial(void)
{
	static uint64_t last;

	return ++last;
}

struct address_space *space_new(void)
{
	struct address_space *space = xcalloc(1, sizeof(*space));

	space->references = 1;
	space->serial = next_serial();
	return space;
}

struct address_space *space_share(struct address_space *space)
{
	space->references++;
	return space;
}

void space_free(struct address_space *space)
{
	if (!space || --space->references)
		return;
	vec_release(&space->mappings);
	free(space);
}

static struct address_space *space_own(struct address_space *shared)
{
	if (shared->references == 1)
		return shared;

	struct address_space *copy = space_new();

	vec_for(mapping, &shared->mappings)
		vec_push(&copy->mappings, *mapping);
	shared->references--;
	return copy;
}

static size_t starting_up_to(const struct address_space *space, uint64_t runtime_addr)
{
	return sorted_rank(space->mappings.items, space->mappings.count, sizeof(struct mapping),
			   runtime_addr);
}

void space_map(struct address_space **space, struct mapping mapping)
{
	const struct mapping *old = space_find(*space, mapping.start);

	/* Skip no-ops: JIT compilers mprotect() the same pages over and over. */
	if (mapping.end <= mapping.start ||
	    (old && old->end >= mapping.end && old->object == mapping.object &&
	     old->bias == mapping.bias))
		return;

	struct address_space *s = *space = space_own(*space);
	size_t first = starting_up_to(s, mapping.start), last = starting_up_to(s, mapping.end - 1);
	struct mapping pieces[3];
	size_t count = 0;

	/* Mappings [first, last) overlap the new one; what sticks out at either end stays. */
	if (old) {
		pieces[0] = s->mappings.items[--first];
		pieces[0].end = mapping.start;
		count += pieces[0].start < pieces[0].end;
	}
	if (mapping.object)
		pieces[count++] = mapping;
	if (last > first && s->mappings.items[last - 1].end > mapping.end) {
		pieces[count] = s->mappings.items[last - 1];
		pieces[count++].start = mapping.end;
	}

	size_t after = s->mappings.count - last;

	vec_at(&s->mappings, first + count + after);
	memmove(s->mappings.items + first + count, s->mappings.items + last,
		after * sizeof(mapping));
	memcpy(s->mappings.items + first, pieces, count * sizeof(mapping));
	s->mappings.count = first + count + after;
	s->serial = next_serial();
}

void space_overlaps(const struct address_space *space, uint64_t start, uint64_t end,
		    mapping_list *out)
{
	size_t rank = starting_up_to(space, start);

	for (size_t i = rank - MIN(rank, 1);
	     i < space->mappings.count && space->mappings.items[i].start < end; i++) {
		struct mapping part = space->mappings.items[i];

		part.start = MAX(part.start, start);
		part.end = MIN(part.end, end);
		if (part.start < part.end)
			vec_push(out, part);
	}
}

const struct mapping *space_find(const struct address_space *space, uint64_t runtime_addr)
{
	const struct mapping *mapping = vec_floor(&space->mappings, runtime_addr);

	return mapping && runtime_addr < mapping->end ? mapping : NULL;
}

/*
 * Finds the code segment that the mapping covers exactly. Segments can share a page of the file, so
 * the start offset alone is ambiguous; the end must match too.
 */
static bool find_exact_segment(const struct elf_file *file, const struct record_mmap *mmap,
			       uint64_t *elf_addr)
{
	uint64_t page_size = getpagesize();

	vec_for(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    segment->p_offset - mmap->file_offset < page_size &&
		    mmap->file_offset + mmap->size - (segment->p_offset + segment->p_filesz) <
			    page_size) {
			*elf_addr = segment->p_vaddr - segment->p_offset + mmap->file_offset;
			return true;
		}
	}
	return false;
}

struct mapping mapping_of(const struct record_mmap *mmap, struct object *object)
{
	uint64_t first_addr = mmap->file_offset;

	if (object->identity.kind == OBJECT_ANONYMOUS)
		first_addr = mmap->start;
	else if (object->file && !find_exact_segment(object->file, mmap, &first_addr))
		elf_file_code_address(object->file, mmap->file_offset, &first_addr);
	return (struct mapping){ mmap->start, mmap->start + mmap->size, mmap->start - first_addr,
				 object };
}

static bool asks_for_musl(struct object *object)
{
	struct bytes loader = object_is_readable(object)
				      ? elf_file_section_bytes(object->file, ".interp")
				      : bytes_of("");

	return memmem(loader.data, loader.size, "ld-musl", strlen("ld-musl"));
}

bool space_has_musl(const struct address_space *space)
{
	vec_for(mapping, &space->mappings)
		if (asks_for_musl(mapping->object))
			return true;
	return false;
}
