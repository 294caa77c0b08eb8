/* Thread labels of every type from <prof/labels.h>. */
#include "rotate.h"

#include <prof/labels.h>

PROF_DEFINE_STR(tenant);
PROF_DEFINE_INT(shard);
PROF_DEFINE_ENUM(plan, "globex", "acme");
PROF_DEFINE_MAP(request);

/* Shifts the layout of the other thread-locals. */
__thread char ballast[3] __attribute__((aligned(64), used));

static void one_round(void)
{
	static const struct prof_label acme[] = { { "request-id", "acme" },
						  { "long", "text that must not linger" } };
	static const struct prof_label globex[] = { { "request-id", "globex" } };

	PROF_SET(tenant, "globex");
	PROF_SET(shard, -2);
	PROF_SET(plan, 0);
	PROF_SET(request, globex, 1);
	for_globex();
	PROF_SET(tenant, "acme");
	PROF_SET(shard, 1);
	PROF_SET(plan, 1);
	PROF_SET(request, acme, 2);
	for_acme();
	PROF_CLEAR(tenant);
	PROF_CLEAR(shard);
	PROF_CLEAR(plan);
	PROF_CLEAR(request);
	for_nobody();
}

WORKLOAD
{
	return rotate_everywhere(ROTATE_MS);
}
