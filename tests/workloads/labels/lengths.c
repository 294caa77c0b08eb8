/* Sets labels of several lengths, and a last one just before it executes itself. */
#include "../spin.h"

#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

#define PHASE(name)                 \
	static KEEP void name(void) \
	{                           \
		SPIN_MS(60);        \
	}

PHASE(with_short)
PHASE(with_long)
PHASE(with_short_again)
PHASE(after_exec)

static KEEP void set_label(size_t length)
{
	static char text[2000];

	memset(text, 'x', length);
	text[length] = 0;
	STAP_PROBE1(shop, status, (const char *)text);
	__asm__ volatile("" ::: "memory");
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		after_exec();
		return 0;
	}
	set_label(10);
	with_short();
	set_label(5);
	set_label(1500);
	with_long();
	set_label(20);
	with_short_again();
	set_label(30);
	return execl(argv[0], argv[0], "again", NULL);
}
