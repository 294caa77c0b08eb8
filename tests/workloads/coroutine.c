/* Two threads spin on stacks that they allocate themselves, each below 4 MB of random bytes. */
#include "spin.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <ucontext.h>

enum {
	STACK_SIZE = 64 << 10,
	NOISE_SIZE = 4 << 20,
	QUIET_SIZE = 64 << 10
};

static KEEP void in_coroutine(void)
{
	SPIN_MS(50);
}

static void *run(void *unused)
{
	char *block = mmap(NULL, STACK_SIZE + QUIET_SIZE + NOISE_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t caller, coroutine;

	if (block == MAP_FAILED || getrandom(block + STACK_SIZE + QUIET_SIZE, NOISE_SIZE, 0) < 0 ||
	    getcontext(&coroutine))
		return unused;
	coroutine.uc_stack = (stack_t){ .ss_sp = block, .ss_size = STACK_SIZE };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, in_coroutine, 0);
	swapcontext(&caller, &coroutine);
	return unused;
}

int main(void)
{
	pthread_t thread;

	run(NULL);
	return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
}
