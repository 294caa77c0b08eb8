/*
 * Derives rules for arm64 code without CFI, such as the vDSO. Only a few instructions can move the
 * stack pointer or save the link register, so we follow every path from the function's entry and
 * track what those instructions do to the frame's layout. If two paths reach one instruction with
 * different layouts, no rule is given.
 */
#include "lib/arch/arm64/decode.h"
#include "lib/arch/arm64/registers.h"
#include "lib/unwind/flow.h"

enum {
	MAX_INSNS = 1 << 15, /* of one function */
	MAX_CACHED_INSNS = 1 << 20,
};

/* A function is followed again for each of its addresses, and Capstone is slow, hence a cache. */
union cached_arm64_insn {
	uint64_t bits; /* 0 if it could not be decoded */
	struct {
		int64_t amount : 29;		  /* the effect's, or the distance of a jump */
		int64_t offset : 17;		  /* from sp, of a load or store */
		uint64_t reg : 5, second_reg : 5; /* that it loads or stores; 0 if none */
		uint64_t effect : 4;
		uint64_t is_load : 1, is_jump : 1, continues : 1, is_decoded : 1;
	};
};

/* Offsets are from the CFA, which is the stack pointer at the entry. */
struct frame_layout {
	int16_t sp_at;
	int16_t link_at, fp_at; /* where lr and fp are saved, or 0 */
	bool is_lost : 1;	/* `sp_at` is not known */
	bool has_record : 1;	/* fp points to the saved fp */
	uint8_t unused : 6;
	bool is_seen; /* always true, so that no layout is 0 as a map value */
};

struct path_state {
	uint64_t addr;
	struct frame_layout layout;
};

static void move_sp(struct frame_layout *s, int64_t change)
{
	s->is_lost |= s->sp_at + change > 0 || s->sp_at + change < INT16_MIN;
	s->sp_at = (int16_t)(s->sp_at + change);
}

static void transfer(struct frame_layout *s, unsigned int reg, bool is_load, int64_t offset)
{
	int16_t *slot = reg == ARM64_LR ? &s->link_at : reg == ARM64_FP ? &s->fp_at : NULL;
	int64_t at = s->sp_at + offset;

	if (s->is_lost)
		return;
	s->has_record &= !is_load || reg != ARM64_FP;
	if (slot && is_load && *slot == at)
		*slot = 0;
	else if (slot && !is_load && !*slot && at < 0)
		*slot = (int16_t)at;
}

static union cached_arm64_insn pack(const struct insn *insn)
{
	const struct operation *op = &insn->op;
	union cached_arm64_insn out = { 0 };

	if (!insn->size)
		return out;
	out.is_decoded = true;
	out.is_jump = insn->flow == FLOW_JUMP;
	out.continues = insn_continues(insn);
	out.effect = insn->effect;
	out.amount = out.is_jump ? (int64_t)(insn->target - insn->addr) : insn->amount;
	if ((op->kind == OP_LOAD || op->kind == OP_STORE) && op->base == ARM64_SP) {
		out.is_load = op->kind == OP_LOAD;
		out.offset = op->offset;
		out.reg = op->reg == NO_REGISTER ? 0 : op->reg;
		out.second_reg = op->second_reg == NO_REGISTER ? 0 : op->second_reg;
	}
	return out;
}

static union cached_arm64_insn insn_at(struct code *code, uint64_t elf_addr)
{
	union cached_arm64_insn cached = { map_get(&code->instructions, elf_addr) };

	if (cached.bits)
		return cached;
	if (code->instructions.count >= MAX_CACHED_INSNS)
		map_release(&code->instructions);

	struct insn insn =
		arm64_decode(elf_file_bytes_at(code->object->file, elf_addr), elf_addr, NULL);

	cached = pack(&insn);
	if (cached.bits)
		map_put(&code->instructions, elf_addr, cached.bits);
	return cached;
}

static void apply(struct frame_layout *s, union cached_arm64_insn insn)
{
	transfer(s, insn.reg, insn.is_load, insn.offset);
	transfer(s, insn.second_reg, insn.is_load, (int64_t)insn.offset + 8);
	if (insn.effect == EFFECT_SP_FROM_FP && !insn.amount && s->has_record) {
		s->sp_at = s->fp_at;
		s->is_lost = false;
	} else if (insn.effect == EFFECT_FP_FROM_SP) {
		s->has_record = !s->is_lost && s->fp_at && s->sp_at + insn.amount == s->fp_at;
	} else if (insn.effect == EFFECT_ADD_SP) {
		move_sp(s, insn.amount);
	} else if (insn.effect != EFFECT_NONE) {
		s->is_lost = true;
	}
	if (s->is_lost)
		s->sp_at = 0;
}

static bool find_layout(struct code *code, struct code_range function, uint64_t addr,
			struct frame_layout *out)
{
	SCOPED(drop_vec) VEC(struct path_state) pending = { 0 };
	SCOPED(map_release) struct map layouts = { 0 };

	vec_push(&pending, (struct path_state){ function.start, { .is_seen = true } });
	while (pending.count && layouts.count < MAX_INSNS) {
		struct path_state p = pending.items[--pending.count];
		uint64_t known = map_get(&layouts, p.addr);

		if (known && known != load_u64(&p.layout))
			return false;
		if (known || p.addr < function.start || p.addr >= function.end)
			continue;
		map_put(&layouts, p.addr, load_u64(&p.layout));
		if (p.addr == addr)
			*out = p.layout;

		union cached_arm64_insn insn = insn_at(code, p.addr);

		if (!insn.is_decoded)
			return false;
		apply(&p.layout, insn);
		if (insn.is_jump)
			vec_push(&pending, (struct path_state){ p.addr + insn.amount, p.layout });
		if (insn.continues)
			vec_push(&pending,
				 (struct path_state){ p.addr + ARM64_INSN_SIZE, p.layout });
	}
	return !pending.count && out->is_seen && (!out->is_lost || out->has_record);
}

union rule flow_derive_arm64_rule(struct code *code, uint64_t pc, bool interrupted)
{
	uint64_t addr = interrupted ? pc : pc - 4;
	struct object_function function;
	struct frame_layout layout = { 0 };

	if (!object_find_function(code->object, addr, &function) ||
	    !find_layout(code, function.range, addr, &layout) || (!interrupted && !layout.link_at))
		return (union rule){ .kind = RULE_NO_CFI };
	return (union rule){ .kind = layout.is_lost ? RULE_FROM_FP : RULE_FROM_SP,
			     .offset = layout.is_lost ? -layout.fp_at : -layout.sp_at,
			     .pc_at = layout.link_at,
			     .fp_at = layout.fp_at };
}
