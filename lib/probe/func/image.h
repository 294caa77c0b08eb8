/* The files in which functions and variables are looked for, and what their code leads to. */
#pragma once

#include "lib/arch/decode.h"
#include "lib/object/abi.h"
#include "lib/object/object.h"
#include "lib/probe/marker.h"

struct image {
	const struct images *owner;
	int fd;
	char *found_as; /* maybe a link to it */
	struct object *object;
	struct elf_file *embedded;
	Dwarf_CFI *cfi;
	struct insn_history history;
	struct map slots; /* by address: what a relocation puts there */
	bool has_slots;
};

typedef VEC(struct image *) image_list;

struct foreign_file {
	char *path;
	struct elf_abi abi;
};

/* Set `source`, which lists the target's files, and leave the rest zero. */
struct images {
	const struct marker_search *source;
	image_list all;
	size_t target_count; /* the first so many are the target's */
	bool has_target;
	VEC(struct foreign_file)
	foreign; /* the target's files that have another ABI than the host */
};

void images_release(struct images *images);

/*
 * Appends the one that `file` names or, if that is NULL, all of the target's. Fails if the target
 * has only 32-bit or other foreign code by that name.
 */
struct error *images_choose(struct images *images, const char *file, image_list *out);

/* Walks the symbols of a file and of its debug file. Set `image` and leave the rest zero. */
struct image_symbols {
	struct image *image;
	struct symbol_walk walk;
};

bool image_symbols_next(struct image_symbols *symbols, GElf_Sym *symbol, const char **name);

static inline const char *image_path(const struct image *image)
{
	return image->object->identity.path;
}

/* False unless the address is in code that the file holds. */
bool image_file_offset(const struct image *image, uint64_t elf_addr, uint64_t *out);

struct insn image_insn(struct image *image, uint64_t elf_addr);

/* True only if the unwind tables say that the function has something on the stack there. */
bool image_has_frame(struct image *image, uint64_t elf_addr);

/* The address that the loader leaves at `elf_addr`, if it is one in the same file; else 0. */
uint64_t image_pointer(struct image *image, uint64_t elf_addr);

struct code_place {
	struct image *image;
	uint64_t elf_addr;
};

typedef VEC(struct code_place) code_places;

/* Appends all that an indirect function's resolver may choose. False if that cannot be told. */
bool image_implementations(struct image *image, uint64_t resolver_addr, code_places *out);

/* Appends all that a direct or an indirect jump may lead to, past any PLT. False if unknown. */
bool images_follow(struct images *images, struct image *image, const struct insn *jump,
		   code_places *out);
