/*
 * Finds the machine code of a sampled function. The bytes come only from the build that ran: a file
 * that the object store has matched, a vmlinux with the kernel's build ID, or /proc/kcore if that
 * kernel is the running one.
 */
#pragma once

#include "lib/symbol/kallsyms.h"
#include "lib/symbol/symbolizer.h"

struct got_slot {
	uint64_t addr;
	uint64_t target; /* if it has no symbol */
	const char *symbol;
};

/* Zeroed means empty. */
struct machine_code {
	uint16_t machine;
	uint64_t start; /* the address that is shown for the first byte */
	uint64_t bias;	/* a shown address less that of a frame */
	struct bytes bytes;

	struct object *object;	   /* for names and lines; NULL with /proc/kcore */
	struct kallsyms *kallsyms; /* for names, with /proc/kcore */
	struct buffer copy;
	VEC(struct got_slot) slots; /* sorted; read on demand */
	bool has_read_slots;
};

/* Opens the function that the frame is in. The error says why there is none, with the remedy. */
struct error *machine_code_open(struct machine_code *code, struct symbolizer *symbolizer,
				uint32_t frame);
struct error *machine_code_of_object(struct machine_code *code, struct object *object,
				     uint64_t elf_addr);
void machine_code_release(struct machine_code *code);

/* Appends the name of the function or variable at a shown address. False if it has none. */
bool machine_code_add_name(struct machine_code *code, uint64_t addr, struct buffer *out);
