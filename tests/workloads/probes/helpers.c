/*
 * Usage: helpers ROUNDS
 * Functions that end in a jump to a helper. op_list calls that same helper in a loop, and between
 * the calls of op_store, other code calls its helper. The helper of op_flush has no other caller.
 */
#include "../spin.h"

#include <stdlib.h>

static volatile long sink;

static KEEP void reply(long value)
{
	sink += value;
}

static KEEP void release(long value)
{
	sink -= value;
}

static KEEP void flush(long value)
{
	sink ^= value;
}

static KEEP void op_ping(void)
{
	reply(1);
}

static KEEP void op_list(void)
{
	for (int i = 0; i < 1000; i++)
		reply(i);
	sink++;
}

static KEEP void op_store(void)
{
	release(1);
}

static KEEP void op_flush(void)
{
	flush(1);
}

int main(int argc, char **argv)
{
	for (long round = strtol(argv[argc - 1], NULL, 10); round > 0; round--) {
		op_ping();
		op_list();
		op_store();
		op_flush();
		for (int i = 0; i < 2000; i++)
			release(i);
	}
	return 0;
}
