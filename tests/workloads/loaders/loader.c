/*
 * Usage: loader copy|map FILE OFFSET
 * Loads the ELF image at that offset by itself, into anonymous memory or by mapping the file, and
 * calls its entry point until it is killed.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void load_segment(char *base, const Elf64_Phdr *segment, int fd, off_t offset, int maps)
{
	size_t into_page = segment->p_vaddr % getpagesize(), size = into_page + segment->p_filesz;
	char *start = base + segment->p_vaddr - into_page;

	offset += (off_t)(segment->p_offset - into_page);
	if (maps ? mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, offset) != start
		 : pread(fd, start, size, offset) != (ssize_t)size)
		abort();
	__builtin___clear_cache(start, start + size);
	if (mprotect(start, size, PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0)))
		abort();
}

int main(int argc, char **argv)
{
	int fd = argc == 4 ? open(argv[2], O_RDONLY) : -1;
	off_t offset = argc == 4 ? atol(argv[3]) : 0;
	const Elf64_Ehdr *header = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, offset);
	char *base =
		mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (header == MAP_FAILED || base == MAP_FAILED)
		return 1;

	const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);

	for (int i = 0; i < header->e_phnum; i++)
		if (segments[i].p_type == PT_LOAD)
			load_segment(base, &segments[i], fd, offset, *argv[1] == 'm');
	for (;;)
		((void (*)(void))(base + header->e_entry))();
}
