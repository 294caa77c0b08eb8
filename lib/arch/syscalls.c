#include "lib/arch/syscalls.h"

#include "lib/base/alloc.h"

#include <sys/syscall.h>

#define SYSCALL(name) [SYS_##name] = #name,

const char *host_syscall_name(uint64_t number)
{
	static const char *const names[] = {
#include SYSCALL_LIST
	};

	return number < ARRAY_SIZE(names) ? names[number] : NULL;
}
