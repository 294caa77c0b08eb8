#include "lib/base/capability.h"

#include <sys/syscall.h>
#include <unistd.h>

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[capability / 32].effective >> capability % 32 & 1);
}
