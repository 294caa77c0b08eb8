/* Prints, as JSON, the nanoseconds of CPU time that each way to set a label takes. */
#include "../spin.h"

#include <prof/labels.h>
#include <stdio.h>

PROF_DEFINE_INT(shard);
PROF_DEFINE_STR(tenant);

enum {
	TIMES = 200000000
};

#define TIME(name, statement)                               \
	static KEEP double name(void)                       \
	{                                                   \
		uint64_t start = THREAD_CPU_MS();           \
		for (long i = 0; i < TIMES; i++) {          \
			statement;                          \
		}                                           \
		uint64_t end = THREAD_CPU_MS();             \
		return (double)(end - start) * 1e6 / TIMES; \
	}

static KEEP void nothing(void)
{
	__asm__ volatile("");
}

TIME(call, nothing())
TIME(set, PROF_SET(shard, i))
TIME(scope, PROF_SCOPE_INT("shard", i))
TIME(text, PROF_SET(tenant, "globex"))

int main(void)
{
	printf("{\"call\": %f, \"set\": %f, \"scope\": %f, \"text\": %f}\n", call(), set(), scope(),
	       text());
	return 0;
}
