#include "lib/runtime/vm/ranges.h"

struct vm_code *code_index_find(const struct code_index *index, uint64_t addr)
{
	const struct code_entry *entry = vec_floor(&index->entries, addr);

	return entry && addr < entry->code->range.end ? entry->code : NULL;
}

void vm_code_retire(struct vm *vm, struct vm_code *code)
{
	if (!code->is_dead)
		vm_note_death(vm, code->seen.last_ns);
	code->is_dead = true;
}

void code_index_add(struct vm *vm, struct code_index *index, struct vm_code *code)
{
	size_t count = index->entries.count;

	vm_note_discovery(vm);
	vec_add(&index->entries);

	struct code_entry *items = index->entries.items;
	size_t end = sorted_rank(items, count, sizeof(*items), code->range.end - 1), first = end;

	while (first && items[first - 1].code->range.end > code->range.start)
		vm_code_retire(vm, items[--first].code);
	memmove(&items[first + 1], &items[end], (count - end) * sizeof(*items));
	items[first] = (struct code_entry){ code->range.start, code };
	index->entries.count = count + 1 - (end - first);
}
