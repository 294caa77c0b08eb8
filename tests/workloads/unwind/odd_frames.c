/* Spins beneath each of the frames in odd_frames.S. */
#include "../spin.h"

typedef void frame(void (*callee)(void));
frame by_register, by_expression, return_in_register, gap_with_frame_pointer, gap_with_nothing;

static KEEP void spin(void)
{
	SPIN_MS(60);
}

int main(void)
{
	by_register(spin);
	by_expression(spin);
	return_in_register(spin);
	gap_with_frame_pointer(spin);
	gap_with_nothing(spin);
	return 0;
}
