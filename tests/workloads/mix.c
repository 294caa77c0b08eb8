/*
 * Usage: mix ROUNDS PERCENT
 * A fixed amount of work, unlike the workloads that count CPU time. PERCENT scales planted().
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	ITEMS = 2000
};

static volatile uint64_t result;

static int by_value(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static __attribute__((noinline)) void planted(long percent)
{
	uint64_t state = result;

	for (long i = 0; i < 1000 * percent; i++)
		state = (state ^ state >> 13) * 0x9e3779b97f4a7c15 + 1;
	result = state;
}

static __attribute__((noinline)) void sort_and_print(void)
{
	int items[ITEMS];
	char text[16];

	for (int i = 0; i < ITEMS; i++)
		items[i] = (int)((result % 1000 + 7919) * i % 10007);
	qsort(items, ITEMS, sizeof(*items), by_value);
	for (int i = 0; i < ITEMS; i++)
		result += snprintf(text, sizeof(text), "%d", items[i]);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
		planted(strtol(argv[2], NULL, 10));
		sort_and_print();
	}
	return 0;
}
