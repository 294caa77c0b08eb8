#include "lib/probe/site.h"

#include "lib/arch/arm64/registers.h"
#include "lib/arch/decode.h"
#include "lib/arch/host.h"

struct site_hit site_hit_decode(const code_sites *sites, const struct fetch_plan *plan,
				struct bytes record, uint64_t runtime_addr)
{
	uint64_t words[SITE_WORDS];

	if (!fetch_plan_read_words(plan, record, words, SITE_WORDS) ||
	    words[WORD_SITE] >= sites->count)
		return (struct site_hit){ 0 };

	const struct code_site *site = &sites->items[words[WORD_SITE]];

	if (site->is_return_probe || site->is_after_call)
		words[WORD_STACK_POINTER] -= HOST_CALL_FRAME_SIZE;
	/* After a call, the fetched address shows whether a return or a catch block led here. */
	if (site->is_return_probe)
		words[WORD_RETURN_ADDRESS] = runtime_addr;
	return (struct site_hit){
		.site = site,
		.exit = jump_is_taken(&site->test, words[WORD_TESTED], runtime_addr) ? site->exit
										     : EXIT_NONE,
		.goroutine = words[WORD_GOROUTINE],
		.position = words[WORD_STACK_POINTER] - words[WORD_STACK_TOP],
		.stack_pointer = words[WORD_STACK_POINTER],
		.return_addr = words[WORD_RETURN_ADDRESS] & ARM64_ADDRESS_MASK,
	};
}
