#include "lib/resolve/detour.h"

#include "lib/resolve/hits.h"

#ifdef __aarch64__
enum {
	SLOT_SIZE = 4,
	TRAP_ADVANCE = 0
};
#else
enum {
	SLOT_SIZE = 128, /* of each copy in the kernel's page */
	TRAP_ADVANCE = 1
};
#endif

static uint64_t site_key(uint64_t inode, uint64_t elf_addr)
{
	return hash_u64(inode) ^ elf_addr;
}

void detours_init(struct detours *d, const struct event_list *events)
{
	SCOPED(map_release) struct map stepped = { 0 };
	bool hides_steps = false;

	vec_for(site, &events->sites) {
		uint64_t key = site_key(site->inode, site->elf_addr);

		map_put_pointer(&d->sites, key, site);
		if (site->is_stepped)
			map_put(&stepped, key, 1);
		hides_steps |= site->is_stepped && site->is_thinned;
	}
	d->misses_steps = hides_steps && stepped.count > 1;
}

void detours_release(struct detours *d)
{
	map_release(&d->sites);
	map_release(&d->last_hits);
	buffer_release(&d->regs);
	buffer_release(&d->chain);
}

void detours_note_hit(struct detours *d, const struct record *record, const struct code_site *site)
{
	if (site->is_stepped && !d->misses_steps)
		map_put(&d->last_hits, record->tid, record->sample.ip);
}

void detours_forget_thread(struct detours *d, uint32_t tid)
{
	map_remove(&d->last_hits, tid);
}

static const struct code_site *site_at(const struct detours *d, const struct space *space,
				       uint64_t runtime_addr)
{
	const struct mapping *mapping = space_find(space, runtime_addr);

	if (!mapping || !mapping->object->file)
		return NULL;
	return map_get_pointer(&d->sites, site_key(mapping->object->file->stat.st_ino,
						   runtime_addr - mapping->bias));
}

/* One byte after a push of one byte is also where a thread is once that has been done. */
static bool is_in_trap(const struct code_site *site, const struct space *space,
		       const struct record_sample *sample)
{
	struct cursor stack = cursor_of(sample->stack);

	if (site->size > TRAP_ADVANCE || site->exit)
		return true;
	return site->is_push && space_find(space, cursor_u64(&stack));
}

static uint64_t true_place(const struct detours *d, const struct space *space,
			   const struct record *record, uint64_t pc)
{
	const struct mapping *mapping = space_find(space, pc);
	uint64_t last = map_get(&d->last_hits, record->tid);

	if (last && mapping && !strcmp(mapping->object->identity.path, "[uprobes]"))
		return last + pc % SLOT_SIZE;

	const struct code_site *site =
		record->sample.in_kernel ? site_at(d, space, pc - TRAP_ADVANCE) : NULL;

	return site && is_in_trap(site, space, &record->sample) ? pc - TRAP_ADVANCE : pc;
}

static struct bytes replace_word(struct buffer *copy, struct bytes words, uint64_t from,
				 uint64_t to)
{
	copy->size = 0;
	for (struct cursor c = cursor_of(words); cursor_more(&c);) {
		uint64_t word = cursor_u64(&c);

		buffer_add_uint(copy, word == from ? to : word, sizeof(word));
	}
	return buffer_bytes(copy);
}

static uint64_t user_pc(const struct record *record)
{
	struct cursor chain = cursor_of(record->sample.chain);

	if (!record->sample.in_kernel)
		return record->sample.ip;
	while (cursor_more(&chain) && cursor_u64(&chain) != (uint64_t)PERF_CONTEXT_USER)
		continue;
	return sample_register(record, REGISTER_PC) ?: cursor_u64(&chain);
}

void detours_undo(struct detours *d, const struct space *space, struct record *record)
{
	struct record_sample *sample = &record->sample;
	uint64_t pc = d->sites.count ? user_pc(record) : 0;
	uint64_t place = pc ? true_place(d, space, record, pc) : 0;

	if (place == pc)
		return;
	sample->ip = sample->in_kernel ? sample->ip : place;
	sample->regs = replace_word(&d->regs, sample->regs, pc, place);
	sample->chain = replace_word(&d->chain, sample->chain, pc, place);
}
