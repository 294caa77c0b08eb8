/* Usage: moved anonymous|file MILLISECONDS. Has mover.c move its text, and then works. */
#include "../spin.h"

#include <stdio.h>
#include <stdlib.h>

extern char _start[], etext[];
void move_text(char *start, const char *end, int to_file);

static KEEP void work(int milliseconds)
{
	SPIN_MS(milliseconds);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	move_text(_start, etext, *argv[1] == 'f');
	puts("ready");
	fflush(stdout);
	work(atoi(argv[2]));
	return 0;
}
