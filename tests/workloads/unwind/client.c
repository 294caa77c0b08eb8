/* Calls into library.c: its work, or with an argument its empty function over and over. */
#include "../spin.h"

void library_work(void);
void library_idle(void);

static KEEP void use_library(void)
{
	library_work();
}

static KEEP void call_often(void)
{
	for (uint64_t until = THREAD_CPU_MS() + 300; THREAD_CPU_MS() < until;)
		for (int i = 0; i < 100000; i++)
			library_idle();
}

int main(int argc, char **argv __attribute__((unused)))
{
	if (argc > 1)
		call_often();
	else
		use_library();
	return 0;
}
