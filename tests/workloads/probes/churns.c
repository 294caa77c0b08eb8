/* Calls the allocator from two depths of stack for half a second of CPU time. */
#include "nap.h"

APART void *allocate(void)
{
	return malloc(16);
}

APART void churn(void)
{
	for (int i = 0; i < 100; i++)
		free(allocate());
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 2)
		churn();
	return 0;
}
