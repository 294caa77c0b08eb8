/* A library that replaces a range of code by a copy in other memory, as huge-page helpers do. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void move_text(char *start, const char *end, int to_file);

void move_text(char *start, const char *end, int to_file)
{
	start -= (uintptr_t)start % getpagesize();

	size_t size = end - start;
	char *copy = malloc(size);
	int fd = to_file ? memfd_create("text", 0) : -1;

	if (!copy || (to_file && ftruncate(fd, (off_t)size)))
		abort();
	memcpy(copy, start, size);
	if (mmap(start, size, PROT_READ | PROT_WRITE,
		 MAP_FIXED | (to_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS), fd, 0) != start)
		abort();
	memcpy(start, copy, size);
	free(copy);
	if (mprotect(start, size, PROT_READ | PROT_EXEC))
		abort();
	__builtin___clear_cache(start, start + size);
}
