/*
 * Reads a thread's labels at the instant of a sample or a hit, and sends them as an attachment. A
 * process that is in the `configs` map always gets a message, even without labels, so a missing
 * message means that the labels were not read.
 */
#include "lib/label/bpf/go_stack.h"
#include "lib/label/bpf/readers.h"

#include "lib/bpf/variable.bpf.h"

OUTPUT_MAP(sample_output);
OUTPUT_MAP(hit_output);
NEXT_PROGRAM_MAP(next_program);
NEXT_PROGRAM_MAP(next_wakeup_program);

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct mm_key);
	__type(value, struct mm_label_config);
} configs SEC(".maps");

static __always_inline struct mm_label_config *current_config(void)
{
	return process_settings(&configs);
}

/*
 * Reads the labels of g->m->curg, since in C code and in the runtime, g is not the user's
 * goroutine.
 */
static __always_inline int read_go(__u32 slot, __u64 g, const struct label_variable *variable)
{
	__u64 m, user_g = 0, labels = 0;

	if (!read_user(&m, 8, g + GO_M) || (m && !read_user(&user_g, 8, m + variable->go_curg)) ||
	    (user_g && !read_user(&labels, 8, user_g + variable->go_labels)))
		return put_mark(slot, ITEM_FAILED);
	if (labels && variable->reader == READ_GO_MAP)
		read_go_map(slot, labels);
	else if (labels)
		read_go_slice(slot, labels);
	return user_g && variable->size ? copy_go_second_stack(slot, m, user_g) : 0;
}

static __always_inline int read_pointee(__u32 slot, __u64 pointer,
					const struct label_variable *variable)
{
	if (!pointer)
		return 0;
	if (variable->reader == READ_STRING)
		return put_string(slot, pointer);
	if (variable->reader == READ_POLAR_1)
		return read_polar_set(slot, pointer);
	return variable->reader == READ_OTEL ? read_otel(slot, pointer)
					     : read_go(slot, pointer, variable);
}

__noinline int read_variable(__u32 slot, __u64 index)
{
	struct mm_label_config *config = current_config();

	if (!config || index >= MAX_LABEL_VARIABLES)
		return 0;

	const struct label_variable *variable = &config->variables[index];

	put_words(slot, ITEM_VARIABLE, variable->id, 0);
	if (IS_ARM64 && variable->at.location == AT_GO_REGISTER)
		return read_pointee(slot, user_register(ARM64_GOROUTINE_AT), variable);

	__u64 address = variable_address(&variable->at, thread_pointer(), config->has_musl),
	      pointer;

	if (address <= UNREADABLE)
		return address == UNREADABLE ? put_mark(slot, ITEM_FAILED) : 0;
	if (variable->reader == READ_BYTES)
		return put_bytes(slot, address, variable->size);
	if (variable->reader == READ_OWN_MAP)
		return read_own_map(slot, address);
	if (variable->reader == READ_POLAR_0)
		return read_polar_set(slot, address);
	if (!read_user(&pointer, sizeof(pointer), address))
		return put_mark(slot, ITEM_FAILED);
	return read_pointee(slot, pointer, variable);
}

static __always_inline int send_labels(void *context, void *output, __u32 slot)
{
	struct mm_label_config *config = current_config();
	struct message_buffer *buffer = bpf_map_lookup_elem(&buffers, &slot);
	struct second_stack *second_stack = bpf_map_lookup_elem(&second_stacks, &slot);

	/* The handling of a hit can be preempted by another on the same CPU. */
	if (!config || !buffer || !second_stack || __sync_lock_test_and_set(&buffer->is_busy, 1))
		return 1;
	buffer->head = (struct message_head){ user_ip(), 0 };
	second_stack->piece.size = 0;
	for (__u32 i = 0; i < MAX_LABEL_VARIABLES && i < config->count; i++)
		read_variable(slot, i);

	__u64 size = second_stack->piece.size;
	bool has_second_stack = size;

	barrier_var(size); /* or clang tests size - 1, from which older verifiers learn no bound */
	if (has_second_stack && size <= sizeof(second_stack->bytes))
		send_attachment(context, output, ATTACHMENT_SECOND_STACK, &second_stack->header,
				sizeof(second_stack->piece) + size);
	size = buffer->head.size;
	if (size <= sizeof(buffer->items))
		send_attachment(context, output, ATTACHMENT_LABELS, &buffer->header,
				sizeof(buffer->head) + size);
	buffer->is_busy = 0;
	return 1; /* let the sample be written */
}

SEC("perf_event")
int on_sample(void *context)
{
	send_labels(context, &sample_output, 0);
	bpf_tail_call(context, &next_program, 0);
	return 1; /* let the sample be written */
}

SEC("uprobe")
int on_hit(void *context)
{
	return send_labels(context, &hit_output, 1);
}

SEC("raw_tp")
int on_wakeup(void *context)
{
	send_labels(context, &sample_output, 0);
	bpf_tail_call(context, &next_wakeup_program, 0);
	return 0;
}
