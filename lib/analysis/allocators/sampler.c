#include "lib/analysis/allocators/sampler.h"

uint64_t heap_sampler_mean(enum sampler_kind kind, uint64_t rate)
{
	if (kind == SAMPLER_JEMALLOC)
		return rate < 32 ? UINT64_C(1) << rate : 0;
	return rate <= UINT32_MAX ? rate : 0;
}

void heap_sampler_release(struct heap_sampler *sampler)
{
	free(sampler->path);
	free(sampler->advice);
	free(sampler->allocated.event);
	free(sampler->freed.event);
	vec_release(&sampler->allocated.calls);
	vec_release(&sampler->freed.calls);
	*sampler = (struct heap_sampler){ 0 };
}
