#include "lib/object/abi.h"
#include "lib/arch/host.h"

struct elf_abi elf_abi_host(void)
{
	return (struct elf_abi){ HOST_MACHINE, ELFCLASS64 };
}

struct elf_abi elf_abi_of_path(const char *path)
{
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(path, &st);
	Elf32_Ehdr header; /* e_ident and e_machine are at the same offsets in ELF64 */

	if (fd < 0 || io_read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return (struct elf_abi){ EM_NONE, ELFCLASSNONE };
	return (struct elf_abi){ header.e_machine, header.e_ident[EI_CLASS] };
}

const char *elf_abi_describe_foreign(struct elf_abi abi)
{
	return abi.elf_class == ELFCLASS32 ? "32-bit code" : "code for another processor";
}
