/* Markers that open and close, about 1,000 times a second and more. */
#define TURN_STEPS 1000000
#include "rotate.h"

#include <sys/sdt.h>

WORK(after_inner)

static void one_round(void)
{
	STAP_PROBE1(shop, status, "globex");
	STAP_PROBE1(shop, begin, "globex");
	for_globex();
	STAP_PROBE1(shop, status, "acme");
	STAP_PROBE1(shop, begin, "acme");
	for_acme();
	STAP_PROBE(shop, commit);
	after_inner();
	STAP_PROBE(shop, abort);
	STAP_PROBE1(shop, status, (const char *)NULL);
	for_nobody();
}

WORKLOAD
{
	return rotate_everywhere(ROTATE_MS);
}
