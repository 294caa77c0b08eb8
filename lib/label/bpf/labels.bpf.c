/*
 * Reads a thread's labels at the instant of a sample or a hit, and sends them as an attachment. A
 * process that is in the `configs` map always gets a message, even without labels, so a missing
 * message means that the labels were not read.
 */
#include "lib/label/bpf/go_stack.h"
#include "lib/label/bpf/readers.h"

/* What locate() gives instead of an address. */
enum {
	NO_VARIABLE,
	UNREADABLE
};

OUTPUT_MAP(sample_output);
OUTPUT_MAP(hit_output);

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct mm_key);
	__type(value, struct mm_label_config);
} configs SEC(".maps");

static __always_inline struct mm_label_config *current_config(void)
{
	struct mm_struct *mm = KERNEL_FIELD(current_task()->mm);
	struct file *program = KERNEL_FIELD(mm->exe_file);
	struct inode *inode = KERNEL_FIELD(program->f_inode);
	struct mm_key key = { KERNEL_FIELD(mm->start_code), KERNEL_FIELD(mm->start_stack), 0, 0 };
	struct mm_label_config *config = bpf_map_lookup_elem(&configs, &key);

	if (config || !inode)
		return config;
	key = (struct mm_key){ 0, 0, KERNEL_FIELD(inode->i_ino), KERNEL_FIELD(inode->i_size) };
	return bpf_map_lookup_elem(&configs, &key);
}

/*
 * Finds the thread's TLS block of a module in the DTV, as __tls_get_addr() does. glibc allocates
 * the block only when the thread first uses it.
 */
static __always_inline __u64 module_block(__u64 thread, __u64 module, __u64 generation,
					  bool has_musl)
{
#ifdef __TARGET_ARCH_arm64
	__u64 vector_at = has_musl ? thread - 8 : thread;
#else
	__u64 vector_at = thread + 8;
#endif
	__u64 vector, count, current, block;

	if (!module) /* the loader has yet to relocate the library */
		return NO_VARIABLE;
	if (!read_user(&vector, 8, vector_at) ||
	    !read_user(&count, 8, has_musl ? vector : vector - 16) ||
	    !read_user(&current, 8, vector))
		return UNREADABLE;
	if (module > count || (!has_musl && current < generation))
		return NO_VARIABLE;
	if (!read_user(&block, 8, vector + module * (has_musl ? 8 : 16)))
		return UNREADABLE;
	return block == -1ULL ? NO_VARIABLE : block;
}

static __always_inline __u64 plus(__u64 block, __u64 offset)
{
	return block <= UNREADABLE ? block : block + offset;
}

static __always_inline __u64 follow_descriptor(__u64 thread, __u64 argument, bool has_musl)
{
	enum {
		LARGEST_STATIC_BLOCK = 1 << 20
	};
	struct {
		__u64 module, offset, generation;
	} index;

	if (!argument)
		return NO_VARIABLE;
	/*
	 * The argument of a static TLS descriptor is an offset from the thread pointer. That of a
	 * dynamic one is a pointer.
	 */
	if ((__s64)argument < LARGEST_STATIC_BLOCK)
		return thread + argument;
	if (!read_user(&index, sizeof(index), argument))
		return UNREADABLE;
	return plus(module_block(thread, index.module, index.generation, has_musl), index.offset);
}

static __always_inline __u64 locate(const struct label_variable *variable, bool has_musl)
{
	__u64 thread = thread_pointer(), words[2] = { 0, 0 };

	if (variable->guard_address && read_user(words, 8, variable->guard_address) &&
	    words[0] != variable->guard)
		return NO_VARIABLE;
	if (variable->location == AT_ADDRESS)
		return variable->address;
	if (!thread) /* the C library has yet to set the thread pointer */
		return NO_VARIABLE;
	if (variable->location == AT_THREAD)
		return thread + variable->offset;
	/*
	 * The loader has written to this GOT page, so it is resident unless the library is
	 * unloaded.
	 */
	if (!read_user(words, 8, variable->address) || !words[0])
		return NO_VARIABLE;
	if (variable->location == AT_THREAD_SLOT)
		return thread + words[0] + variable->offset;
	if (variable->location != AT_MODULE && !read_user(&words[1], 8, variable->address + 8))
		return UNREADABLE;
	if (variable->location == AT_DESCRIPTOR)
		return plus(follow_descriptor(thread, words[1], has_musl), variable->offset);
	return plus(module_block(thread, words[0], 0, has_musl), words[1] + variable->offset);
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
#ifdef __TARGET_ARCH_arm64
	if (variable->location == AT_GO_REGISTER)
		return read_pointee(slot, KERNEL_FIELD(user_registers()->regs[28]), variable);
#endif
	__u64 address = locate(variable, config->has_musl), pointer;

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
	return send_labels(context, &sample_output, 0);
}

SEC("uprobe")
int on_hit(void *context)
{
	return send_labels(context, &hit_output, 1);
}
