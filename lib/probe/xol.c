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

void xol_fixup_init(struct xol_fixup *fixup, const code_sites *sites)
{
	vec_for(site, sites) {
		map_put_pointer(&fixup->sites, site_key(site->inode, site->elf_addr), site);
		if (site->is_stepped && site->drops_hits)
			vec_push(&fixup->thinned, site);
		if (site->is_stepped && !site->function &&
		    (site->exit != EXIT_RETURN || site->is_after_call))
			fixup->steps_inside_frames = true;
	}
}

void xol_fixup_release(struct xol_fixup *fixup)
{
	map_release(&fixup->sites);
	map_for(slot, &fixup->last_steps)
		free(slot->pointer);
	map_release(&fixup->last_steps);
	vec_release(&fixup->thinned);
	buffer_release(&fixup->regs);
	buffer_release(&fixup->chain);
}

void xol_fixup_note_hit(struct xol_fixup *fixup, const struct record *record,
			const struct site_hit *hit)
{
	if (!hit->site->is_stepped)
		return;

	struct last_step *last = map_get_pointer(&fixup->last_steps, record->tid);

	if (!last)
		map_put_pointer(&fixup->last_steps, record->tid, last = xmalloc(sizeof(*last)));
	*last = (struct last_step){ hit->site, record->sample.ip, hit->stack_pointer };
}

void xol_fixup_forget_thread(struct xol_fixup *fixup, uint32_t tid)
{
	free(map_get_pointer(&fixup->last_steps, tid));
	map_remove(&fixup->last_steps, tid);
}

/* Returns the site's address in this address space, or 0 if its file is not mapped there. */
static uint64_t runtime_address(const struct address_space *space, const struct code_site *site)
{
	vec_for(mapping, &space->mappings)
		if (mapping->object->file && mapping->object->file->stat.st_ino == site->inode &&
		    space_find(space, site->elf_addr + mapping->bias) == mapping)
			return site->elf_addr + mapping->bias;
	return 0;
}

static bool jumps_or_returns(const struct code_site *site)
{
	return site->exit && !site->is_after_call;
}

/*
 * Whether a thread that is stepping `site` can be at `offset` in its XOL slot: at the start, or
 * just past the instruction unless that jumps or returns.
 */
static bool fits(const struct code_site *site, uint64_t offset)
{
	return !offset || (offset == site->size && !jumps_or_returns(site));
}

/*
 * Returns the address of the instruction whose XOL slot the thread is in, or 0 if that is
 * ambiguous. The thread's last recorded hit gives it, unless a thinned site may have been hit
 * without a record. Entries and returns all find their caller in the same way, so one of them can
 * stand in for the others; `*is_stand_in` then says so.
 */
static uint64_t stepped_site(const struct xol_fixup *fixup, const struct address_space *space,
			     const struct record *record, uint64_t offset, bool *is_stand_in)
{
	const struct last_step *last = map_get_pointer(&fixup->last_steps, record->tid);
	uint64_t found = last && fits(last->site, offset) ? last->runtime_addr : 0;
	uint64_t stack_pointer = sample_register(record, HOST_REG_SP);

	if (!fixup->thinned.count || (found && !offset && stack_pointer == last->stack_pointer))
		return found;
	if (!offset && stack_pointer)
		found = 0;
	vec_for(site, &fixup->thinned) {
		uint64_t other = fits(*site, offset) ? runtime_address(space, *site) : 0;

		if (found && other && other != found) {
			*is_stand_in = !offset && !fixup->steps_inside_frames;
			return *is_stand_in ? found : 0;
		}
		found = found ?: other;
	}
	return found;
}

static const struct code_site *site_at(const struct xol_fixup *fixup,
				       const struct address_space *space, uint64_t runtime_addr)
{
	const struct mapping *mapping = space_find(space, runtime_addr);

	if (!mapping || !mapping->object->file)
		return NULL;
	return map_get_pointer(&fixup->sites, site_key(mapping->object->file->stat.st_ino,
						       runtime_addr - mapping->bias));
}

/*
 * Whether a thread just past a site is still in the breakpoint's trap. For a one-byte push, the pc
 * is the same once the push has been emulated, so check whether a return address is still on top of
 * the stack.
 */
static bool is_in_trap(const struct code_site *site, const struct address_space *space,
		       const struct record_sample *sample)
{
	struct cursor stack = cursor_of(sample->stack);

	if (site->size > HOST_TRAP_ADVANCE || jumps_or_returns(site))
		return true;
	return site->is_push && space_find(space, cursor_u64(&stack));
}

static uint64_t correct_pc(const struct xol_fixup *fixup, const struct address_space *space,
			   const struct record *record, uint64_t pc, bool *is_stand_in)
{
	const struct mapping *mapping = space_find(space, pc);

	if (mapping && !strcmp(mapping->object->identity.path, "[uprobes]")) {
		uint64_t original =
			stepped_site(fixup, space, record, pc % HOST_XOL_SLOT_SIZE, is_stand_in);

		return original ? original + pc % HOST_XOL_SLOT_SIZE : pc;
	}

	const struct code_site *site =
		record->sample.in_kernel ? site_at(fixup, space, pc - HOST_TRAP_ADVANCE) : NULL;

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

uint64_t xol_fixup_apply(struct xol_fixup *fixup, const struct address_space *space,
			 struct record *record, bool may_stand_in)
{
	struct record_sample *sample = &record->sample;
	uint64_t pc = fixup->sites.count ? user_pc(record) : 0;
	bool is_stand_in = false;
	uint64_t corrected = pc ? correct_pc(fixup, space, record, pc, &is_stand_in) : 0;

	if (corrected == pc || (is_stand_in && !may_stand_in))
		return 0;
	sample->ip = sample->in_kernel ? sample->ip : corrected;
	sample->regs = replace_word(&fixup->regs, sample->regs, pc, corrected);
	sample->chain = replace_word(&fixup->chain, sample->chain, pc, corrected);
	return is_stand_in ? pc : 0;
}
