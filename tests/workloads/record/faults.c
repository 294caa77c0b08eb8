/* Takes one page fault in touch() under each of seven different stacks, in a fixed order. */
#include "../spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP static void touch(volatile char *page)
{
	*page = 1;
}

KEEP static void fault(void)
{
	touch(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

KEEP static void descend(int depth)
{
	volatile char locals[1000];

	locals[0] = 0;
	if (depth)
		descend(depth - 1 + locals[0]);
	else
		fault();
}

static int compare(const void *a, const void *b)
{
	fault();
	return *(const int *)a - *(const int *)b;
}

static void on_signal(int number)
{
	descend(number == SIGUSR1);
}

static void *in_thread(void *unused)
{
	fault();
	return unused;
}

int main(void)
{
	int pair[] = { 2, 1 };
	pthread_t thread;

	fault();
	descend(20);
	descend(100); /* deeper than a stack copy */
	qsort(pair, 2, sizeof(*pair), compare);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	raise(SIGUSR1);
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (!fork()) {
		fault();
		return 0;
	}
	return wait(NULL) < 0;
}
