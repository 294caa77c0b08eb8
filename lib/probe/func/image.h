/*
 * The ELF files in which func: and watchpoint events look for their functions and variables, and
 * what the planning of probes needs from each: symbols, instructions, CFI and relocations.
 */
#pragma once

#include "lib/arch/decode.h"
#include "lib/object/abi.h"
#include "lib/object/object.h"
#include "lib/probe/marker.h"

struct image {
	const struct images *owner;
	int fd;
	char *found_as; /* the path by which it was found, which may be a symbolic link */
	struct object *object;
	struct elf_file *embedded;
	Dwarf_CFI *cfi;
	struct insn_history history;
	struct map slots; /* struct slot, by the address that a relocation applies to */
	bool has_slots;
};

typedef VEC(struct image *) image_list;

struct foreign_file {
	char *path;
	struct elf_abi abi;
};

/* Set one up with images_init(). */
struct images {
	const struct marker_search *markers;
	image_list all;
	size_t target_count; /* this many at the start of `all` are the target's files */
	bool has_target;
	/* The target's files whose ABI is not the host's. */
	VEC(struct foreign_file)
	foreign;
};

/* `markers` lists the target's files, and must outlive the images. */
static inline void images_init(struct images *images, const struct marker_search *markers)
{
	*images = (struct images){ .markers = markers };
}

void images_release(struct images *images);

/*
 * Appends the image that `file` names or, if `file` is NULL, all of the target's images. Fails if
 * the target has only 32-bit or other foreign code by that name.
 */
struct error *images_choose(struct images *images, const char *file, image_list *out);

/* Iterates over the symbols of an image and then over those of its debug file. */
struct image_symbols {
	struct image *image;
	struct symbol_walk walk;
};

static inline struct image_symbols image_symbols_of(struct image *image)
{
	return (struct image_symbols){ .image = image };
}

bool image_symbols_next(struct image_symbols *symbols, GElf_Sym *symbol, const char **name);

static inline const char *image_path(const struct image *image)
{
	return image->object->identity.path;
}

/* False unless the address is in code that the file holds. */
bool image_file_offset(const struct image *image, uint64_t elf_addr, uint64_t *out);

struct insn image_insn(struct image *image, uint64_t elf_addr);

/* True only if the CFI, or Go's table, says that the function has a stack frame at `elf_addr`. */
bool image_has_frame(struct image *image, uint64_t elf_addr);

/* The pointer that is at `elf_addr` after relocation, if it points into the same file; else 0. */
uint64_t image_pointer(struct image *image, uint64_t elf_addr);

/* The name of the symbol whose address the dynamic loader puts at `elf_addr`, or "". */
const char *image_slot_symbol(struct image *image, uint64_t elf_addr);

struct code_location {
	struct image *image;
	uint64_t elf_addr;
};

typedef VEC(struct code_location) code_locations;

/* Appends every function that an IFUNC's resolver may return. False if they cannot be found. */
bool image_implementations(struct image *image, uint64_t resolver_addr, code_locations *out);

/* Appends every possible target of a jump, looking through the PLT and GOT. False if unknown. */
bool images_follow(struct images *images, struct image *image, const struct insn *jump,
		   code_locations *out);
