/* Six threads take one lock thousands of times a second, and sleep briefly while they hold it. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t busy_mu = PTHREAD_MUTEX_INITIALIZER;

static void *take_turns(void *unused)
{
	for (int turn = 0; turn < 2000; turn++) {
		pthread_mutex_lock(&busy_mu);
		usleep(30);
		pthread_mutex_unlock(&busy_mu);
		usleep(20);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[6];

	for (int i = 0; i < 6; i++)
		pthread_create(&threads[i], NULL, take_turns, NULL);
	for (int i = 0; i < 6; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
