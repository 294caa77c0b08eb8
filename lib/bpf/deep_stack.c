#include "lib/bpf/deep_stack.h"
#include "lib/arch/host.h"

void deep_stacks_release(struct deep_stacks *stacks)
{
	vec_for(stack, &stacks->by_cpu)
		buffer_release(&stack->bytes);
	vec_release(&stacks->by_cpu);
}

void deep_stacks_add(struct deep_stacks *stacks, const struct record *record, struct bytes piece)
{
	struct deep_stack *stack = vec_at(&stacks->by_cpu, record->cpu);
	struct cursor c = cursor_of(piece);
	uint64_t sp = cursor_u64(&c), addr = cursor_u64(&c);
	uint32_t size = cursor_u32(&c);
	uint16_t number = cursor_u16(&c), is_last = cursor_u16(&c);

	/* The first piece starts on a page, which may be the one that the stack pointer is in. */
	cursor_take(&c, sp - MIN(addr, sp), 1);

	struct bytes bytes = cursor_bytes(&c, size - (sp - MIN(addr, sp)));

	if (!number) {
		*stack = (struct deep_stack){ .tid = record->tid,
					      .stack_pointer = sp,
					      .start = MIN(MAX(addr, sp) - sp, UINT16_MAX),
					      .bytes = stack->bytes };
		stack->bytes.size = 0;
		buffer_reserve(&stack->bytes, stack->start);
		stack->bytes.size = stack->start;
	}
	if (c.overrun || number != stack->next_number || sp != stack->stack_pointer ||
	    record->tid != stack->tid)
		return;
	buffer_add(&stack->bytes, bytes.data, bytes.size);
	stack->next_number++;
	stack->reaches_top = is_last;
	stack->is_waiting = true;
}

void deep_stacks_drop(struct deep_stacks *stacks, uint32_t cpu)
{
	vec_at(&stacks->by_cpu, cpu)->is_waiting = false;
}

void deep_stacks_extend(struct deep_stacks *stacks, struct record *record)
{
	struct deep_stack *stack =
		record->cpu < stacks->by_cpu.count ? &stacks->by_cpu.items[record->cpu] : NULL;
	struct record_sample *sample = &record->sample;

	if (!stack || !stack->is_waiting)
		return;

	bool belongs = stack->tid == record->tid && !sample->stack_dropped &&
		       sample->stack.size >= stack->start &&
		       sample_register(record, HOST_REG_SP) == stack->stack_pointer;

	stack->is_waiting = false;
	if (!belongs || stack->bytes.size <= sample->stack.size)
		return;
	if (stack->start)
		memcpy(stack->bytes.data, sample->stack.data, stack->start);
	sample->stack = buffer_bytes(&stack->bytes);
	sample->stack_full = !stack->reaches_top;
}
