/* The main thread exits, and leaves another working. */
#include "../spin.h"

#include <pthread.h>
#include <sys/sdt.h>

int shard;

static void *work(void *unused)
{
	for (shard = 7;;) {
		STAP_PROBE(shop, tick);
		SPIN_MS(2);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, NULL))
		return 1;
	pthread_exit(NULL);
}
