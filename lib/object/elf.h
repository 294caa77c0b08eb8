/* One ELF file, mapped into memory, with the facts from its headers that everyone needs. */
#pragma once

#include "lib/base/io.h"

#include <gelf.h>

struct elf_file {
	Elf *elf;
	struct bytes image;
	GElf_Ehdr header;
	VEC(GElf_Phdr) segments;
	struct bytes build_id; /* a copy; empty if there is none */
	struct stat stat;      /* zero for an image in memory */
	char *path;	       /* by which it was opened; NULL for an image in memory */
	const void *build_id_in_image;
	uint8_t first_bytes[sizeof(Elf32_Ehdr)]; /* of the image, when it was opened */
	VEC(void *) owned;			 /* decompressed memory that `elf` points into */
	int fd; /* kept only if there is no build ID, to notice that the file is overwritten */
};

/* NULL with errno set; ENOEXEC means that it is not a little-endian ELF file. */
struct elf_file *elf_file_open(const char *path);

/* Borrows `image`. NULL if it is not ELF. */
struct elf_file *elf_file_from_memory(struct bytes image);

/* The same, but it takes over the buffer's memory if it succeeds. */
struct elf_file *elf_file_from_buffer(struct buffer *image);

void elf_file_free(struct elf_file *file);
DEFINE_DROP(elf_file, struct elf_file, elf_file_free)

/* False once the file has been overwritten in place: our mapping then shows another build. */
bool elf_file_is_intact(const struct elf_file *file);

/* Whether `fd`, which is open on the same file, shows the size and time that the file had. */
bool elf_file_is_unmodified(const struct elf_file *file, int fd);

bool elf_file_has_dwarf(const struct elf_file *file);

/* The first section of that name that has contents in this file, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* The section's bytes as they are in the file; empty if it is absent. */
struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name);

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

/*
 * The address of the first code section. Linkers give discarded code the address 0, or its offset
 * in the discarded section, so debug info for anything lower is about code that is not there.
 */
uint64_t elf_file_code_start(const struct elf_file *file);

/* The file's bytes from an address to the end of its segment; empty if it has none there. */
struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t elf_addr);

/* The ELF address at which an executable mapping of `file_offset` starts. */
bool elf_file_code_address(const struct elf_file *file, uint64_t file_offset, uint64_t *elf_addr);

/* Appends the strings of the dynamic section's entries with that tag, such as DT_NEEDED. */
void elf_file_dynamic_strings(const struct elf_file *file, int64_t tag, string_vec *out);

/* The value of the first entry with that tag, or 0. */
uint64_t elf_file_dynamic_value(const struct elf_file *file, int64_t tag);

/* Whether the kernel may start a process at this file's entry point. */
bool elf_file_is_program(const struct elf_file *file);

struct elf_note {
	struct bytes owner; /* without its NUL */
	uint32_t type;
	struct bytes body;
	uint64_t body_addr; /* the ELF address of the body */
};

/* Walks the notes that are loaded with the file, which stripping leaves alone. */
struct elf_notes {
	const struct elf_file *file;
	size_t next_segment;
	const GElf_Phdr *segment;
	struct cursor cursor;
};

bool elf_notes_next(struct elf_notes *notes, struct elf_note *out);

/* Takes one note, all but its address, from a run of them. */
bool elf_note_take(struct cursor *c, size_t alignment, struct elf_note *out);
