/*
 * Private to lib/unwind: how to step out of each address of each object.
 *
 * libdw takes microseconds to find and run the CFI for an address, but a program returns to the
 * same few thousand addresses over and over, and nearly every row has one of two shapes. So a row
 * is worked out once, shrunk to eight bytes, and kept by object and ELF address, which all
 * processes share. The rare row with an expression or an odd register is kept whole.
 */
#pragma once

#include "lib/unwind/extension.h"
#include "lib/unwind/flow.h"
#include "lib/unwind/stats.h"

struct object_rules {
	struct map rules;     /* union rule, by rule_key() */
	struct map row_index; /* position in `rows` + 1, for careful walks */
	struct map derived;   /* union rule, for code without CFI */
	struct code code;
	Dwarf_CFI *eh_frame; /* for rows that are kept */
	Dwarf_CFI *brief;    /* for rows that are only shrunk */
	unsigned int brief_uses;
};

/* Zeroed means empty. */
struct rule_cache {
	VEC(struct object_rules) objects; /* by object id */
	VEC(Dwarf_Frame *) rows;
	extension_list extensions; /* asked for a rule before the CFI; the unwinder owns them */
	size_t size;
	struct unwind_stats stats;
};

void rule_cache_release(struct rule_cache *cache);

/* The byte before a return address that no call precedes can also be an instruction's start. */
static inline uint64_t rule_key(uint64_t elf_addr, bool interrupted)
{
	return elf_addr << 1 | interrupted;
}

union rule rule_cache_miss(struct rule_cache *cache, const struct arch *arch, struct object *object,
			   uint64_t elf_addr, bool interrupted);

/* Unless `interrupted`, `elf_addr` is one less than a return address. */
static inline union rule rule_cache_get(struct rule_cache *cache, const struct arch *arch,
					struct object *object, uint64_t elf_addr, bool interrupted)
{
	union rule rule = { 0 };

	if (object->id < cache->objects.count)
		rule.bits = map_get(&cache->objects.items[object->id].rules,
				    rule_key(elf_addr, interrupted));
	if (!rule.bits)
		return rule_cache_miss(cache, arch, object, elf_addr, interrupted);
	cache->stats.rule_hits++;
	return rule;
}

/* The whole row behind a rule of the first three kinds, or NULL. */
Dwarf_Frame *rule_cache_row(struct rule_cache *cache, struct object *object, uint64_t elf_addr,
			    union rule rule);

/* What the instructions at an address say, whether or not it has CFI. That is kept too. */
union rule rule_cache_derive(struct rule_cache *cache, struct object *object, uint64_t pc,
			     bool interrupted);

/* Moves to the caller by a whole row, restoring every register that it can. */
bool row_step(struct walk *walk, Dwarf_Frame *row);
