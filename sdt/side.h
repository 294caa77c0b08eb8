/* The libside events that one ELF file describes, in version 0 of libside's ABI. */
#pragma once

#include "lib/base/vec.h"

#include <gelf.h>

/* The text that stands for a range of numbers, as in an enum. */
struct value_name {
	int64_t low, high;
	char *text;
};

typedef VEC(struct value_name) value_names;

struct side_field {
	char *name;
	enum side_kind {
		SIDE_UNREADABLE,
		SIDE_UNSIGNED,
		SIDE_SIGNED,
		SIDE_POINTER,
		SIDE_FLOAT,
		SIDE_STRING,
	} kind;
	uint8_t size;
	bool is_boolean;
	value_names names; /* of an enum or a boolean */
};

struct side_event {
	char *provider, *name;
	uint64_t description_addr;
	uint64_t counter_addr; /* of 16 bits of its `enabled` word that libside itself leaves 0 */
	bool is_variadic;
	VEC(struct side_field) fields;
};

typedef VEC(struct side_event *) side_events;

/* Offsets in the ABI's structures. A pointer there takes 16 bytes. */
enum {
	SIDE_STATE_DESCRIPTION = 24,
	SIDE_DESCRIPTION_PROVIDER = 24,
	SIDE_DESCRIPTION_NAME = 40,
	SIDE_ARGUMENT_SIZE = 64,
	SIDE_ARGUMENT_VALUE = 4,
};

#define SIDE_SECTION "side_event_description_ptr"

/* Appends the events that `section` lists. Returns how many were malformed or of another version.
 */
size_t side_events_read(Elf *elf, int fd, const GElf_Shdr *section, side_events *out);
void side_event_free(struct side_event *event);

/* Its fields as "libside NAME:TYPE ...". The caller frees the text. */
char *side_event_describe(const struct side_event *event);
