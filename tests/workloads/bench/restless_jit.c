/*
 * Runs until it is killed. Each turn starts a thread with a new name and a new label, which runs
 * JIT code that has a new name in the perf map. The code reuses a few addresses.
 */
#include "../spin.h"

#include <prof/labels.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	SLOTS = 64,
	SLOT_SIZE = 64
};

/* Sets up a frame, calls its argument and returns. */
#ifdef __aarch64__
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

PROF_DEFINE_STR(request);

static char name[16];

static KEEP void work(void)
{
	SPIN_STEPS(3000000);
}

static void *serve(void *compiled)
{
	pthread_setname_np(pthread_self(), name);
	PROF_SET(request, name);
	((void (*)(void (*)(void)))compiled)(work);
	return NULL;
}

int main(void)
{
	char *page = mmap(NULL, (size_t)SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	     path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (!map || page == MAP_FAILED)
		return 1;
	for (unsigned int turn = 0;; turn++) {
		char *compiled = page + (size_t)(turn % SLOTS) * SLOT_SIZE;
		pthread_t thread;

		memcpy(compiled, code, sizeof(code));
		__builtin___clear_cache(compiled, compiled + sizeof(code));
		snprintf(name, sizeof(name), "job-%u", turn);
		fprintf(map, "%lx %x %s\n", (unsigned long)compiled, SLOT_SIZE, name);
		fflush(map);
		pthread_create(&thread, NULL, serve, compiled);
		pthread_join(thread, NULL);
		usleep(10000);
	}
}
