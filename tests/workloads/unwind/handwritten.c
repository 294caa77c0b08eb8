/* Usage: handwritten MODE. Spins in or beneath the code in handwritten.S, or in JIT code. */
#include "../spin.h"

#include <alloca.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	RUN_MS = 80
};

typedef void routine(void);

routine sp_in_red_zone, fp_in_red_zone, exiting_trampoline;
void interpreter(routine *callee, void *decoy);
void start_fiber(void *stack, routine *body, intptr_t return_address);

static KEEP void spin(void)
{
	SPIN_STEPS(500000);
}

static KEEP void with_frame_pointer(routine *callee, size_t size)
{
	__asm__ volatile("" : : "r"(alloca(size)));
	for (uint64_t until = THREAD_CPU_MS() + RUN_MS; THREAD_CPU_MS() < until;)
		callee();
}

/* The decoy is a true return address, so a walk that trusted the FDE would not notice. */
static KEEP void interpret(void)
{
	interpreter(spin, __builtin_return_address(0));
}

static KEEP void fiber_body(void)
{
	with_frame_pointer(spin, 16);
	_exit(0);
}

/* Neither function touches rbp, so that it still points to the frame of their C caller. */
static const uint8_t jit_code[] = {
	/* jit_outer: sub $24,%rsp; call jit_inner; add $24,%rsp; ret */
	0x48, 0x83, 0xec, 0x18, 0xe8, 0x05, 0x00, 0x00, 0x00, 0x48, 0x83, 0xc4, 0x18, 0xc3,
	/* jit_inner: push %rbx; mov $500000,%ebx; 1: dec %ebx; jnz 1b; pop %rbx; ret */
	0x53, 0xbb, 0x20, 0xa1, 0x07, 0x00, 0xff, 0xcb, 0x75, 0xfc, 0x5b, 0xc3
};

/* Stay alive until stdin ends, as the recorder reads the code a little after each sample. */
static KEEP int run_jit(void)
{
	char *code = mmap(NULL, sizeof(jit_code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		return 1;
	memcpy(code, jit_code, sizeof(jit_code));
	with_frame_pointer((routine *)code, 16);
	while (getchar() != EOF)
		continue;
	return 0;
}

int main(int argc, char **argv)
{
	static _Alignas(4096) char stack[64 << 10];
	char *top = stack + sizeof(stack) - 64;
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "red-zone")) {
		with_frame_pointer(sp_in_red_zone, 16);
		with_frame_pointer(fp_in_red_zone, 16);
	} else if (!strcmp(mode, "wrong-fde")) {
		with_frame_pointer(interpret, 16);
	} else if (!strcmp(mode, "jit")) {
		return run_jit();
	} else {
		start_fiber(top, fiber_body,
			    !strcmp(mode, "returns")   ? (intptr_t)exiting_trampoline
			    : !strcmp(mode, "calls")   ? -1
			    : !strcmp(mode, "pointer") ? (intptr_t)fiber_body
						       : 0);
	}
	return 0;
}
