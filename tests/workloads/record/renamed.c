/* Spins for a while under each of the thread names that are its arguments. */
#include "../spin.h"

#include <sys/prctl.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		prctl(PR_SET_NAME, argv[i]);
		SPIN_MS(30);
	}
	return 0;
}
