#include "lib/analysis/allocators/frames.h"

#include "lib/base/text.h"

#include <fnmatch.h>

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
