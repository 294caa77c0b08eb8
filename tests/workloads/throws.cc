// Throws an exception, which fires the C++ library's marker, fifty times a second for ever.
#include "spin.h"

#include <unistd.h>

KEEP static void give_up()
{
	throw 1;
}

int main()
{
	for (;;) {
		try {
			give_up();
		} catch (int) {
			usleep(20000);
		}
	}
}
