#include "lib/arch/host.h"

#include "lib/base/alloc.h"

#include <string.h>

int host_pt_regs_offset(const char *name)
{
	static const char *const names[] = { HOST_PT_REGS };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return (int)(i * sizeof(uint64_t));
	return -1;
}
