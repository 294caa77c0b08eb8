/* Forks 200 children onto one CPU, which take turns and each fire a marker 20 times. */
#include <sched.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
	cpu_set_t one = { 0 };

	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int i = 0; i < 200; i++) {
		if (i >= 4)
			wait(NULL);
		if (fork())
			continue;
		for (int turn = 0; turn < 20; turn++) {
			STAP_PROBE(siblings, turn);
			if (turn < i % 20)
				sched_yield();
		}
		return 0;
	}
	while (wait(NULL) > 0)
		;
	return 0;
}
