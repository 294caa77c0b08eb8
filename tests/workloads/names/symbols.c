/* Functions with the symbols that other languages' compilers would give them. */
#include "../spin.h"

#define SPINS_AS(function, symbol)                  \
	static void function(void) __asm__(symbol); \
	static KEEP void function(void)             \
	{                                           \
		SPIN_MS(25);                        \
	}

SPINS_AS(ocaml, "camlWork__outer_152")
SPINS_AS(d, "_D4work5outerFiZv")
SPINS_AS(ada, "work__outer_loop")

#ifdef WITH_GNAT_RUNTIME
void __gnat_initialize(void);

void __gnat_initialize(void)
{
}
#endif

int main(void)
{
	ocaml();
	d();
	ada();
	return 0;
}
