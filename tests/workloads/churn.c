/* Usage: churn COUNT. Fires churn:request; every other hit has an id that never comes again. */
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (long i = 0; i < count; i++) {
		const char *kind = i % 2 ? "passing" : "steady";

		DTRACE_PROBE2(churn, request, i % 2 ? i : 0, kind);
		if (i % 500 == 0)
			usleep(5000);
	}
	return 0;
}
