#include "lib/analysis/allocators/state.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/process/memory.h"

#include <fnmatch.h>

enum {
	MAX_CLASS_DATA = 8 << 20,
	FEWEST_CLASSES = 32,
	LARGE_CLASS = 32 << 10, /* every build has one that is at least this large */
};

/* The table is an array of 32-bit sizes that starts with 0, 8 and 16, and rises. */
static void read_class_sizes(struct sampler_state *state, uint32_t pid, struct code_range range)
{
	uint64_t start = range.start & -UINT64_C(4);
	size_t count = MIN(range.end - start, MAX_CLASS_DATA) / sizeof(uint32_t);
	SCOPED(drop_memory) uint32_t *words = xcalloc(count + 1, sizeof(*words));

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
				vec_push(&state->class_sizes, words[i]);
			return;
		}
	}
}

void sampler_state_update(struct sampler_state *state, const struct heap_sampler *sampler,
			  uint32_t pid, uint64_t bias, uint64_t sample_ns)
{
	uint64_t rate;

	if (sample_ns <= state->read_ns)
		return;
	if (!state->read_ns && sampler->kind == SAMPLER_TCMALLOC)
		read_class_sizes(state, pid,
				 (struct code_range){ sampler->class_data.start + bias,
						      sampler->class_data.end + bias });
	state->read_ns = clock_now_ns();
	state->mean = state->mean ?: sampler->mean;
	if (memory_read(pid, sampler->rate_addr + bias, &rate, sizeof(rate)))
		state->mean = heap_sampler_mean(sampler->kind, rate) ?: state->mean;
	state->has_changed_rate |= state->mean != sampler->mean;
}

uint64_t sampler_state_counted_size(const struct sampler_state *state, uint64_t size)
{
	const uint64_t *sizes = state->class_sizes.items;
	size_t count = state->class_sizes.count;
	size_t smaller = sorted_rank(sizes, count, sizeof(*sizes), size - 1);

	if (!count)
		return size <= 8 ? 8 : (size + 15) & -UINT64_C(16);
	return smaller < count ? sizes[smaller] : size;
}

void sampler_state_release(struct sampler_state *state)
{
	vec_release(&state->class_sizes);
}

bool sampler_owns_code(struct object *object, uint64_t elf_addr)
{
	static const char *const patterns[] = {
		/* jemalloc, with any prefix. */
		"*prof_malloc_sample_object*",
		"*malloc_default*",
		"?(*_)[mrx]allocx",
		"do_rallocx*",
		"do_realloc_*",
		"i[rx]allocx_prof*",
		"_Z*fallback_impl*",
		"_Z*newImpl*",
		"?(_rjem_|je_|__|__libc_)@([mcv]alloc|realloc|pvalloc|?(posix_)memalign|aligned_alloc)",
		/* tcmalloc. */
		"_ZN8tcmalloc*",
		"_Z*DoSampledAllocation*",
		"_Z*do_@([mc]alloc|realloc|memalign)*",
		"tc_@(*alloc*|new*|*memalign)",
		/* C++'s operators. */
		"_Zn[aw]m*",
	};
	struct object_function function;

	if (text_starts_with(path_base(object->identity.path), "libjemalloc") ||
	    text_starts_with(path_base(object->identity.path), "libtcmalloc"))
		return true;
	if (!object_find_function(object, elf_addr, &function))
		return false;

	SCOPED(drop_memory)
	char *name = xasprintf("%.*s", (int)function.name.size, (const char *)function.name.data);

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], name, FNM_EXTMATCH))
			return true;
	return false;
}
