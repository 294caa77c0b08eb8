/* Forks a child that never calls exec, and that spins only once its parent has gone. */
#include "../spin.h"

#include <unistd.h>

KEEP static void in_orphan(void)
{
	SPIN_MS(200);
}

int main(void)
{
	pid_t parent = getpid();

	if (fork())
		return 0;
	while (getppid() == parent)
		usleep(1000);
	in_orphan();
	return 0;
}
