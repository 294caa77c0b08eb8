/* Fires a marker while its semaphore is up, and prints 1 or 0 each time that it goes up or down. */
#define _SDT_HAS_SEMAPHORES 1

#include <stdio.h>
#include <sys/sdt.h>
#include <unistd.h>

__attribute__((section(".probes"), used)) volatile unsigned short guard_tick_semaphore;

int main(int argc, char **argv)
{
	int last = -1;

	do {
		int now = guard_tick_semaphore != 0;

		if (now)
			STAP_PROBE1(guard, tick, now);
		if (now != last)
			dprintf(STDOUT_FILENO, "%d\n", last = now);
		usleep(2000);
	} while (argc > 1 && access(argv[1], F_OK));
	return 0;
}
