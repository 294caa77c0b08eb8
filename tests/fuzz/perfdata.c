/* perf.data and the kernel's records, through the commands that read them. */
#include "tests/fuzz/fuzz.h"

void fuzz(struct bytes input)
{
	fuzz_commands(input);
}
