/*
 * Runs before each sample. The kernel's stack copy stops after 64 KB, or at the first page that is
 * not in memory. Where that is short of the stack's top, this sends the rest. The copy also starts
 * at the stack pointer, so this sends the red zone below it if that may be needed. Then it makes a
 * tail call to the next program of the chain, if there is one: see lib/bpf/programs.h.
 */
#include "lib/bpf/helpers.bpf.h"

enum {
	SURELY_COPIED = 60 << 10, /* call chains and raw data take some of the 64 KB */
	LARGEST_STACK = 1 << 30,
	LARGEST_THREAD_STACK = 256 << 20,
};

const volatile struct stack_settings settings;

struct piece_buffer {
	__u64 header;
	struct stack_piece head;
	__u8 bytes[STACK_PIECE];
};

OUTPUT_MAP(stack_output);
OUTPUT_MAP(sample_output);

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct piece_buffer);
} buffers SEC(".maps");

NEXT_PROGRAM_MAP(next_program);
NEXT_PROGRAM_MAP(next_hit_program);

static __always_inline bool is_main_thread(void)
{
	__u64 ids = bpf_get_current_pid_tgid();

	return ids >> 32 == (__u32)ids;
}

static long note_end(void *task __attribute__((unused)), void *mapping, __u64 *end)
{
	*end = kernel_word((__u64)mapping + settings.offsets.vm_end_at);
	return 0;
}

/* A coroutine's stack may lie just below a thread's, with any amount of heap between. */
static __always_inline bool is_one_mapping(__u64 sp, __u64 top)
{
	__u64 end = 0;

	if (!settings.has_find_vma)
		return true;
	/* bpf_find_vma() fails if mmap_lock is busy, or the stack has yet to grow to `sp`. */
	return bpf_find_vma(bpf_get_current_task_btf(), sp, note_end, &end, 0) || end >= top;
}

/* Returns the top of the thread's own stack, or 0 if `sp` cannot be in that stack. */
static __always_inline __u64 stack_top(__u64 sp)
{
	__u64 task = bpf_get_current_task(), mm = kernel_word(task + settings.offsets.mm_at);
	__u64 start = kernel_word(mm + settings.offsets.start_stack_at);
	__u64 thread = kernel_word(task + settings.offsets.thread_pointer_at);

	if (!mm)
		return 0;
	if (is_main_thread() || thread - sp >= LARGEST_THREAD_STACK)
		return start - sp < LARGEST_STACK ? start + 8 : 0;
#ifndef __TARGET_ARCH_arm64
	__u64 self;

	/* glibc and musl put the TCB, which points to itself, just above the thread's stack. */
	if (!read_user(&self, sizeof(self), thread) || self != thread)
		return 0;
#endif
	return thread;
}

/* The first page that the kernel's copy may lack. */
static __always_inline __u64 first_missing(__u64 sp, __u64 top)
{
	__u64 page = sp & -PAGE;
	__u8 byte;

	for (int i = 0; i < SURELY_COPIED / PAGE && page < top; i++, page += PAGE)
		if (!read_user(&byte, 1, page))
			return i ? page - PAGE : page; /* arm64's copy may stop early */
	return page;
}

/* A page that is not in memory reads as zeros, which is what an untouched one holds. */
static __always_inline void read_pages(__u8 *to, __u64 size, __u64 address)
{
#pragma unroll
	for (__u64 at = 0; at < STACK_PIECE; at += PAGE)
		read_user(to + at, size > at ? PAGE : 0, address + at);
}

static __always_inline void send_rest(void *context, __u64 sp, __u64 top)
{
	struct piece_buffer *piece = bpf_map_lookup_elem(&buffers, &(__u32){ 0 });
	__u64 address = first_missing(sp, top);

	/* During exec, `sp` is still the old program's, and far from any page of the new stack. */
	bool is_stray = address <= sp && top - sp > DEEPEST_STACK_COPY;

	if (address >= top || is_stray || !is_one_mapping(sp, top))
		return;
	for (int number = 0; piece && number < DEEPEST_STACK_COPY / STACK_PIECE && address < top;
	     number++) {
		__u64 size = (top - address + PAGE - 1) & -PAGE;

		if (size > STACK_PIECE)
			size = STACK_PIECE;
		read_pages(piece->bytes, size, address);
		piece->head =
			(struct stack_piece){ sp, address, size, number, address + size >= top };
		if (!send_attachment(context, &stack_output, ATTACHMENT_STACK_PIECE, &piece->header,
				     sizeof(piece->head) + size))
			break;
		address += size;
	}
	/*
	 * The pieces are in another ring. This empty attachment is stamped after them and precedes
	 * the sample in the sample's own ring, so the sample sorts after the pieces.
	 */
	send_attachment(context, &sample_output, ATTACHMENT_NONE, &address, 0);
}

#ifndef __TARGET_ARCH_arm64

enum {
	BP_BEFORE_SP = 120, /* these three are distances below sp in pt_regs */
	ORIG_AX_BEFORE_SP = 32,
	IP_BEFORE_SP = 24,
	FARTHEST_FRAME = 64 << 10,
	LONGEST_FUNCTION = 64 << 10,
};

/* Whether `fp` points to a saved frame pointer and a return address, going by the call's opcode. */
static __always_inline bool is_frame_record(__u64 fp)
{
	__u64 return_address;
	__u8 code[6];

	return fp % 16 == 0 && read_user(&return_address, sizeof(return_address), fp + 8) &&
	       read_user(code, sizeof(code), return_address - sizeof(code)) &&
	       (code[1] == 0xe8 || code[0] == 0xff || code[3] == 0xff || code[4] == 0xff);
}

/*
 * Hand-written assembly may save its caller's stack or frame pointer in the red zone. Sending the
 * red zone with every sample would double the number of records. So it is sent only if it seems to
 * hold an old stack pointer below a realigned stack, or a frame pointer that is no longer in rbp.
 */
static __always_inline void send_red_zone(void *context, __u64 registers, __u64 sp)
{
	struct {
		__u64 header;
		struct memory_piece piece;
		__u64 words[RED_ZONE_WORDS];
	} message = { .piece = { sp - sizeof(message.words), sizeof(message.words) } };
	bool is_in_system_call =
		(__s64)kernel_word(registers + settings.offsets.sp_at - ORIG_AX_BEFORE_SP) >= 0;
	bool is_realigned = sp % 32 == 0;
	bool lacks_fp = kernel_word(registers + settings.offsets.sp_at - BP_BEFORE_SP) - sp >=
			FARTHEST_FRAME;

	if (is_in_system_call || (!is_realigned && !lacks_fp) ||
	    !read_user(message.words, sizeof(message.words), message.piece.address))
		return;

	/*
	 * A function that makes calls cannot use the red zone. It is recognised by the return
	 * address that its last call left just below the stack pointer.
	 */
	__u64 ip = kernel_word(registers + settings.offsets.sp_at - IP_BEFORE_SP);

	if (message.words[RED_ZONE_WORDS - 1] - ip + LONGEST_FUNCTION < 2 * LONGEST_FUNCTION)
		return;
	for (int i = 0; i < RED_ZONE_WORDS; i++) {
		if (message.words[i] - sp < FARTHEST_FRAME &&
		    (is_realigned || is_frame_record(message.words[i]))) {
			send_attachment(context, &sample_output, ATTACHMENT_RED_ZONE,
					&message.header, sizeof(message) - sizeof(message.header));
			return;
		}
	}
}

#endif

SEC("perf_event")
int before_sample(void *context)
{
	if (settings.extends_stacks) {
		__u64 registers = bpf_task_pt_regs(bpf_get_current_task_btf());
		__u64 sp = kernel_word(registers + settings.offsets.sp_at), top = stack_top(sp);

		if (top)
			send_rest(context, sp, top);
#ifndef __TARGET_ARCH_arm64 /* which has no red zone */
		send_red_zone(context, registers, sp);
#endif
	}
	bpf_tail_call(context, &next_program, 0);
	return 1; /* let the sample be written */
}

/* Starts the chain of late programs at a uprobe's hit. */
SEC("uprobe")
int before_hit(void *context)
{
	bpf_tail_call(context, &next_hit_program, 0);
	return 1;
}

/*
 * prof runs this with BPF_PROG_RUN to name one kernel address. That is far cheaper than having the
 * kernel format all of /proc/kallsyms.
 */
SEC("syscall")
int name_address(struct kernel_symbol_query *query)
{
	static struct kernel_symbol_query answer;
	answer.address = query->address;
	bpf_snprintf(answer.text, sizeof(answer.text), "%pS", &answer.address,
		     sizeof(answer.address));
	*query = answer; /* older kernels let no helper write to a program's context */
	return 0;
}
