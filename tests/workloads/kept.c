/* The program of the recordings in tests/formats: markers, a system call and each kind of label. */
#include "spin.h"

#include <prof/labels.h>
#include <sys/sdt.h>
#include <unistd.h>

PROF_DEFINE_ENUM(phase, "idle", "serve");

KEEP static void serve(const char *path, long offset)
{
	PROF_SCOPE_STR("tenant", "acme");
	DTRACE_PROBE2(kept, begin, path, offset);
	SPIN_MS(50);
	getppid();
	DTRACE_PROBE(kept, end);
}

int main(void)
{
	char paths[][8] = { "/cart", "/caf\xc3\xa9" };

	PROF_SET(phase, 1);
	serve(paths[0], -1);
	serve(paths[1], 1L << 60);
	return 0;
}
