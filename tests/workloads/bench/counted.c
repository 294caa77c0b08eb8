/*
 * Takes 20,000 page faults and sleeps 500 times, shared among four threads. With an argument, the
 * threads exist first, and wait until a writer opens that FIFO.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <unistd.h>

static pthread_barrier_t gate;

static void *work(void *unused)
{
	size_t page = getpagesize();

	pthread_barrier_wait(&gate);
	for (int i = 0; i < 125; i++) {
		char *pages = mmap(NULL, 40 * page, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (size_t n = 0; n < 40; n++)
			pages[n * page] = 1;
		munmap(pages, 40 * page);
		STAP_PROBE1(counted, round, i);
		usleep(100);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[4];

	pthread_barrier_init(&gate, NULL, 5);
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	if (argc > 1) {
		fprintf(stderr, "ready\n");
		close(open(argv[1], O_RDONLY));
	}
	pthread_barrier_wait(&gate);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
