#include "lib/analysis/allocators/size_classes.h"

#include "lib/process/memory.h"

enum {
	MAX_CLASS_DATA = 8 << 20,
	FEWEST_CLASSES = 32,
	LARGE_CLASS = 32 << 10, /* every build has one that is at least this large */
};

/* The table is an array of 32-bit sizes that starts with 0, 8 and 16, and rises. */
void size_classes_read(struct size_classes *classes, uint32_t pid, struct code_range range)
{
	uint64_t start = range.start & -UINT64_C(4);
	size_t count = MIN(range.end - start, MAX_CLASS_DATA) / sizeof(uint32_t);
	SCOPED(drop_memory) uint32_t *words = xcalloc(count + 1, sizeof(*words));

	classes->is_searched = true;
	if (!memory_read(pid, start, words, count * sizeof(*words)))
		return;
	for (size_t first = 0; first + FEWEST_CLASSES < count; first++) {
		size_t end = first + 2;

		if (words[first] || words[first + 1] != 8 || words[first + 2] != 16)
			continue;
		while (words[end] > words[end - 1] && words[end] <= 2 * words[end - 1])
			end++;
		if (end - first >= FEWEST_CLASSES && words[end - 1] >= LARGE_CLASS) {
			for (size_t i = first; i < end; i++)
				vec_push(&classes->sizes, words[i]);
			return;
		}
	}
}

uint64_t size_classes_round(const struct size_classes *classes, uint64_t size)
{
	const uint64_t *sizes = classes->sizes.items;
	size_t count = classes->sizes.count;
	size_t smaller = sorted_rank(sizes, count, sizeof(*sizes), size - 1);

	if (!count)
		return size <= 8 ? 8 : (size + 15) & -UINT64_C(16);
	return smaller < count ? sizes[smaller] : size;
}

void size_classes_release(struct size_classes *classes)
{
	vec_release(&classes->sizes);
}
