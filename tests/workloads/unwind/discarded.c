/*
 * With -ffunction-sections and --gc-sections, the linker drops dead() but moves its debug info to
 * address 0, from where it reaches over all the code of a position-independent program.
 */
#include <time.h>

#define FOUR_TIMES(x) x x x x
#define MANY_TIMES(x) FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(x)))))

void dead(void);

/* Each use starts a row of the line table, so that some fall on every part of live(). */
static inline __attribute__((always_inline)) void filler(volatile char *byte)
{
	*byte = 1;
	*byte = 2;
}

void dead(void)
{
	volatile char frame[512];

	MANY_TIMES(filler(&frame[200]);)
}

/* clang-format off */
static __attribute__((noinline)) void live(void) { for (volatile int i = 0; i < 500000; i++) {} } /* the only line */
/* clang-format on */

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 16)
		live(); /* the call */
	return 0;
}
