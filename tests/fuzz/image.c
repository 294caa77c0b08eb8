/* An ELF image that a process has loaded into anonymous memory by itself. The process is ours. */
#include "lib/process/embedded_image.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

void fuzz(struct bytes input)
{
	SCOPED(object_store_release) struct object_store store = { 0 };
	size_t page = getpagesize(), size = page + input.size + page;
	/* The first page has other permissions, so that the image starts a mapping. */
	char *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct object_function function;
	struct mapping found;

	REQUIRE(memory != MAP_FAILED &&
		!mprotect(memory + page, size - page, PROT_READ | PROT_WRITE));
	memcpy(memory + page, input.data, input.size);
	if (embedded_image_find(&store, getpid(), (uintptr_t)memory + page + input.size / 4,
				&found) &&
	    object_find_function(found.object, found.object->file->header.e_entry, &function))
		fuzz_touch(function.name);
	munmap(memory, size);
}
