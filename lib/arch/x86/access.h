/* The memory that an x86-64 instruction reads or writes. */
#pragma once

#include "lib/base/cursor.h"

struct memory_access {
	uint8_t length; /* of the instruction; 0 if it could not be decoded */
	uint8_t size;	/* in bytes; 0 unless it plainly accesses one operand outside TLS */
	bool is_write, is_locked;
	const char *base, *index; /* as in uprobe_events, or NULL */
	uint8_t scale;
	int64_t offset; /* with the base "ip", from the start of the instruction */
};

struct memory_access x86_memory_access(struct bytes code);
