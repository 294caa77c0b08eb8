/*
 * Rules for arm64 code without CFI, such as the vDSO. Only a few instructions can move the stack
 * pointer or save the link register, so we follow every path from the function's entry and note
 * what those do. Two paths that disagree about one instruction void the result.
 */
#include "lib/unwind/flow.h"

enum {
	FP = 29,
	LR,
	SP,
	MAX_STEPS = 1 << 15,
};

/* Offsets are from the CFA, which is the stack pointer at the entry. */
struct shape {
	int16_t sp_at;
	int16_t link_at, fp_at; /* where they are saved, or 0 */
	bool is_lost : 1;	/* `sp_at` is not known */
	bool has_record : 1;	/* fp points to where it was saved */
	uint8_t unused : 6;
	bool is_seen; /* so that no shape is all zeros */
};

struct place {
	uint64_t addr;
	struct shape shape;
};

static int64_t signed_field(uint32_t word, int low, int width)
{
	return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static void move_sp(struct shape *s, int64_t change)
{
	s->is_lost |= s->sp_at + change > 0 || s->sp_at + change < INT16_MIN;
	s->sp_at = (int16_t)(s->sp_at + change);
}

static void transfer(struct shape *s, unsigned int reg, bool is_load, int64_t offset)
{
	int16_t *slot = reg == LR ? &s->link_at : reg == FP ? &s->fp_at : NULL;
	int64_t at = s->sp_at + offset;

	if (s->is_lost)
		return;
	s->has_record &= !is_load || reg != FP;
	if (slot && is_load && *slot == at)
		*slot = 0;
	else if (slot && !is_load && !*slot && at < 0)
		*slot = (int16_t)at;
}

/* A load or store based on sp, of one register or a pair. */
static void apply_transfer(struct shape *s, uint32_t word)
{
	bool is_pair = (word & 0x3a000000) == 0x28000000, is_vector = word >> 26 & 1;
	bool is_wide = !is_vector && word >> 30 == (is_pair ? 2 : 3), is_load = word >> 22 & 1;
	unsigned int mode = 2; /* 1 moves sp afterwards, 3 moves it first */
	int64_t offset;

	if (is_pair) {
		mode = word >> 23 & 3;
		offset = signed_field(word, 15, 7) * (4 << (is_vector ? word >> 30 : word >> 31));
	} else if ((word & 0x3b200000) == 0x38000000) {
		mode = word >> 10 & 3;
		offset = signed_field(word, 12, 9);
	} else if ((word & 0x3b000000) == 0x39000000) {
		offset = (word >> 10 & 0xfff) * 8;
	} else {
		return;
	}
	if (is_wide)
		transfer(s, word & 31, is_load, mode == 1 ? 0 : offset);
	if (is_wide && is_pair)
		transfer(s, word >> 10 & 31, is_load, (mode == 1 ? 0 : offset) + 8);
	if (mode & 1)
		move_sp(s, offset);
}

static void apply(struct shape *s, uint32_t word)
{
	bool to_sp = (word & 31) == SP, from_sp = (word >> 5 & 31) == SP;
	int64_t amount = (int64_t)(word >> 10 & 0xfff) << (word >> 22 & 1) * 12;

	if (word == 0x910003bf && s->has_record) { /* mov sp, x29 */
		s->sp_at = s->fp_at;
		s->is_lost = false;
	} else if ((word & 0xff8003ff) == 0x910003fd) { /* add x29, sp, #amount */
		s->has_record = !s->is_lost && s->fp_at && s->sp_at + amount == s->fp_at;
	} else if ((word & 0x0a000000) == 0x08000000 && from_sp) {
		apply_transfer(s, word);
	} else if ((word & 0xbf800000) == 0x91000000 && to_sp && from_sp) {
		move_sp(s, word >> 30 & 1 ? -amount : amount);
	} else if (to_sp &&
		   ((word & 0x3f800000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
		    (word & 0x7f800000) == 0x12000000)) {
		s->is_lost = true; /* add, sub or and, of something that is not known */
	}
	if (s->is_lost)
		s->sp_at = 0;
}

/* The distance in bytes that a jump goes, or 0 if this is none or an indirect one. */
static int64_t jump_distance(uint32_t word)
{
	if (word >> 26 == 5)
		return signed_field(word, 0, 26) * 4;
	if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000)
		return signed_field(word, 5, 19) * 4;
	return (word & 0x7e000000) == 0x36000000 ? signed_field(word, 5, 14) * 4 : 0;
}

/* All but b, br, ret, brk and udf. */
static bool goes_on(uint32_t word)
{
	return word >> 26 != 5 && (word & 0xfe200000) != 0xd6000000 && word >> 21 != 0x6a1 &&
	       word >> 16;
}

static bool find_shape(const struct object *object, struct code_range function, uint64_t addr,
		       struct shape *out)
{
	SCOPED(drop_vec) VEC(struct place) pending = { 0 };
	SCOPED(map_release) struct map shapes = { 0 };

	vec_push(&pending, (struct place){ function.start, { .is_seen = true } });
	while (pending.count && shapes.count < MAX_STEPS) {
		struct place p = pending.items[--pending.count];
		struct cursor c = cursor_of(elf_file_bytes_at(object->file, p.addr));
		uint64_t known = map_get(&shapes, p.addr);
		uint32_t word = cursor_u32(&c);

		if (known && known != load_u64(&p.shape))
			return false;
		if (known || p.addr < function.start || p.addr >= function.end)
			continue;
		map_put(&shapes, p.addr, load_u64(&p.shape));
		if (p.addr == addr)
			*out = p.shape;
		apply(&p.shape, word);
		if (jump_distance(word))
			vec_push(&pending, (struct place){ p.addr + jump_distance(word), p.shape });
		if (goes_on(word))
			vec_push(&pending, (struct place){ p.addr + 4, p.shape });
	}
	return !pending.count && out->is_seen && (!out->is_lost || out->has_record);
}

union rule flow_derive_arm64_rule(struct object *object, uint64_t pc, bool interrupted)
{
	uint64_t addr = interrupted ? pc : pc - 4;
	struct object_function function;
	struct shape shape = { 0 };

	if (!object_find_function(object, addr, &function) ||
	    !find_shape(object, function.range, addr, &shape) || (!interrupted && !shape.link_at))
		return (union rule){ .kind = RULE_NO_CFI };
	return (union rule){ .kind = shape.is_lost ? RULE_FROM_FP : RULE_FROM_SP,
			     .offset = shape.is_lost ? -shape.fp_at : -shape.sp_at,
			     .pc_at = shape.link_at,
			     .fp_at = shape.fp_at };
}
