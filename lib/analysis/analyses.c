#include "lib/analysis/analyses.h"

/* A sample passes through the analyses in this order, until one consumes it. */
static struct analysis *(*const table[])(const struct analysis_context *) = {
	uprobe_analysis_new,	  /* decodes hits for the later analyses */
	tracepoint_analysis_new,  /* does the same for tracepoints */
	address_analysis_new,	  /* labels samples with their data addresses */
	watchpoint_analysis_new,  /* drops hits on an address that has been reused */
	goroutine_analysis_new,	  /* consumes the hits in Go's scheduler */
	heap_analysis_new,	  /* consumes the hits in the allocator */
	api_analysis_new,	  /* describes the calls that the next one times */
	span_analysis_new,	  /* consumes the hits that open and close spans */
	offcpu_analysis_new,	  /* consumes the samples at context switches */
	weight_analysis_new,	  /* weighs or thins the remaining samples */
	event_loop_analysis_new,  /* only warns */
	foreign_abi_analysis_new, /* looks only at mappings */
};

void analyses_add(const struct analysis_context *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		struct analysis *analysis = table[i](context);

		if (analysis)
			resolver_add_analysis(context->resolver, analysis);
	}
}
