/* Fires a marker a million times, each with a request id of its own. */
#include <stdio.h>
#include <sys/sdt.h>

int main(void)
{
	char id[32];

	for (int i = 0; i < 1000000; i++) {
		snprintf(id, sizeof(id), "request-%d", i);
		STAP_PROBE1(shop, request, id);
	}
	return 0;
}
