/*
 * For -m32, where pointers take 4 bytes. Built with -DLIBRARY it is libnarrow.so, and otherwise a
 * program that links it.
 */
#include "../spin.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>

struct order {
	const char *name;
	unsigned long quantity, next;
};

void library_step(void);

#ifdef LIBRARY

void library_step(void)
{
	DTRACE_PROBE(narrow, library);
}

#else

/* The nonzero word after `text` spoils an 8-byte load of that pointer. */
static KEEP void on_stack(const char *text, int after)
{
	DTRACE_PROBE2(narrow, stack, text, after);
}

static KEEP void in_registers(const struct order *order, long long wide)
{
	__asm__ volatile("" : "+r"(order), "+r"(wide));
	DTRACE_PROBE2(narrow, registers, order, wide);
}

int main(void)
{
	char *copy = strdup("on the heap");

	on_stack("constant", -7);
	on_stack(NULL, -7);
	on_stack(copy, -7);
	in_registers(&(struct order){ "bolts", 12, 1 }, 1LL << 40);
	library_step();
	free(copy);
	return 0;
}

#endif
