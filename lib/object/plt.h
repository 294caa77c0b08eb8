/*
 * Names PLT stubs, which have no symbols. Each stub jumps through a GOT slot, and the relocation of
 * that slot names the stub's target. Following the jump works for every linker's layout, whereas
 * pairing the nth stub with the nth relocation does not.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/object/fde.h"
#include "lib/object/symtab.h"

struct plt_stub {
	struct code_range range;
	char *name; /* TARGET@plt, or NULL */
};

struct plt {
	VEC(struct code_range) sections;
	VEC(struct plt_stub) stubs;
	struct map by_slot; /* GOT address to index in `stubs` + 1; freed once all are named */
	bool has_stubs;
};

void plt_init(struct plt *plt, const struct elf_file *file);
void plt_release(struct plt *plt);
bool plt_contains(const struct plt *plt, uint64_t elf_addr);

/* NULL if no stub is at that address. `symbols` names the targets that are IFUNCs. */
const struct plt_stub *plt_find(struct plt *plt, const struct elf_file *file,
				const struct symtab *symbols, uint64_t elf_addr);
