#include "lib/base/vec.h"

#include "lib/base/cursor.h"

void *vec_grow_(void *items, size_t *capacity, size_t wanted, size_t size)
{
	*capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
	return xreallocarray(items, *capacity, size);
}

void *vec_extend_(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
{
	if (!items || wanted > *capacity)
		items = vec_grow_(items, capacity, wanted, size);
	memset((char *)items + *count * size, 0, (wanted - *count) * size);
	*count = wanted;
	return items;
}

size_t sorted_rank(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (load_u64((const char *)items + middle * size) <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

int compare_leading_u64(const void *a, const void *b)
{
	return COMPARE(load_u64(a), load_u64(b));
}

bool id_vec_contains(const id_vec *ids, uint32_t id)
{
	vec_for(item, ids)
		if (*item == id)
			return true;
	return false;
}

bool string_vec_contains(const string_vec *strings, const char *text)
{
	vec_for(item, strings)
		if (!strcmp(*item, text))
			return true;
	return false;
}

void string_vec_release(string_vec *strings)
{
	vec_for(item, strings)
		free(*item);
	vec_release(strings);
}

void string_vec_split(string_vec *strings, const char *text, const char *separators)
{
	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);

		vec_push(strings, xstrndup(text, length));
		text += length;
	}
}
