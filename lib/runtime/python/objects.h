/* How the Python walker reads strings and types. */
#pragma once

#include "lib/runtime/interpreter/walk.h"
#include "lib/runtime/python/layout.h"

#define PYTHON(w) LAYOUT(w, struct python_layout)

/* These are the same in every version. */
enum {
	OBJECT_TYPE = 8,
	OBJECT_SIZE = 16,
	BYTES_DATA = 32,
	STRING_COMPACT = 1 << 5,
	STRING_ASCII = 1 << 6,
	LONGEST_STRING = 1 << 30,
	POINTER_TAG = 3, /* from 3.14 on, the low bits of a frame's pointers are flags */
};

/* The start of a str, and also of a bytes object. */
struct string_head {
	__u64 references, type, length, hash;
};

/* Points `field` at the characters of a str. False if the object is not one. */
WALK_FUNCTION int find_string(struct frame_walk *w, struct field_source *field, __u64 object)
{
	struct {
		struct string_head head;
		__u32 state;
	} string;

	if (!w || !field || !object)
		return false;
	if (!field_changes(field, object))
		return true;
	field->is_absent = !read_user(&string, sizeof(string), object);
	if (field->is_absent)
		return true;

	__u32 width = string.state >> 2 & 7;

	field->size = string.head.length * width;
	field->width = string.state & STRING_ASCII ? 0 : width;
	if (!(string.state & STRING_COMPACT))
		field->address = user_word(object + PYTHON(w)->compact_size);
	else
		field->address =
			object + (field->width ? PYTHON(w)->compact_size : PYTHON(w)->ascii_size);
	return (width == 1 || width == 2 || width == 4) && string.head.length < LONGEST_STRING;
}

static __always_inline __u64 type_of(__u64 object)
{
	return user_word(object + OBJECT_TYPE);
}

/* A type's name is in read-only data, which may not be in memory, so types are told by these. */
static __always_inline __u64 type_flags(const struct frame_walk *w, __u64 type)
{
	return user_word(type + PYTHON(w)->type_flags);
}

static __always_inline __u64 type_size(const struct frame_walk *w, __u64 type)
{
	return user_word(type + PYTHON(w)->type_size);
}
