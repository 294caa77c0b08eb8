/* A growable array of any type. Zeroed means empty. Growing moves the items. */
#pragma once

#include "lib/base/alloc.h"

#define VEC(type)                        \
	struct {                         \
		__typeof__(type) *items; \
		size_t count;            \
		size_t capacity;         \
	}

typedef VEC(uint32_t) id_vec;
typedef VEC(char *) string_vec; /* owns its strings */

void *vec_grow_(void *items, size_t *capacity, size_t wanted, size_t size)
	__attribute__((returns_nonnull));
void *vec_extend_(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
	__attribute__((returns_nonnull));

/* Appends a copy of the item. */
#define vec_push(v, ...)                                                                   \
	do {                                                                               \
		__typeof__(*(v)->items) pushed_ = __VA_ARGS__;                             \
		if (!(v)->items || (v)->count == (v)->capacity)                            \
			(v)->items = vec_grow_((v)->items, &(v)->capacity, (v)->count + 1, \
					       sizeof(pushed_));                           \
		(v)->items[(v)->count++] = pushed_;                                        \
	} while (0)

/* The address of item `index`, after adding zeroed items up to it. */
#define vec_at(v, index)                                                                           \
	({                                                                                         \
		size_t at_ = (index);                                                              \
		if (!(v)->items || at_ >= (v)->count)                                              \
			(v)->items = vec_extend_((v)->items, &(v)->count, &(v)->capacity, at_ + 1, \
						 sizeof(*(v)->items));                             \
		&(v)->items[at_];                                                                  \
	})

/* The address of a new, zeroed last item. */
#define vec_add(v) vec_at(v, (v)->count)

#define vec_last(v) ((v)->items[(v)->count - 1])

#define vec_for(item, v)                                 \
	for (__typeof__(*(v)->items) *item = (v)->items; \
	     (item) && (item) < (v)->items + (v)->count; (item)++)

#define vec_sort(v, compare) \
	((v)->count ? qsort((v)->items, (v)->count, sizeof(*(v)->items), compare) : (void)0)

#define vec_release(v) (free((v)->items), (v)->items = NULL, (v)->count = (v)->capacity = 0)

/* The SCOPED handler for a vector of any type. */
static inline void drop_vec(void *vec)
{
	drop_memory(vec); /* `items` is its first member */
}

/*
 * Binary search: the number of items whose key is at most `key`. The `count` items of `size` bytes
 * must each start with a uint64_t key, and be sorted by it.
 */
size_t sorted_rank(const void *items, size_t count, size_t size, uint64_t key);

/* In a vector sorted as for sorted_rank(), the last item whose key is at most `key`, or NULL. */
#define vec_floor(v, key)                                                                     \
	({                                                                                    \
		size_t rank_ = sorted_rank((v)->items, (v)->count, sizeof(*(v)->items), key); \
		rank_ ? &(v)->items[rank_ - 1] : NULL;                                        \
	})

/* A qsort() comparator for items that start with a uint64_t key. */
int compare_leading_u64(const void *a, const void *b);

/* A stable radix sort of items that start with a uint64_t key. */
void sort_by_leading_u64(void *items, size_t count, size_t size);
#define vec_sort_by_key(v) sort_by_leading_u64((v)->items, (v)->count, sizeof(*(v)->items))

bool id_vec_contains(const id_vec *ids, uint32_t id);
bool string_vec_contains(const string_vec *strings, const char *text);
void string_vec_release(string_vec *strings);

/* Appends the non-empty pieces of `text` between any of the `separators`. */
void string_vec_split(string_vec *strings, const char *text, const char *separators);
