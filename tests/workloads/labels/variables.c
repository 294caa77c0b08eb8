/* Ordinary variables, for --var-label. */
#include "rotate.h"

#include <string.h>

#ifndef BALLAST
#define BALLAST 3
#endif

/* Past a few hundred bytes, glibc allocates a late library's thread-locals on first use. */
__thread char ballast[BALLAST] __attribute__((aligned(64), used));
__thread const char *tenant;
__thread short shard;
static __thread char code[8] __attribute__((used));
double version = 1.5;

static KEEP void set(const char *name, short number)
{
	tenant = name;
	shard = number;
	strncpy(code, name ? name : "", sizeof(code) - 1);
}

static void one_round(void)
{
	set("globex", -2);
	for_globex();
	set("acme", 1);
	for_acme();
	set(NULL, 0);
	for_nobody();
}

WORKLOAD
{
	return rotate_everywhere(ROTATE_MS);
}
