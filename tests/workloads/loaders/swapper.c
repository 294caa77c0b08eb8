/*
 * Usage: swapper lost|anonymous. Runs ./a.so, unloads it, and puts other code at its address, which
 * it runs until it is killed. With "lost", that is ./b.so, loaded while the recorder, our parent,
 * is stopped and its ring buffer is full. With "anonymous", it is code without a file.
 */
#include "../spin.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef void function(void);

static function *load(const char *path, const char *name, void **library)
{
	*library = dlopen(path, RTLD_NOW);
	if (!*library)
		abort();
	return (function *)dlsym(*library, name);
}

static void fill_ring_buffers(void)
{
	char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < 40000; i++)
		mprotect(page, 4096, i % 2 ? PROT_READ | PROT_EXEC : PROT_EXEC);
}

static __attribute__((section("loop"))) KEEP void endless(void)
{
	for (;;)
		SPIN_STEPS(1000);
}

static function *copy_endless_to(char *address)
{
	extern char __start_loop[], __stop_loop[];
	char *page = address - (uintptr_t)address % getpagesize();

	if (mmap(page, getpagesize(), PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page)
		abort();
	memset(page, 0xcc, getpagesize());
	memcpy(page, (void *)endless, __stop_loop - __start_loop);
	__builtin___clear_cache(page, page + getpagesize());
	mprotect(page, getpagesize(), PROT_READ | PROT_EXEC);
	return (function *)page;
}

int main(int argc, char **argv)
{
	void *library;
	function *first = load("./a.so", "work_a", &library), *second;

	prctl(PR_SET_PDEATHSIG, SIGKILL); /* a test that fails kills only the recorder */
	first();
	if (argc > 1 && !strcmp(argv[1], "lost")) {
		kill(getppid(), SIGSTOP);
		fill_ring_buffers();
		dlclose(library);
		second = load("./b.so", "work_b", &library);
	} else {
		dlclose(library);
		second = copy_endless_to((char *)first);
	}

	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%ld%09ld\n", now.tv_sec, now.tv_nsec);
	fflush(stdout);
	if (argc > 1 && !strcmp(argv[1], "lost")) {
		second();
		kill(getppid(), SIGCONT);
	}
	for (;;)
		second();
}
