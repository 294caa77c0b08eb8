/* Two threads each fill a table of their own, and add it to a shared one under a mutex. */
#include <pthread.h>
#include <stdlib.h>

enum {
	SLOTS = 4096
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
unsigned long shared[SLOTS];

static void *work(void *unused)
{
	unsigned long *own = calloc(SLOTS, sizeof(*own)), state = 1;

	for (int turn = 0; own && turn < 2000; turn++) {
		for (int i = 0; i < 100 * SLOTS; i++) {
			state = state * 6364136223846793005 + 1;
			own[state >> 52]++;
		}
		pthread_mutex_lock(&mutex);
		for (int i = 0; i < SLOTS; i++)
			shared[i] += own[i];
		pthread_mutex_unlock(&mutex);
	}
	free(own);
	return unused;
}

int main(void)
{
	pthread_t other;

	pthread_create(&other, NULL, work, NULL);
	work(NULL);
	return pthread_join(other, NULL);
}
