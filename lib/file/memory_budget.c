#include "lib/file/memory_budget.h"

#include "lib/base/units.h"

enum {
	FREE_BYTES = 256000000,
	BYTES_PER_BYTE = 1000,
};

struct error *memory_budget_check(struct memory_budget *budget, uint64_t read, uint64_t uncharged)
{
	budget->read = MAX(budget->read, read);
	if (budget->charged + uncharged <= FREE_BYTES + budget->read * BYTES_PER_BYTE)
		return NULL;
	return error_new(
		ERROR_CORRUPT,
		"its first %s would take more memory than the limit, %s plus %s times their size; no real recording needs that much, so the file is corrupt; record again",
		format_size(budget->read).text, format_size(FREE_BYTES).text,
		format_count(BYTES_PER_BYTE).text);
}

struct error *memory_budget_check_depths(struct memory_budget *budget, const struct tables *tables)
{
	vec_at(&budget->depths, 0);
	for (uint32_t stack = budget->depths.count; stack < tables->stacks.count; stack++) {
		vec_push(&budget->depths,
			 budget->depths.items[tables_stack(tables, stack)->caller] + 1);
		if (vec_last(&budget->depths) > DEEPEST_RECORDED_STACK)
			return error_new(
				ERROR_CORRUPT,
				"it has a stack deeper than the limit of %s frames, which prof never writes; record again",
				format_count(DEEPEST_RECORDED_STACK).text);
	}
	return NULL;
}

void memory_budget_release(struct memory_budget *budget)
{
	vec_release(&budget->depths);
}
