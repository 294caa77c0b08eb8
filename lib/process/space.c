#include "lib/process/space.h"

static uint64_t next_serial(void)
{
	static _Atomic uint64_t last;

	return ++last;
}

static struct mapping *allocation_of(const struct address_space *space)
{
	return space->mappings.items ? space->mappings.items - space->room_before : NULL;
}

/* Gives the space these mappings, with room for half as many more at each end. */
static void reallocate(struct address_space *space, const mapping_list *mappings)
{
	size_t count = mappings->count, room = count / 2 + 4;
	struct mapping *items = xmalloc((count + 2 * room) * sizeof(*items));

	if (count)
		memcpy(items + room, mappings->items, count * sizeof(*items));
	free(allocation_of(space));
	space->mappings = (mapping_list){ items + room, count, count + room };
	space->room_before = room;
}

/*
 * Replaces mappings [first, last) by `count` others. The kernel places each new mapping below the
 * earlier ones, so moving only the shorter side keeps the usual cost constant.
 */
static void replace_range(struct address_space *s, size_t first, size_t last,
			  const struct mapping *pieces, size_t count)
{
	mapping_list *list = &s->mappings;
	size_t after = list->count - last, growth = count - MIN(count, last - first);
	ptrdiff_t change = (ptrdiff_t)count - (ptrdiff_t)(last - first);

	if (!list->items || s->room_before < growth || list->capacity - list->count < growth)
		reallocate(s, list);
	if (first < after) {
		list->items = memmove(list->items - change, list->items, first * sizeof(*pieces));
		s->room_before -= change;
		list->capacity += change;
	} else {
		memmove(list->items + first + count, list->items + last, after * sizeof(*pieces));
	}
	memcpy(list->items + first, pieces, count * sizeof(*pieces));
	list->count += change;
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
	free(allocation_of(space));
	free(space);
}

static struct address_space *space_own(struct address_space *shared)
{
	if (shared->references == 1)
		return shared;

	struct address_space *copy = space_new();

	reallocate(copy, &shared->mappings);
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

	/* A JIT compiler's new pages change no fact. */
	if (last > first || !mapping.object || mapping.object->identity.kind != OBJECT_ANONYMOUS)
		memset(s->facts, 0, sizeof(s->facts));
	replace_range(s, first, last, pieces, count);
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
