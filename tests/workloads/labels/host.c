/* Runs a workload that is a library: one that it links or, with -DLATE, the one named. */
#include <dlfcn.h>
#include <stddef.h>

int run_workload(void);

/* Shifts the layout of everything else that is thread-local. */
__thread char oddly_aligned[3] __attribute__((aligned(64), used)) = { 1 };

int main(int argc, char **argv)
{
#ifdef LATE
	void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
	int (*run)(void) = library ? (int (*)(void))dlsym(library, "run_workload") : NULL;

	return run ? run() : 1;
#else
	return argc && argv ? run_workload() : 1;
#endif
}
