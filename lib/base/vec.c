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

enum {
	DIGIT_BITS = 10,
	DIGITS = 1 << DIGIT_BITS
};

/* One pass of a radix sort, by the digit that starts at bit `shift`. */
static void distribute(uint64_t *to, const uint64_t *from, size_t count, size_t words, int shift)
{
	size_t next[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		next[(from[i * words] >> shift) % DIGITS + 1] += words;
	for (size_t digit = 1; digit < DIGITS; digit++)
		next[digit] += next[digit - 1];
	for (const uint64_t *item = from; item < from + count * words; item += words) {
		size_t *at = &next[(*item >> shift) % DIGITS];

		for (size_t i = 0; i < words; i++)
			to[*at + i] = item[i];
		*at += words;
	}
}

void sort_by_leading_u64(void *items, size_t count, size_t size)
{
	size_t words = size / sizeof(uint64_t);
	uint64_t *from = items, differing = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		differing |= from[i * words] ^ *from;
		is_sorted &= from[i * words] >= from[(i - 1) * words];
	}
	if (is_sorted)
		return;

	SCOPED(drop_memory) uint64_t *spare = xreallocarray(NULL, count, size);
	uint64_t *to = spare;

	while (differing) {
		int shift = __builtin_ctzll(differing);
		uint64_t *filled = to;

		distribute(to, from, count, words, shift);
		differing &= ~((uint64_t)(DIGITS - 1) << shift);
		to = from;
		from = filled;
	}
	if (from != items)
		memcpy(items, from, count * size);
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
