/* Sets a label, and then spends nearly all its time in the kernel. */
#include "../spin.h"

#include <fcntl.h>
#include <prof/labels.h>
#include <unistd.h>

PROF_DEFINE_STR(tenant);

static KEEP int read_zeros(int fd)
{
	static char zeros[4 << 20];

	while (THREAD_CPU_MS() < 300)
		if (read(fd, zeros, sizeof(zeros)) < 0)
			return 1;
	return 0;
}

int main(void)
{
	PROF_SET(tenant, "acme");
	return read_zeros(open("/dev/zero", O_RDONLY));
}
