/* Usage: plugins [LIBRARY FUNCTION]... Loads, calls and unloads each, and prints where it was. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*function)(void) = library ? dlsym(library, argv[i + 1]) : NULL;

		if (!function)
			return 1;
		fprintf(stderr, "at %p\n", (void *)function);
		function();
		dlclose(library);
	}
	return 0;
}
