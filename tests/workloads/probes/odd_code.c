#include <stdio.h>

long with_table(long index), overlapping(long n), sometimes(long n), slow(void),
	vector_first(long n), by_table(long n), by_own_table(void);

int main(void)
{
	long sum = 0;

	for (long n = 0; n < 20; n++) {
		sum += with_table(n % 4) + overlapping(n) + sometimes(n) + by_table(n) +
		       by_own_table();
		sum += __builtin_cpu_supports("avx") ? vector_first(n) : 0;
		sum += n % 4 ? 0 : slow();
	}
	printf("%ld\n", sum);
	return 0;
}
