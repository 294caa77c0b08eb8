#include "lib/unwind/chain.h"

/* Repeats the kernel's walk on the copy, to learn how many of its steps lead to `record`. */
static struct bytes replay(const struct walk *walk, struct cursor c, uint64_t fp, uint64_t record)
{
	uint64_t return_addr;

	while (fp != record)
		if (!walk_peek(walk, fp + 8, &return_addr) || return_addr != cursor_u64(&c) ||
		    c.overrun || !walk_peek(walk, fp, &fp))
			return (struct bytes){ "", 0 };
	return cursor_bytes(&c, c.left);
}

struct bytes chain_from_record(const struct walk *walk, struct bytes chain, uint64_t first_fp,
			       uint64_t record)
{
	struct cursor c = cursor_of(chain);
	uint64_t top;

	cursor_u64(&c); /* the sampled address */

	/* At a probe on a function's entry, newer kernels add the word on top of the stack. */
	struct cursor rest = c;

	if (walk_peek(walk, walk->stack_addr, &top) && cursor_u64(&rest) == top) {
		struct bytes found = replay(walk, rest, first_fp, record);

		if (found.size)
			return found;
	}
	return replay(walk, c, first_fp, record);
}
