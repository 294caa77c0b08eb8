/* Allocates known sizes, from two places and for two tenants. */
#include "nap.h"

#include <prof/labels.h>

static void *volatile kept;

APART void small(size_t size)
{
	kept = malloc(size);
	free(kept);
}

APART void large(size_t size)
{
	kept = malloc(size);
	free(kept);
}

APART void serve(const char *tenant, size_t rounds)
{
	PROF_SCOPE_STR("tenant", tenant);

	for (size_t i = 1; i <= rounds; i++) {
		small(i);
		large(100000);
	}
}

int main(void)
{
	serve("acme", 10);
	serve("globex", 30);
	return 0;
}
