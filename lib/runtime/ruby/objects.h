/* How the Ruby walker reads strings, and finds the name of a method's class. */
#pragma once

#include "lib/runtime/interpreter/walk.h"
#include "lib/runtime/ruby/layout.h"

#define RUBY(w) LAYOUT(w, struct ruby_layout)

/* These are the same in every version. An object starts with its flags, which give its type. */
enum {
	TYPE_MASK = 0x1f,
	TYPE_CLASS = 0x02,
	TYPE_MODULE = 0x03,
	TYPE_STRING = 0x05,
	TYPE_ARRAY = 0x07,
	IMEMO_MASK = 0xf01f,
	IMEMO_SVAR = 0x201a,
	IMEMO_METHOD = 0x601a,
	IMEMO_ISEQ = 0x701a,
	STRING_ON_HEAP = 1 << 13,
	STRING_LENGTH = 16,
	ARRAY_EMBEDDED = 1 << 13,
	LONGEST_STRING = 1 << 20,
	ID_SCOPE_MASK = 0x0e,
	ID_INSTANCE = 0x02,
	SEARCHED_VARIABLES = 64,
};

/* 0 for a value that is no pointer, such as nil or a small integer. */
static __always_inline __u64 flags_of(__u64 value)
{
	return value % 8 || value <= 8 ? 0 : user_word(value);
}

static __always_inline bool is_class_or_module(__u64 value)
{
	return (flags_of(value) & TYPE_MASK & ~1ULL) == TYPE_CLASS;
}

/* Points `field` at the bytes of a String. False if the value is not one. */
WALK_FUNCTION int find_string(struct frame_walk *w, struct field_source *field, __u64 value)
{
	__u64 string[4];

	if (!w || !field || !value)
		return false;
	if (!field_changes(field, value))
		return true;
	if (!read_user(string, sizeof(string), value) || (string[0] & TYPE_MASK) != TYPE_STRING) {
		field->object = 0;
		return false;
	}
	field->size = string[STRING_LENGTH / 8];
	field->address = value + RUBY(w)->string_items;
	if (string[0] & STRING_ON_HEAP)
		field->address = string[RUBY(w)->string_pointer / 8 & 3];
	else if (RUBY(w)->version < 302) /* a short string has its length in its flags */
		field->size = string[0] >> 14 & 31;
	return field->size < LONGEST_STRING;
}

/*
 * Before 3.3, a class keeps its name, and a singleton class its object, in an instance variable
 * that Ruby code cannot see. Its ID is not known, but unlike theirs it does not start with an @.
 */
WALK_FUNCTION int is_hidden_variable(__u64 id, __u64 value, __u32 wants_class)
{
	if ((id & ID_SCOPE_MASK) == ID_INSTANCE)
		return false;
	return wants_class ? is_class_or_module(value)
			   : (flags_of(value) & TYPE_MASK) == TYPE_STRING;
}

/* Up to 3.1, a class's variables are in an st_table. */
WALK_FUNCTION __u64 find_in_table(struct frame_walk *w, __u64 class, __u32 wants_class)
{
	if (!w)
		return 0;

	__u64 table = user_word(user_word(class + RUBY(w)->class_extension) +
				RUBY(w)->extension_variables);
	__u64 count = user_word(table + RUBY(w)->table_count);
	__u64 entries = user_word(table + RUBY(w)->table_entries);
	struct {
		__u64 hash, id, value;
	} entry;

	for (__u64 i = 0; i < SEARCHED_VARIABLES && i < count; i++) {
		if (!read_user(&entry, sizeof(entry), entries + i * sizeof(entry)))
			return 0;
		/* A deleted entry has a hash of all ones. */
		if (~entry.hash && is_hidden_variable(entry.id, entry.value, wants_class))
			return entry.value;
	}
	return 0;
}

/* In 3.2, the class's shape and that shape's ancestors each name one variable, last to first. */
WALK_FUNCTION __u64 find_in_shapes(struct frame_walk *w, __u64 class, __u32 wants_class)
{
	if (!w)
		return 0;

	const struct ruby_layout *layout = RUBY(w);
	__u64 values = user_word(class + layout->extension_variables), found = 0;
	__u64 shapes = w->saved[0], shape = user_word(class) >> 32;

	for (int i = 0; i < SEARCHED_VARIABLES; i++) {
		if (!shapes ||
		    !read_object(w, shapes + shape * layout->shape_size, layout->shape_size))
			return 0;

		__u64 count = object_u32(w, layout->shape_count),
		      id = object_word(w, layout->shape_name);

		if (!count)
			return found;
		if ((id & ID_SCOPE_MASK) != ID_INSTANCE) {
			__u64 value = user_word(values + 8 * (count - 1));

			found = is_hidden_variable(id, value, wants_class) ? value : found;
		}
		shape = object_u32(w, layout->shape_parent);
	}
	return 0;
}

/* The class or module that a singleton class belongs to, or else a class's name. May be 0. */
static __always_inline __u64 class_property(struct frame_walk *w, __u64 class, bool is_singleton)
{
	if (RUBY(w)->class_path)
		return user_word(class +
				 (is_singleton ? RUBY(w)->class_attached : RUBY(w)->class_path));
	return RUBY(w)->vm_shapes ? find_in_shapes(w, class, is_singleton)
				  : find_in_table(w, class, is_singleton);
}

static __always_inline bool is_singleton_class(const struct frame_walk *w, __u64 class)
{
	__u64 flags = flags_of(class);

	return (flags & TYPE_MASK) == TYPE_CLASS && flags & RUBY(w)->singleton_flag;
}

/* Sets the class field, which stays empty if `class` is 0 or has no name. */
static __always_inline void find_class_name(struct frame_walk *w, __u64 class)
{
	struct field_source *field = &w->fields[FIELD_CLASS];

	if (is_singleton_class(w, class)) {
		w->flags |= RUBY_SINGLETON_METHOD;
		class = class_property(w, class, true);
	}
	if (!is_class_or_module(class) || is_singleton_class(w, class) ||
	    !find_string(w, field, class_property(w, class, false)))
		*field = (struct field_source){ 0 };
}
