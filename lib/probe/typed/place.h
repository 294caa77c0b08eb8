/* Where a variable is at one instruction, in the terms that a uprobe can fetch. */
#pragma once

#include "lib/event/syntax.h"
#include "lib/probe/func/image.h"
#include "sdt/operand.h"

/* A register or a constant, and then the loads that lead from it to a value. */
struct route {
	struct sdt_operand base; /* OPERAND_UNREADABLE if the value is nowhere */
	uint32_t depth;
	int64_t offsets[DEEPEST_DEREFERENCE];
	uint32_t shift; /* the bytes before the value, in a register that holds more */
};

enum {
	MAX_PIECES = 8
};

/* An optimiser may spread a structure over several registers. */
struct place {
	size_t count;
	struct piece {
		uint64_t start, size;
		struct route route;
	} pieces[MAX_PIECES];
	uint64_t offset; /* of the member that has been chosen so far */
};

/* The instruction at which variables are looked up. */
struct program_point {
	struct image *image;
	uint64_t elf_addr;
	Dwarf_Die function; /* the outermost one */
	bool is_entry;	    /* the stack pointer and the arguments are still the caller's */
	bool follows_abi;   /* the function takes its arguments as the C ABI says */
};

/* False if the variable, which may be a parameter, cannot be fetched there. */
bool place_of_variable(const struct program_point *point, Dwarf_Die *variable, struct place *out);
struct place place_in_register(const char *name);
struct place place_at_address(const struct program_point *point, uint64_t elf_addr);

/* The route to the first `size` bytes of the place. False if they are nowhere. */
bool place_route(const struct place *place, uint64_t size, struct route *out);

/* Takes the place for a pointer, and moves it to `offset` from where that points. */
bool place_follow(struct place *place, int64_t offset);
