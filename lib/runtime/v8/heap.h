/*
 * Reads objects from V8's heap. A value is a small integer (Smi) in the high half of a word, or the
 * address of an object plus 1. An object starts with its map, which gives its instance type.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/runtime/v8/layout.h"
#include "lib/runtime/vm/ranges.h"

/* What is known of one process. It is the `state` of its struct vm. */
struct v8 {
	struct vm *vm;
	const struct v8_layout *layout;
	struct map types; /* instance type + 1, by map */

	/* See functions.h. */
	struct map scripts, scripts_by_id, functions, bytecodes;

	/* See code.h. */
	struct code_index codes;
	struct map sites;
	struct map failed_searches;

	struct map interpreter_pcs; /* return addresses in the interpreter's entry trampoline */
	uint64_t live_position;	    /* the interpreter's, from the sample's registers; or 0 */
};

enum {
	V8_PAGE_SIZE = 256 << 10,
	V8_ARRAY_LENGTH_AT = 8,
	V8_ARRAY_DATA_AT = 16,
	V8_NO_TYPE = 0xffff,
};

static inline bool v8_is_object(uint64_t value)
{
	return (value & 7) == 1 && !(value >> 47);
}

static inline bool v8_is_smi(uint64_t value)
{
	return !(uint32_t)value;
}

static inline int32_t v8_smi(uint64_t value)
{
	return (int32_t)(value >> 32);
}

/* A copy of the start of an object. */
struct v8_object {
	uint64_t value;
	uint32_t type; /* V8_NO_TYPE if it cannot be read, or the collector has moved it */
	size_t size;
	uint8_t data[128];
};

/* Returns the object's type. */
uint32_t v8_read(struct v8 *v8, uint64_t value, struct v8_object *out);

static inline uint64_t v8_uint(const struct v8_object *object, size_t offset, size_t size)
{
	return copy_uint((struct bytes){ object->data, object->size }, offset, size);
}

static inline uint64_t v8_field(const struct v8_object *object, size_t offset)
{
	return v8_uint(object, offset, sizeof(uint64_t));
}

static inline uint64_t v8_read_item(struct v8 *v8, uint64_t array, uint64_t index)
{
	return vm_word(v8->vm, array - 1 + V8_ARRAY_DATA_AT + 8 * index);
}

/* A copy, from vm_alloc(), of the items of a FixedArray or a ByteArray. Empty on failure. */
struct bytes v8_copy_array(struct v8 *v8, uint64_t value, size_t item_size);

/* Appends a string as UTF-16. False if it is not one, or has over `max_length` units. */
bool v8_read_utf16(struct v8 *v8, uint64_t value, size_t max_length, struct buffer *out);

/* Appends a short string, such as a name, as UTF-8. */
bool v8_read_text(struct v8 *v8, uint64_t value, struct buffer *out);

/* Objects in the young generation move every few milliseconds, and others take their place. */
bool v8_is_young(struct v8 *v8, uint64_t value);
