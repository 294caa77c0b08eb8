#include "lib/unwind/code.h"

#include "lib/arch/x86/decode.h"

enum {
	MAX_INSTRUCTIONS = 1 << 20, /* the cache starts afresh beyond these */
	LONGEST_SEARCH = 4096,
	DEEPEST_CALL = 8,
};

void code_release(struct code *code)
{
	map_release(&code->instructions);
	map_release(&code->callees);
	vec_release(&code->entries);
	code->has_entries = false;
}

static struct bytes code_bytes(const struct code *code, uint64_t addr)
{
	if (code->object)
		return elf_file_bytes_at(code->object->file, addr);

	struct cursor c = cursor_of(code->copy);

	cursor_take(&c, addr - code->copy_addr, 1);
	return cursor_bytes(&c, c.left);
}

union cached_insn code_insn(struct code *code, uint64_t addr)
{
	union cached_insn cached = { map_get(&code->instructions, addr) };

	if (cached.bits)
		return cached;
	if (code->instructions.count >= MAX_INSTRUCTIONS)
		map_release(&code->instructions);

	struct insn insn = x86_decode(code_bytes(code, addr), addr, NULL);

	cached.size = insn.size ?: 1;
	if (insn.effect != EFFECT_LOSE_BOTH) {
		cached.flow = insn.flow == FLOW_SWITCH ? FLOW_INDIRECT : insn.flow;
		cached.effect = insn.effect;
		cached.is_direct = insn.is_direct;
		cached.continues = insn_continues(&insn);
		cached.amount =
			insn.is_direct ? (int32_t)(insn.target - insn_end(&insn)) : insn.amount;
	}
	map_put(&code->instructions, addr, cached.bits);
	return cached;
}

static enum callee_kind callee_at_depth(struct code *code, uint64_t entry_addr, int depth);

static enum callee_kind search_for_return(struct code *code, uint64_t entry_addr, int depth)
{
	SCOPED(drop_vec) VEC(uint64_t) pending = { 0 };
	SCOPED(map_release) struct map seen = { 0 };
	enum callee_kind on_return = CALLEE_RETURNS;

	vec_push(&pending, entry_addr);
	while (pending.count) {
		uint64_t addr = pending.items[--pending.count];
		union cached_insn next = code_insn(code, addr);

		if (map_get(&seen, addr) || next.flow == FLOW_TRAP)
			continue;
		map_put(&seen, addr, true);
		if (next.flow == FLOW_RETURN)
			return on_return;
		if (next.flow == FLOW_UNKNOWN || next.flow == FLOW_INDIRECT ||
		    seen.count > LONGEST_SEARCH)
			return CALLEE_MAY_RETURN;
		if (next.flow == FLOW_JUMP)
			vec_push(&pending, cached_insn_target(next, addr));
		if (next.flow == FLOW_CALL) {
			on_return = CALLEE_MAY_RETURN;
			if (next.is_direct && callee_at_depth(code, cached_insn_target(next, addr),
							      depth + 1) == CALLEE_NEVER_RETURNS)
				continue;
		}
		if (next.continues)
			vec_push(&pending, addr + next.size);
	}
	return CALLEE_NEVER_RETURNS;
}

static enum callee_kind callee_at_depth(struct code *code, uint64_t entry_addr, int depth)
{
	enum callee_kind kind = map_get(&code->callees, entry_addr);

	if (kind || depth > DEEPEST_CALL)
		return kind ?: CALLEE_MAY_RETURN;
	map_put(&code->callees, entry_addr, CALLEE_MAY_RETURN); /* for a recursive call */
	kind = search_for_return(code, entry_addr, depth);
	map_put(&code->callees, entry_addr, kind);
	return kind;
}

enum callee_kind code_callee(struct code *code, uint64_t entry_addr)
{
	/* A call in generated code often leads to a stub that traps or is patched, and then
	 * returns. */
	return code->object ? callee_at_depth(code, entry_addr, 0) : CALLEE_MAY_RETURN;
}

/*
 * The length of the opcode if this is `call TARGET` or `lea TARGET(%rip),REGISTER`, else 0. It is
 * tried at every byte of a file's code, which is too many for the decoder.
 */
static size_t reference_opcode_size(const uint8_t *bytes)
{
	if (bytes[0] == 0xe8)
		return 1;
	return (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x8d && (bytes[2] & 0xc7) == 5 ? 3 : 0;
}

static void add_entries(struct code *code, const GElf_Phdr *segment, struct map *seen)
{
	struct bytes text = elf_file_bytes_at(code->object->file, segment->p_vaddr);
	const uint8_t *bytes = text.data;

	for (size_t at = 0; at + 7 <= text.size; at++) {
		size_t opcode_size = reference_opcode_size(bytes + at);
		struct cursor operand = cursor_of((struct bytes){ bytes + at + opcode_size, 4 });
		int64_t distance = cursor_int(&operand, 4);
		uint64_t target = at + opcode_size + 4 + distance;

		if (opcode_size && distance && target < text.size)
			map_put(seen, segment->p_vaddr + target, true);
	}
}

uint64_t code_entry_before(struct code *code, uint64_t elf_addr, size_t rank)
{
	if (!code->has_entries) {
		SCOPED(map_release) struct map seen = { 0 };

		vec_for(segment, &code->object->file->segments)
			if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
				add_entries(code, segment, &seen);
		map_for(slot, &seen)
			vec_push(&code->entries, slot->key);
		vec_sort(&code->entries, compare_leading_u64);
		code->has_entries = true;
	}

	size_t count =
		sorted_rank(code->entries.items, code->entries.count, sizeof(uint64_t), elf_addr);

	return rank < count ? code->entries.items[count - 1 - rank] : 0;
}
