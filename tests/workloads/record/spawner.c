/*
 * Starts threads, one after another, until SIGUSR1. Each then takes exactly PAGES page faults in
 * touch(). Creates the file "ready" early on, and ends by printing the number of threads.
 */
#include "../spin.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGES = 5,
	READY_AT = 20,
	MAX_THREADS = 600
};

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

KEEP static void touch(volatile char *memory, size_t page)
{
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
}

static void *run(void *memory)
{
	pthread_rwlock_rdlock(&gate);
	touch(memory, getpagesize());
	return NULL;
}

static void *fresh_pages(void)
{
	size_t size = (size_t)PAGES * getpagesize();
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

int main(void)
{
	static pthread_t threads[MAX_THREADS];
	const struct timespec pause = { .tv_nsec = 300000 };
	int count = 0;
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	pthread_rwlock_wrlock(&gate);
	while (sigtimedwait(&go, NULL, count < MAX_THREADS ? &pause : NULL) < 0) {
		if (count < MAX_THREADS &&
		    !pthread_create(&threads[count], NULL, run, fresh_pages()))
			count++;
		if (count == READY_AT)
			close(creat("ready", 0600));
	}
	pthread_rwlock_unlock(&gate);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%d\n", count);
	return 0;
}
