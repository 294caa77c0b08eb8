/* Usage: late LIBRARY. Loads the library of sites.c only when it runs, and fires it 5 times. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
	void (*fire)(long) = library ? dlsym(library, "in_library") : NULL;

	for (int i = 0; fire && i < 5; i++)
		fire(i);
	return !fire;
}
