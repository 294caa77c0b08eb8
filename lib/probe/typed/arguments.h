/* Turns a probe's arguments that are given by name into registers and offsets, by debug info. */
#pragma once

#include "lib/probe/typed/place.h"
#include "lib/symbol/debuginfo.h"

struct argument_request {
	struct debuginfo *debuginfo;
	struct image *image;
	uint64_t elf_addr;
	const char *function; /* its name, for messages */
	bool is_entry, follows_abi;
	uint32_t line; /* of a probe on a source line, or 0 */
	/* For retval: the function's entry, and the register that holds its result. */
	uint64_t entry_addr;
	const char *result_register;
};

/*
 * Fills in `out` as if `given` had been written with argN and offsets, and appends the operands
 * that this refers to. `out` borrows from `given`, and may point to `length`.
 */
struct error *argument_resolve(const struct argument_request *request,
			       const struct argument_spec *given, sdt_operands *operands,
			       struct argument_spec *out, struct argument_spec *length);

struct parameter {
	char *name, *type;
	bool is_available; /* at the function's entry */
};

/* Zeroed means empty. */
struct signature {
	char *result; /* NULL without debug info */
	VEC(struct parameter) parameters;
};

void signature_read(struct signature *out, const struct argument_request *request);
void signature_release(struct signature *signature);
