/*
 * One marker with sites in three callers and in a library, fired from the main thread, another
 * thread and a forked child: 3 x 100 x 4 hits of shop:sale, and 3 x 7 of bank:sale.
 * With -DLIBRARY it is the library. With an argument, it first waits for that file to appear.
 */
#include "../spin.h"

#include <pthread.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

void in_library(long amount);

#ifdef LIBRARY

void in_library(long amount)
{
	STAP_PROBE2(shop, sale, amount, "library");
}

#else

static inline __attribute__((always_inline)) void sale(int amount, const char *where)
{
	STAP_PROBE2(shop, sale, amount, where);
}

static KEEP void first(int amount)
{
	sale(amount, "first");
}

static KEEP void second(void)
{
	sale(-2, "second");
}

static KEEP void third(const int *amount)
{
	sale(*amount, "third");
}

static KEEP void *fire(void *unused)
{
	for (int i = 0; i < 100; i++) {
		first(1);
		second();
		third(&(int){ 3 });
		in_library(4000000000);
	}
	for (int i = 0; i < 7; i++)
		STAP_PROBE1(bank, sale, i);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int status;

	while (argc > 1 && access(argv[1], F_OK))
		usleep(10000);
	if (!fork()) {
		fire(NULL);
		_exit(0);
	}
	if (pthread_create(&thread, NULL, fire, NULL))
		return 1;
	fire(NULL);
	return pthread_join(thread, NULL) || wait(&status) < 0 || status;
}

#endif
