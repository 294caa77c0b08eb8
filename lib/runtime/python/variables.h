/*
 * Reads the local variables that --var-label names. No code of the target can be run, so a step of
 * a path sees only what is stored: an item of a dict, or an attribute in an instance's __dict__.
 */
#pragma once

#include "lib/runtime/python/objects.h"

enum {
	MAX_SEARCHED = 512, /* names of one function, or entries of one dict */
	FLAG_INLINE_VALUES = 1 << 2,
	FLAG_MANAGED_DICT = 1 << 4,
	FLAG_HEAP_TYPE = 1 << 9,
	FLAG_BASE_TYPE = 1 << 10,
	FLAG_HAS_GC = 1 << 14,
	FLAG_INT = 1 << 24,
	FLAG_STR = 1 << 28,
	FLAG_DICT = 1 << 29,
	CELL_VALUE = 16,
	INT_DIGITS = 24,
	DIGIT_BITS = 30,
	MANAGED_DICT = -24,   /* before the object */
	MANAGED_VALUES = -32, /* likewise, in 3.11 */
};

/* The searches below return an object, or else one of the lower values of enum variable_state. */
static __always_inline bool is_object(__u64 result)
{
	return result >= VARIABLE_STATES;
}

static __always_inline __u64 checked_object(__u64 word)
{
	return is_object(word) ? word : word ? VARIABLE_UNREADABLE : VARIABLE_UNSET;
}

/* Whether the word at `address` points to a str with that text. */
WALK_FUNCTION int holds_name(struct frame_walk *w, __u64 address, __u64 hash, __u64 size)
{
	__u64 object = user_word(address);

	if (!w)
		return false;
	w->text.object = 0;
	if (!find_string(w, &w->text, object) || w->text.size != size)
		return false;
	hash_field(w, &w->text);
	return w->text.hash == hash && type_flags(w, type_of(object)) & FLAG_STR;
}

/* Searches `count` pointers that are `stride` bytes apart. Returns the index, or `count`. */
WALK_FUNCTION int find_name(struct frame_walk *w, __u64 first, __u32 count, __u32 stride,
			    const struct wanted_name *name)
{
	for (__u32 i = 0; name && i < MAX_SEARCHED && i < count; i++)
		if (holds_name(w, first + (__u64)i * stride, name->hash, name->size))
			return (int)i;
	return (int)count;
}

/* `values` is the array of a split table, or 0. */
WALK_FUNCTION __u64 find_item(struct frame_walk *w, __u64 keys, __u64 values,
			      const struct wanted_name *name)
{
	if (!w || !read_object(w, keys, PYTHON(w)->keys_indices))
		return VARIABLE_UNREADABLE;

	/* An entry is a hash, a key and a value, or just the last two if all keys are str. */
	bool is_old = PYTHON(w)->version < 11, has_hashes = is_old || !object_byte(w, 10);
	__u64 slots = object_word(w, 8), stride = has_hashes ? 24 : 16;
	__u64 index_size = !is_old	     ? 1ULL << (object_byte(w, 9) & 63)
			   : slots <= 0xff   ? slots
			   : slots <= 0xffff ? 2 * slots
					     : 4 * slots;
	__u64 first = keys + PYTHON(w)->keys_indices + index_size + stride - 16;
	__u32 count = object_word(w, PYTHON(w)->keys_count);
	__u64 index = (__u32)find_name(w, first, count, stride, name);

	if (index == count)
		return count > MAX_SEARCHED ? VARIABLE_UNREADABLE : VARIABLE_UNSET;
	return checked_object(user_word(values ? values + PYTHON(w)->values_items + 8 * index
					       : first + index * stride + 8));
}

/* One step of a path. An instance may keep its attributes without having made a dict for them. */
WALK_FUNCTION __u64 find_member(struct frame_walk *w, __u64 object, const struct wanted_name *name)
{
	if (!w)
		return VARIABLE_UNREADABLE;

	const struct python_layout *layout = PYTHON(w);
	__u64 type = type_of(object), flags = type_flags(w, type), dict = object, values = 0;

	if (flags & FLAG_DICT) {
		dict = object;
	} else if (layout->version < 11 || !(flags & FLAG_MANAGED_DICT)) {
		__s64 offset = (__s64)user_word(type + layout->type_dict_offset);

		if (offset <= 0)
			return VARIABLE_WRONG_TYPE;
		dict = user_word(object + offset);
	} else {
		dict = user_word(object + MANAGED_DICT);
		if (layout->version == 11)
			values = user_word(object + MANAGED_VALUES);
		else if (layout->version == 12)
			values = dict & 1 ? dict + 1 : 0;
		else if (!dict && flags & FLAG_INLINE_VALUES)
			values = object + type_size(w, type);
		/* The fourth byte of inline values says whether they are still in use. */
		if (layout->version >= 13 && values && !(user_word(values) >> 24 & 0xff))
			values = 0;
	}
	if (values)
		return find_item(w, user_word(type + layout->type_keys), values, name);
	if (!dict)
		return VARIABLE_UNSET;
	return find_item(w, user_word(dict + layout->dict_keys),
			 user_word(dict + layout->dict_values), name);
}

/*
 * Returns the variable's slot in the frame. Before 3.11, its names are in three tuples, and an
 * argument that is also a cell is in the first two.
 */
WALK_FUNCTION int find_slot(struct frame_walk *w, __u64 code, const struct wanted_name *name)
{
	int slot = -1, before = 0;

	if (!w)
		return -1;

	const __u16 tuples[] = { PYTHON(w)->code_names, PYTHON(w)->code_cell_names,
				 PYTHON(w)->code_free_names };

	for (int i = 0; i < 3 && tuples[i]; i++) {
		__u64 tuple = user_word(code + tuples[i]);
		int count = (int)(user_word(tuple + OBJECT_SIZE) & 0xffff);
		int index = find_name(w, tuple + PYTHON(w)->tuple_items, count, 8, name);

		if (index < count)
			slot = before + index;
		before += count;
	}
	return slot;
}

static __always_inline bool is_none(const struct frame_walk *w, __u64 object)
{
	__u64 type = type_of(object);

	return type_size(w, type) == 16 &&
	       !(type_flags(w, type) & (FLAG_HEAP_TYPE | FLAG_BASE_TYPE));
}

WALK_FUNCTION __u64 find_local(struct frame_walk *w, __u64 frame, __u64 code,
			       const struct wanted_name *name)
{
	int slot = find_slot(w, code, name);

	if (!w || slot < 0)
		return VARIABLE_UNKNOWN;

	__u64 object =
		user_word(frame + PYTHON(w)->frame_locals + 8ULL * slot) & ~(__u64)POINTER_TAG;
	__u64 type = type_of(object);
	/* A tuple has that size too, but also a tp_itemsize, which comes next. */
	bool is_cell = type_size(w, type) == CELL_VALUE + 8 && !type_size(w, type + 8) &&
		       (type_flags(w, type) & (FLAG_HAS_GC | FLAG_HEAP_TYPE)) == FLAG_HAS_GC;

	return checked_object(is_cell ? user_word(object + CELL_VALUE) : object);
}

static __always_inline int read_integer(const struct frame_walk *w, __u64 object,
					struct variable_value *value)
{
	/* The signed number of digits; from 3.12 on, that number times 8, plus 2 if negative. */
	__s64 size = (__s64)user_word(object + OBJECT_SIZE);
	bool is_tagged = PYTHON(w)->version >= 12;
	bool is_negative = is_tagged ? (size & 3) == 2 : size < 0;
	__u64 count = is_tagged ? (__u64)size >> 3 : is_negative ? -(__u64)size : (__u64)size;
	__u32 digits[3] = { 0, 0, 0 };

	KEEP_BOUND(count);
	if (count > 3 || !read_user(digits, 4 * count, object + INT_DIGITS) || digits[2] >> 4)
		return VARIABLE_WRONG_TYPE;

	__u64 magnitude =
		digits[0] | (__u64)digits[1] << DIGIT_BITS | (__u64)digits[2] << 2 * DIGIT_BITS;

	value->integer = (__s64)(is_negative ? -magnitude : magnitude);
	if (is_negative != (value->integer < 0))
		return is_negative ? VARIABLE_WRONG_TYPE : VARIABLE_UNSIGNED;
	return VARIABLE_INTEGER;
}

WALK_FUNCTION int read_value(struct frame_walk *w, __u64 object, struct variable_value *value)
{
	if (!w || !value)
		return VARIABLE_UNREADABLE;

	__u64 flags = type_flags(w, type_of(object));

	if (flags & FLAG_INT)
		return read_integer(w, object, value);
	if (!(flags & FLAG_STR))
		return flags ? VARIABLE_WRONG_TYPE : VARIABLE_UNREADABLE;
	w->text.object = 0;
	if (!find_string(w, &w->text, object) || w->text.is_absent)
		return VARIABLE_UNREADABLE;

	__u64 size = w->text.size;

	value->is_cut = size > LONGEST_VALUE;
	KEEP_BOUND(size);
	if (size > LONGEST_VALUE)
		size = LONGEST_VALUE;
	value->size = size;
	value->width = w->text.width;
	return read_user(value->text, size, w->text.address) ? VARIABLE_TEXT : VARIABLE_UNREADABLE;
}

WALK_FUNCTION int read_variable(struct frame_walk *w, __u64 n)
{
	if (!w || n >= MAX_LOCAL_VARIABLES)
		return 0;

	const struct wanted_variable *variable = &w->config.variables[n];
	struct variable_value *value = &w->values[n];
	__u64 frame = w->scopes[n].frame;
	__u64 object = frame ? find_local(w, frame, w->scopes[n].code, &variable->path[0])
			     : VARIABLE_NOT_IN_SCOPE;

	for (int i = 1; i <= MAX_VARIABLE_PATH && is_object(object); i++) {
		if (is_none(w, object))
			object = VARIABLE_UNSET;
		else if (i < MAX_VARIABLE_PATH && variable->path[i].size)
			object = find_member(w, object, &variable->path[i]);
		else
			break;
	}
	value->state = is_object(object) ? (__u64)read_value(w, object, value) : object;
	return 0;
}

static __always_inline void read_variables(struct frame_walk *w)
{
	for (__u32 i = 0; i < MAX_LOCAL_VARIABLES && i < w->config.variable_count; i++)
		read_variable(w, i);
}

/* Notes `frame`, which runs `w->code`, for each variable whose function has had no inner frame. */
WALK_FUNCTION int note_scopes(struct frame_walk *w, __u64 frame)
{
	for (__u32 i = 0; w && i < MAX_LOCAL_VARIABLES && i < w->config.variable_count; i++) {
		if (!w->scopes[i].frame &&
		    w->config.variables[i].function.hash == w->code.name_hash) {
			w->scopes[i].frame = frame;
			w->scopes[i].code = w->code.address;
		}
	}
	return 0;
}
