/* A named value as it was read from a target, before it is interned. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/vec.h"

/* The numbers are stored in recordings. */
enum value_kind {
	VALUE_NULL,
	VALUE_TEXT,
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_HEX,
	VALUE_FLOAT, /* its bits are those of a double */
	VALUE_KIND_COUNT,
};

struct field {
	struct bytes key;
	enum value_kind kind;
	uint64_t bits;
	struct bytes text;
	bool cut; /* the text was truncated */
};

typedef VEC(struct field) field_list;

/* The result borrows both strings. */
static inline struct field text_field(const char *key, const char *text)
{
	return (struct field){ .key = bytes_of(key), .kind = VALUE_TEXT, .text = bytes_of(text) };
}

/* Copies the fields, followed by their keys and texts, into one allocation. */
struct field *fields_copy(const struct field *fields, size_t count);

/* Like fields_copy(), but into fields_size() bytes of the caller's memory. */
size_t fields_size(const struct field *fields, size_t count);
struct field *fields_copy_to(void *memory, const struct field *fields, size_t count);
