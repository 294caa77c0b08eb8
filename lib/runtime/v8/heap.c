#include "lib/runtime/v8/heap.h"

#include <iconv.h>

enum {
	FIRST_JS_TYPE = 1024, /* the maps of all lower types are read-only, and never move */
	MAX_TYPES = 4096,
	LONGEST_NAME = 4096,
	MAX_STRING_PARTS = 1 << 14,

	/* The bits of a string's instance type, and its fields. */
	STRING_FORM_MASK = 7,
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_IS_ONE_BYTE = 8,
	STRING_IS_UNCACHED = 16,
	STRING_LENGTH_AT = 12,
	STRING_FIRST_AT = 16,
	STRING_SECOND_AT = 24,

	PAGE_IS_YOUNG = 1 << 3 | 1 << 4, /* FROM_PAGE and TO_PAGE */
};

static uint32_t type_of_map(struct v8 *v8, uint64_t map)
{
	uint16_t type;
	uint64_t known = map_get(&v8->types, map);

	if (known)
		return known - 1;
	if (!v8_is_object(map) ||
	    !vm_read(v8->vm, map - 1 + v8->layout->map_type, &type, sizeof(type)))
		return V8_NO_TYPE;
	if (v8->types.count >= MAX_TYPES)
		map_release(&v8->types);
	if (type < FIRST_JS_TYPE)
		map_put(&v8->types, map, type + 1);
	return type;
}

uint32_t v8_read(struct v8 *v8, uint64_t value, struct v8_object *out)
{
	out->value = value;
	out->size = v8_is_object(value)
			    ? vm_read_some(v8->vm, value - 1, out->data, sizeof(out->data))
			    : 0;
	return out->type = type_of_map(v8, v8_field(out, 0));
}

struct bytes v8_copy_array(struct v8 *v8, uint64_t value, size_t item_size)
{
	struct v8_object array;

	if (v8_read(v8, value, &array) == V8_NO_TYPE ||
	    !v8_is_smi(v8_field(&array, V8_ARRAY_LENGTH_AT)))
		return bytes_of("");

	size_t size = (uint32_t)v8_smi(v8_field(&array, V8_ARRAY_LENGTH_AT)) * item_size;

	if (V8_ARRAY_DATA_AT + size > array.size)
		return vm_copy(v8->vm, value - 1 + V8_ARRAY_DATA_AT, size);
	return (struct bytes){ memcpy(vm_alloc(v8->vm, size), array.data + V8_ARRAY_DATA_AT, size),
			       size };
}

static bool read_units(struct v8 *v8, uint64_t addr, size_t count, bool is_one_byte,
		       struct buffer *out)
{
	uint8_t *units = buffer_reserve(out, 2 * count);

	if (count && !vm_read(v8->vm, addr, units, is_one_byte ? count : 2 * count))
		return false;
	for (size_t i = count; is_one_byte && i--;) {
		units[2 * i] = units[i];
		units[2 * i + 1] = 0;
	}
	out->size += 2 * count;
	return true;
}

struct part {
	uint64_t value;
	uint32_t start, length; /* of a slice; otherwise 0 */
};

/* A string may be two others joined, a slice of another, or a reference to another. */
bool v8_read_utf16(struct v8 *v8, uint64_t value, size_t max_length, struct buffer *out)
{
	SCOPED(drop_vec)
	VEC(struct part) parts = { 0 };
	size_t limit = out->size + 2 * max_length;
	struct v8_object s;

	vec_push(&parts, (struct part){ .value = value });
	for (size_t steps = 0; parts.count && steps < MAX_STRING_PARTS; steps++) {
		struct part part = parts.items[--parts.count];

		if (v8_read(v8, part.value, &s) >= v8->layout->first_nonstring)
			return false;

		uint64_t first = v8_field(&s, STRING_FIRST_AT),
			 second = v8_field(&s, STRING_SECOND_AT);
		uint64_t length = part.length ?: v8_uint(&s, STRING_LENGTH_AT, 4);
		uint32_t form = s.type & STRING_FORM_MASK;
		bool is_one_byte = s.type & STRING_IS_ONE_BYTE;
		uint64_t data =
			form == STRING_SEQUENTIAL ? part.value - 1 + STRING_FIRST_AT : second;

		if (out->size + 2 * length > limit)
			return false;
		if (form == STRING_CONS)
			vec_push(&parts, (struct part){ .value = second });
		if (form == STRING_CONS || form == STRING_THIN)
			vec_push(&parts, (struct part){ first, part.start, part.length });
		else if (form == STRING_SLICED)
			vec_push(&parts, (struct part){ first, v8_smi(second), length });
		else if ((form == STRING_EXTERNAL && (s.type & STRING_IS_UNCACHED)) ||
			 !read_units(v8, data + (uint64_t)part.start * (is_one_byte ? 1 : 2),
				     length, is_one_byte, out))
			return false;
	}
	return !parts.count;
}

bool v8_read_text(struct v8 *v8, uint64_t value, struct buffer *out)
{
	SCOPED(buffer_release) struct buffer units = { 0 };

	if (!v8_read_utf16(v8, value, LONGEST_NAME, &units))
		return false;

	iconv_t converter = iconv_open("UTF-8//IGNORE", "UTF-16LE");
	size_t unread = units.size, room = 2 * units.size, left = room;
	char *from = (char *)units.data, *to = (char *)buffer_reserve(out, room);

	if (converter == (iconv_t)-1)
		return false;
	iconv(converter, &from, &unread, &to, &left);
	iconv_close(converter);
	out->size += room - left;
	return true;
}

bool v8_is_young(struct v8 *v8, uint64_t value)
{
	uint64_t flags;

	return !vm_read(v8->vm, (value & -(uint64_t)V8_PAGE_SIZE) + v8->layout->page_flags, &flags,
			sizeof(flags)) ||
	       (flags & PAGE_IS_YOUNG);
}
