/*
 * Spins in the main thread, a second thread and a forked child, each in its own function.
 * Usage: family MS. Creates the file "ready" once all three exist.
 */
#include "../spin.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static long ms;

KEEP static void in_child(void)
{
	SPIN_MS(ms);
}

KEEP static void *in_thread(void *unused)
{
	SPIN_MS(ms);
	return unused;
}

KEEP static void in_main(void)
{
	SPIN_MS(ms);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, "child");
		in_child();
		return 0;
	}
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_setname_np(thread, "worker");
	close(creat("ready", 0600));
	in_main();
	pthread_join(thread, NULL);
	return wait(NULL) < 0;
}
