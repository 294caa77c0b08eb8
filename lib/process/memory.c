#include "lib/process/memory.h"

#include <sys/uio.h>

bool memory_read(uint32_t pid, uint64_t runtime_addr, void *out, size_t size)
{
	struct iovec local = { out, size }, remote = { (void *)runtime_addr, size };

	return process_vm_readv((pid_t)pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}
