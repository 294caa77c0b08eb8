/*
 * Private to lib/unwind: how to step out of each address of each object.
 *
 * libdw takes microseconds to find and run the CFI for an address, but a program returns to the
 * same few thousand addresses over and over, and nearly every row has one of two shapes. So a row
 * is worked out once, packed into eight bytes, and kept by object and ELF address, which all
 * processes share. The rare row with an expression or an odd register is kept whole.
 */
#pragma once

#include "lib/unwind/extension.h"
#include "lib/unwind/flow.h"
#include "lib/unwind/stats.h"

struct object_rules {
	struct map rules;     /* union rule, by rule_key() */
	struct map row_index; /* index in `rows` + 1, for walks that restore all registers */
	struct map derived;   /* union rule, for code without CFI */
	struct code code;
	Dwarf_CFI *eh_frame;  /* for rows that are kept */
	Dwarf_CFI *transient; /* for rows that are only packed; reopened now and then */
	unsigned int transient_uses;
};

/* Zeroed means empty. */
struct rule_cache {
	VEC(struct object_rules) objects; /* by object id */
	VEC(Dwarf_Frame *) rows;
	extension_list extensions; /* asked for a rule before the CFI; the unwinder owns them */
	size_t size, dead_rows;
	struct unwind_stats stats;
};

void rule_cache_forget(struct rule_cache *cache, const struct object *object);
void rule_cache_release(struct rule_cache *cache);

/*
 * `interrupted` is part of the key because one address can have two rules: a fiber's trampoline is
 * looked up by the byte before it, which can also be the start of another instruction.
 */
static inline uint64_t rule_key(uint64_t elf_addr, bool interrupted)
{
	return elf_addr << 1 | interrupted;
}

union rule rule_cache_miss(struct rule_cache *cache, const struct arch *arch, struct object *object,
			   uint64_t elf_addr, bool interrupted);

/* The cached rule, or one whose bits are 0. Several threads may call this at once. */
static inline union rule rule_cache_peek(const struct rule_cache *cache,
					 const struct object *object, uint64_t elf_addr,
					 bool interrupted)
{
	if (object->id >= cache->objects.count)
		return (union rule){ 0 };
	return (union rule){ map_get(&cache->objects.items[object->id].rules,
				     rule_key(elf_addr, interrupted)) };
}

/* Unless `interrupted`, `elf_addr` is one less than a return address. */
static inline union rule rule_cache_get(struct rule_cache *cache, const struct arch *arch,
					struct object *object, uint64_t elf_addr, bool interrupted)
{
	union rule rule = rule_cache_peek(cache, object, elf_addr, interrupted);

	if (!rule.bits)
		return rule_cache_miss(cache, arch, object, elf_addr, interrupted);
	cache->stats.rule_hits++;
	return rule;
}

/* The whole CFI row behind a rule of kind RULE_FROM_SP, RULE_FROM_FP or RULE_GENERAL; or NULL. */
Dwarf_Frame *rule_cache_row(struct rule_cache *cache, struct object *object, uint64_t elf_addr,
			    union rule rule);

/* The rule that follows from the instructions at `pc`, whether or not they have CFI. Cached. */
union rule rule_cache_derive(struct rule_cache *cache, struct object *object, uint64_t pc,
			     bool interrupted);

/* Moves to the caller by a whole row, restoring every register that it can. */
bool row_step(struct walk *walk, Dwarf_Frame *row);
