#include "lib/analysis/races/sites.h"

#include "lib/arch/decode.h"
#include "lib/base/units.h"
#include "lib/probe/marker.h"

enum {
	DEEPEST_CALLER = 6,
	MISS_WEIGHT = 4, /* in tries of every site; a miss takes several times as long as a hold */
	LONGEST_FUNCTION = 1 << 18,
};

#define RECENT_NS (500 * NS_PER_MS)

bool object_synchronises(const struct object *object)
{
	static const char *const names[] = { "libc",
					     "libpthread",
					     "ld",
					     "libgcc_s",
					     "libatomic",
					     "libgomp",
					     "libomp",
					     "libtbb",
					     "libjemalloc",
					     "libtcmalloc",
					     "libtcmalloc_minimal",
					     "libmimalloc",
					     "liburcu",
					     "libabsl_synchronization" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (file_is_named(names[i], object->identity.path))
			return true;
	return false;
}

static bool is_based_on(const struct memory_access *access, const char *name)
{
	return access->base && !strcmp(access->base, name);
}

static bool is_constant(const struct elf_file *file, uint64_t elf_addr)
{
	vec_for(segment, &file->segments)
		if (elf_addr - segment->p_vaddr < segment->p_memsz &&
		    (segment->p_type == PT_GNU_RELRO ||
		     (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))))
			return true;
	return false;
}

/* A hardware breakpoint changes no code, so a mistake of this linear sweep does no harm. */
static void find_sites(struct race_function *f, struct code_range range)
{
	const struct elf_file *file = f->object->file;
	bool has_frame_pointer = false;

	for (uint64_t addr = range.start; addr < MIN(range.end, range.start + LONGEST_FUNCTION);) {
		struct bytes code = elf_file_bytes_at(file, addr);
		struct memory_access access = x86_memory_access(code);
		struct insn insn = insn_decode(EM_X86_64, code, addr, NULL);

		has_frame_pointer |= insn.effect == EFFECT_FP_FROM_SP;
		if (insn.flow == FLOW_CALL && insn.is_direct)
			vec_push(&f->callees, insn.target);
		if (access.size && !access.is_locked && !is_based_on(&access, "sp") &&
		    !(has_frame_pointer && is_based_on(&access, "bp")) &&
		    !(is_based_on(&access, "ip") && is_constant(file, addr + access.offset)))
			vec_push(&f->sites,
				 (struct race_site){ .elf_addr = addr, .access = access });
		addr += access.length ?: 1;
	}
}

static struct race_function *note_function(struct race_sites *s, const struct record *record,
					   const struct mapping *mapping, uint64_t elf_addr)
{
	struct object_function function;

	if (!object_find_function(mapping->object, elf_addr, &function))
		return NULL;

	uint64_t key = hash_u64(mapping->object->serial) ^ function.range.start;
	struct race_function *f = map_get_pointer(&s->functions, key);

	if (!f) {
		map_put_pointer(&s->functions, key, f = xcalloc(1, sizeof(*f)));
		f->object = mapping->object;
		find_sites(f, function.range);
	}
	f->pid = record->pid;
	f->tid = record->tid;
	f->bias = mapping->bias;
	f->seen_addr = elf_addr;
	f->seen_ns = record->time_ns;
	return f;
}

void race_sites_note(struct race_sites *s, const struct pending_sample *p)
{
	size_t noted = 0;

	for (size_t i = 0; p->thread->process->living > 1 && i < p->depth && noted < DEEPEST_CALLER;
	     i++) {
		const struct mapping *mapping = p->frames[i].mapping;

		if (!mapping || !object_is_readable(mapping->object) ||
		    object_synchronises(mapping->object) ||
		    mapping->object->file->header.e_machine != EM_X86_64)
			continue;

		const struct race_function *f = note_function(
			s, &p->record, mapping, p->frames[i].runtime_addr - mapping->bias);

		noted++;
		/* A short function is seldom sampled, however often it is called. */
		if (f && f->callees.count)
			note_function(
				s, &p->record, mapping,
				f->callees.items[hash_u64(p->record.time_ns) % f->callees.count]);
	}
}

static int compare_tries(const void *left, const void *right)
{
	const struct race_site *a = left, *b = right;

	return COMPARE(a->tries, b->tries) ?: COMPARE(a->distance, b->distance);
}

struct race_function *race_sites_choose(struct race_sites *s, uint64_t now_ns,
					struct race_site *out[SITES_IN_TRIAL])
{
	uint64_t chance = now_ns, least = UINT64_MAX;
	struct race_function *best = NULL;

	/* A function with many sites gets more turns, and chance keeps new ones from taking all. */
	map_for(slot, &s->functions) {
		struct race_function *f = slot->pointer;

		if (!f->sites.count || f->seen_ns + RECENT_NS < now_ns)
			continue;

		uint64_t rank =
			(1 + f->turns / f->sites.count + MISS_WEIGHT * (uint64_t)f->misses) *
			(hash_u64(chance++) & 0xffff);

		best = rank < least ? f : best;
		least = MIN(least, rank);
	}
	if (!best)
		return NULL;
	vec_for(site, &best->sites)
		site->distance = llabs((int64_t)(site->elf_addr - best->seen_addr));
	vec_sort(&best->sites, compare_tries);
	for (size_t i = 0; i < SITES_IN_TRIAL; i++)
		out[i] = i < best->sites.count ? &best->sites.items[i] : NULL;
	return best;
}

struct memory_access access_before(const struct mapping *mapping, uint64_t runtime_addr)
{
	uint64_t end = runtime_addr - mapping->bias;
	struct object_function function;

	if (!object_is_readable(mapping->object) ||
	    !object_find_function(mapping->object, end - 1, &function))
		return (struct memory_access){ 0 };
	for (uint64_t addr = function.range.start; addr < end;) {
		struct memory_access access =
			x86_memory_access(elf_file_bytes_at(mapping->object->file, addr));

		addr += access.length ?: 1;
		if (addr == end)
			return access;
	}
	return (struct memory_access){ 0 };
}

void race_sites_release(struct race_sites *s)
{
	map_for(slot, &s->functions) {
		struct race_function *f = slot->pointer;

		vec_release(&f->sites);
		vec_release(&f->callees);
		free(f);
	}
	map_release(&s->functions);
}
