/*
 * Usage: server [REQUESTS]. What stands for ./server in the manual's examples: it has labels,
 * markers, PostgreSQL's among them, exceptions, and the functions that the examples name.
 */
#include "spin.h"

#include <cstdlib>
#include <prof/labels.h>
#include <stdexcept>
#include <sys/sdt.h>

extern "C" KEEP void checksum()
{
	SPIN_MS(2);
}

extern "C" KEEP void parse(const char *path, long size)
{
	SPIN_MS(1);
	if (size % 200 == 0)
		throw std::invalid_argument(path);
}

extern "C" KEEP void handle_request(const char *path, long size)
{
	DTRACE_PROBE2(app, request__start, path, size);
	DTRACE_PROBE1(postgresql, statement__status, path);
	try {
		parse(path, size);
		checksum();
	} catch (const std::exception &) {
		SPIN_MS(1);
	}
	DTRACE_PROBE(app, request__done);
}

int main(int argc, char **argv)
{
	char paths[][8] = { "/cart", "/search" };
	long requests = argc > 1 ? strtol(argv[1], nullptr, 10) : 0;

	for (long i = 0; i < (requests ?: 20); i++) {
		PROF_SCOPE_STR("tenant", i % 3 ? "acme" : "globex");
		handle_request(paths[i % 2], 50 * i);
	}
	return 0;
}
