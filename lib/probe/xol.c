#include "lib/probe/xol.h"
#include "lib/arch/host.h"

struct last_step {
	const struct code_site *site;
	uint64_t runtime_addr, stack_pointer;
};

static uint64_t site_key(uint64_t inode, uint64_t elf_addr)
{
	return hash_u64(inode) ^ elf_addr;
}

void xol_fixup_init(struct xol_fixup *d, const code_sites *sites)
{
	vec_for(site, sites) {
		map_put_pointer(&d->sites, site_key(site->inode, site->elf_addr), site);
		if (site->is_stepped && site->is_thinned)
			vec_push(&d->thinned, site);
	}
}

void xol_fixup_release(struct xol_fixup *d)
{
	map_release(&d->sites);
	map_for(slot, &d->last_steps)
		free(slot->pointer);
	map_release(&d->last_steps);
	vec_release(&d->thinned);
	buffer_release(&d->regs);
	buffer_release(&d->chain);
}

void xol_fixup_note_hit(struct xol_fixup *d, const struct record *record,
			const struct site_hit *hit)
{
	if (!hit->site->is_stepped)
		return;

	struct last_step *last = map_get_pointer(&d->last_steps, record->tid);

	if (!last)
		map_put_pointer(&d->last_steps, record->tid, last = xmalloc(sizeof(*last)));
	*last = (struct last_step){ hit->site, record->sample.ip, hit->stack_pointer };
}

void xol_fixup_forget_thread(struct xol_fixup *d, uint32_t tid)
{
	free(map_get_pointer(&d->last_steps, tid));
	map_remove(&d->last_steps, tid);
}

/* 0 unless the space has that site. */
static uint64_t runtime_address(const struct address_space *space, const struct code_site *site)
{
	vec_for(mapping, &space->mappings)
		if (mapping->object->file && mapping->object->file->stat.st_ino == site->inode &&
		    space_find(space, site->elf_addr + mapping->bias) == mapping)
			return site->elf_addr + mapping->bias;
	return 0;
}

/* A thread is at the start of a copy, or at its end unless the instruction has taken it away. */
static bool fits(const struct code_site *site, uint64_t offset)
{
	return !offset || (offset == site->size && !site->exit);
}

/* The address of the instruction whose copy the thread is at; 0 if it could be one of several. */
static uint64_t stepped_site(const struct xol_fixup *d, const struct address_space *space,
			     const struct record *record, uint64_t offset)
{
	const struct last_step *last = map_get_pointer(&d->last_steps, record->tid);
	uint64_t found = last && fits(last->site, offset) ? last->runtime_addr : 0;
	uint64_t stack_pointer = sample_register(record, HOST_REG_SP);

	if (!d->thinned.count || (found && !offset && stack_pointer == last->stack_pointer))
		return found;
	if (!offset && stack_pointer)
		found = 0;
	vec_for(site, &d->thinned) {
		uint64_t other = fits(*site, offset) ? runtime_address(space, *site) : 0;

		if (found && other && other != found)
			return 0;
		found = found ?: other;
	}
	return found;
}

static const struct code_site *site_at(const struct xol_fixup *d, const struct address_space *space,
				       uint64_t runtime_addr)
{
	const struct mapping *mapping = space_find(space, runtime_addr);

	if (!mapping || !mapping->object->file)
		return NULL;
	return map_get_pointer(&d->sites, site_key(mapping->object->file->stat.st_ino,
						   runtime_addr - mapping->bias));
}

/* One byte after a push of one byte is also where a thread is once that has been done. */
static bool is_in_trap(const struct code_site *site, const struct address_space *space,
		       const struct record_sample *sample)
{
	struct cursor stack = cursor_of(sample->stack);

	if (site->size > HOST_TRAP_ADVANCE || site->exit)
		return true;
	return site->is_push && space_find(space, cursor_u64(&stack));
}

static uint64_t true_place(const struct xol_fixup *d, const struct address_space *space,
			   const struct record *record, uint64_t pc)
{
	const struct mapping *mapping = space_find(space, pc);

	if (mapping && !strcmp(mapping->object->identity.path, "[uprobes]")) {
		uint64_t original = stepped_site(d, space, record, pc % HOST_XOL_SLOT_SIZE);

		return original ? original + pc % HOST_XOL_SLOT_SIZE : pc;
	}

	const struct code_site *site =
		record->sample.in_kernel ? site_at(d, space, pc - HOST_TRAP_ADVANCE) : NULL;

	return site && is_in_trap(site, space, &record->sample) ? pc - HOST_TRAP_ADVANCE : pc;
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
	return sample_register(record, HOST_REG_PC) ?: cursor_u64(&chain);
}

void xol_fixup_apply(struct xol_fixup *d, const struct address_space *space, struct record *record)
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
