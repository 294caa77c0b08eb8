/* Two threads write one variable a known number of times. With an argument, awaits a line. */
#include "nap.h"

#include <pthread.h>

volatile long balance;
volatile long ledger[4];
__thread long own;

APART void deposit(void)
{
	balance = 1;
	ledger[2] = 1;
}

APART void withdraw(void)
{
	balance = 2;
}

APART long audit(void)
{
	return balance + own++;
}

static void *teller(void *unused)
{
	pthread_setname_np(pthread_self(), "teller");
	for (int i = 0; i < 30; i++)
		withdraw();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1 && getchar() == EOF)
		return !*argv;
	pthread_create(&thread, NULL, teller, NULL);
	for (int i = 0; i < 70; i++) {
		deposit();
		audit();
	}
	return pthread_join(thread, NULL);
}
