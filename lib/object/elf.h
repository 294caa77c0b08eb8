/*
 * One ELF file, mapped into memory, with its ELF header, program headers and build ID.
 *
 * Another process can truncate or overwrite the file while it is mapped. A SIGBUS handler makes
 * truncated pages read as zeros, and elf_file_is_intact() detects that the contents have changed.
 */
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
	char *path;	       /* as passed to elf_file_open(); NULL for an image in memory */
	const void *build_id_in_image;
	uint8_t first_bytes[sizeof(Elf32_Ehdr)]; /* the start of the image when it was opened */
	VEC(void *) owned;			 /* decompressed memory that `elf` points into */
	int fd; /* kept open only without a build ID, so that fstat() can detect an overwrite */
};

/* Returns NULL with errno set on failure; ENOEXEC means not a little-endian ELF file. */
struct elf_file *elf_file_open(const char *path);

/* Borrows `image`. NULL if it is not ELF. */
struct elf_file *elf_file_from_memory(struct bytes image);

/* Like elf_file_from_memory(), but on success takes ownership of the buffer's memory. */
struct elf_file *elf_file_from_buffer(struct buffer *image);

void elf_file_free(struct elf_file *file);
DEFINE_DROP(elf_file, struct elf_file, elf_file_free)

/* False once the file has been overwritten in place, as our mapping then shows another build. */
bool elf_file_is_intact(const struct elf_file *file);

/* Whether the size and mtime of `fd`, a descriptor for the same file, are as when it was opened. */
bool elf_file_is_unmodified(const struct elf_file *file, int fd);

bool elf_file_has_dwarf(const struct elf_file *file);

/* The first section with that name that is not SHT_NOBITS, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* The section's bytes as they are in the file; empty if it is absent. */
struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name);

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

/*
 * The lowest address of an executable section. Linkers give discarded code the address 0, or its
 * offset in the discarded section, so debug info for lower addresses describes discarded code.
 */
uint64_t elf_file_code_start(const struct elf_file *file);

/* The file's bytes from `elf_addr` to the end of its PT_LOAD segment; empty if none covers it. */
struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t elf_addr);

/* The ELF address at which an executable mapping of `file_offset` starts. */
bool elf_file_code_address(const struct elf_file *file, uint64_t file_offset, uint64_t *elf_addr);

/* Appends the strings of the dynamic section's entries with that tag, such as DT_NEEDED. */
void elf_file_dynamic_strings(const struct elf_file *file, int64_t tag, string_vec *out);

/* The value of the first dynamic entry with that tag, or 0. */
uint64_t elf_file_dynamic_value(const struct elf_file *file, int64_t tag);

/* Whether the file is an executable or a dynamic loader, as opposed to an ordinary library. */
bool elf_file_is_program(const struct elf_file *file);

struct elf_note {
	struct bytes owner; /* without its NUL */
	uint32_t type;
	struct bytes body;
	uint64_t body_addr; /* the ELF address of the body */
};

/* Iterates over the notes in PT_NOTE segments, which survive stripping. */
struct elf_notes {
	const struct elf_file *file;
	size_t next_segment;
	const GElf_Phdr *segment;
	struct cursor cursor;
};

static inline struct elf_notes elf_notes_of(const struct elf_file *file)
{
	return (struct elf_notes){ .file = file };
}

bool elf_notes_next(struct elf_notes *notes, struct elf_note *out);

/* Reads the next note from `c`. Sets every member of `out` except `body_addr`. */
bool elf_note_take(struct cursor *c, size_t alignment, struct elf_note *out);
