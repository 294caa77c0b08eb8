#include "lib/runtime/jvm/interpreted.h"

#include "lib/arch/x86/registers.h"
#include "lib/base/text.h"
#include "lib/runtime/jvm/methods.h"
#include "lib/runtime/jvm/sites.h"

/* Offsets from rbp. They have been the same since Java 9. */
enum {
	SENDER_SP_AT = -8,
	METHOD_AT = -24,
	POOL_CACHE_AT = -48,
	BCP_AT = -64,
	FIXED_FRAME_SIZE = 72,
};

enum {
	MAX_CODELETS = 2048,
	LONGEST_ENTRY_CHECK = 1024, /* the bytes of a method entry before it pushes the frame */
	LARGEST_FRAME = 1 << 20,
};

/* push %rax, which holds the return address; push %rbp; mov %rsp,%rbp; push %r13 */
#define FRAME_SETUP "\x50\x55\x48\x8b\xec\x41\x55"

static void read_codelets(struct jvm *jvm)
{
	struct vm *vm = jvm->vm;
	const struct jvm_fields *f = &jvm->f;
	uint64_t queue = vm_word(vm, f->interpreter), start = vm_word(vm, queue + f->queue_buffer);
	uint64_t end = vm_uint(vm, queue + f->queue_end, 4);
	struct bytes all = vm_copy(vm, start, end);

	for (uint64_t at = 0, size;
	     jvm->codelets.count < MAX_CODELETS &&
	     (size = copy_uint(all, at + f->codelet_size, 4)) && at < all.size;
	     at += size) {
		const char *name = jvm_constant_text(vm, copy_uint(all, at + f->codelet_name, 8));
		const uint8_t *code = (const uint8_t *)all.data + at;
		const uint8_t *setup =
			memmem(code, MIN(MIN(size, all.size - at), LONGEST_ENTRY_CHECK),
			       FRAME_SETUP, strlen(FRAME_SETUP));

		vec_push(&jvm->codelets,
			 (struct codelet){ start + at,
					   name && text_starts_with(name, "method entry"),
					   setup ? start + at + (setup - code) : 0 });
	}
}

bool jvm_return_to(struct jvm *jvm, struct walk *walk, uint64_t pc, uint64_t sp)
{
	const struct site *caller = jvm_is_in_code_cache(jvm, pc) ? jvm_site(jvm, pc, false) : NULL;

	if (!caller || !caller->follows_call || sp < walk->regs.value[X86_RSP])
		return false;
	walk->regs.known &= UINT64_C(1) << X86_RBP;
	walk_enter_caller(walk, pc, sp);
	return true;
}

bool jvm_has_code_address(const struct jvm *jvm, const struct walk *walk, uint64_t start,
			  uint64_t end)
{
	uint64_t word;

	for (uint64_t addr = start; addr < end; addr += sizeof(word))
		if (!walk_peek(walk, addr, &word) || jvm_is_in_code_cache(jvm, word))
			return true;
	return false;
}

static void add_method(struct jvm *jvm, const struct walk *walk, struct jvm_method *method,
		       uint64_t bcp)
{
	if (!method)
		vm_add_frame(jvm->vm, walk->depth, (struct vm_frame){ 0 });
	else if (!method->holder->is_hidden)
		vm_add_frame(jvm->vm, walk->depth,
			     (struct vm_frame){ .function = &method->function,
						.line = jvm_method_line(
							jvm, method,
							(int64_t)(bcp - method->bytecode.start)) });
}

static bool is_in_bytecode(const struct jvm_method *method, uint64_t bcp)
{
	return bcp >= method->bytecode.start && bcp < method->bytecode.end;
}

static bool leave_frame(struct walk *walk, uint64_t fp, uint64_t sender_sp)
{
	if (sender_sp - fp > LARGEST_FRAME || !walk_return(walk, fp + 16, -8, -16))
		return false;
	walk->regs.value[X86_RSP] = sender_sp;
	return true;
}

/* While a method is entered, rbx points to it and r13 is the caller's stack pointer. */
static bool step_out_of_entry(struct jvm *jvm, struct walk *walk, uint64_t setup)
{
	const uint64_t *regs = walk->regs.value;
	uint64_t sp = regs[X86_RSP], fp = regs[X86_RBP], sender_sp = regs[X86_R13], top = 0;
	struct jvm_method *method = jvm_method(jvm, regs[X86_RBX]);
	bool has_pushed_fp = setup && walk->pc == setup + 2;

	/* The entry of an intrinsic, such as Math.sin, has no frame and may reuse rbx. */
	if (setup)
		add_method(jvm, walk, method, 0);
	if (setup && walk->pc > setup + 2)
		return (sp == fp || walk_read(walk, fp + SENDER_SP_AT, &sender_sp)) &&
		       leave_frame(walk, fp, sender_sp);
	walk_peek(walk, sp + (has_pushed_fp ? 8 : 0), &top);
	return sender_sp - sp <= LARGEST_FRAME &&
	       (jvm_return_to(jvm, walk, top, sender_sp) ||
		jvm_return_to(jvm, walk, regs[X86_RAX], sender_sp));
}

/*
 * A return ends with: leave; pop REGISTER; mov SENDER_SP,%rsp; and a jump, or a push and a ret. The
 * registers are r13 and rbx, or rdi and r11 for a native method.
 */
static bool step_out_of_return(struct jvm *jvm, struct walk *walk)
{
	const uint64_t *regs = walk->regs.value;
	uint8_t code[16];
	uint64_t top = 0;
	const uint8_t *leave;

	if (!vm_read(jvm->vm, walk->pc - 12, code, sizeof(code)))
		return false;
	walk_peek(walk, regs[X86_RSP], &top);
	if ((leave = memmem(code, 14, "\xc9\x41\x5d", 3)))
		return jvm_return_to(jvm, walk, leave == code + 11 ? top : regs[X86_R13],
				     regs[X86_RBX]) ||
		       jvm_return_to(jvm, walk, top, regs[X86_RBX]);
	if ((leave = memmem(code, 13, "\xc9\x5f", 2)))
		return jvm_return_to(jvm, walk, leave == code + 11 ? top : regs[X86_RDI],
				     regs[X86_R11]);
	return false;
}

static bool step_out_of_frame(struct jvm *jvm, struct walk *walk)
{
	uint64_t sp = walk->regs.value[X86_RSP], fp = walk->regs.value[X86_RBP];
	uint64_t method_addr, pool_cache, bcp, sender_sp;

	if (!walk_knows(walk, X86_RBP) || fp - FIXED_FRAME_SIZE - sp > LARGEST_FRAME ||
	    !walk_read(walk, fp + METHOD_AT, &method_addr) ||
	    !walk_read(walk, fp + POOL_CACHE_AT, &pool_cache) ||
	    !walk_read(walk, fp + BCP_AT, &bcp) || !walk_read(walk, fp + SENDER_SP_AT, &sender_sp))
		return false;

	struct jvm_method *method =
		walk->pc == jvm->skeleton_pc ? NULL : jvm_method(jvm, method_addr);

	/* The frame's copy of the bytecode pointer is updated only at calls. */
	if (method && walk->interrupted && is_in_bytecode(method, walk->regs.value[X86_R13]))
		bcp = walk->regs.value[X86_R13];
	else if (walk->interrupted &&
		 jvm_has_code_address(jvm, walk, sp + 16, fp - FIXED_FRAME_SIZE))
		return false; /* rbp belongs to an outer frame */
	if (method &&
	    (method->holder->pool_cache != pool_cache ||
	     (method->bytecode.start < method->bytecode.end && !is_in_bytecode(method, bcp))))
		method = NULL;
	add_method(jvm, walk, method, bcp);
	return leave_frame(walk, fp, sender_sp);
}

bool jvm_step_interpreted(struct jvm *jvm, struct walk *walk)
{
	if (!walk->interrupted)
		return step_out_of_frame(jvm, walk);
	if (!jvm->codelets.count)
		read_codelets(jvm);

	const struct codelet *codelet = vec_floor(&jvm->codelets, walk->pc);
	uint64_t frame_size = walk->regs.value[X86_RBP] - walk->regs.value[X86_RSP];

	if (!codelet)
		return false;
	if (step_out_of_return(jvm, walk))
		return true;
	if (codelet->is_method_entry &&
	    (!codelet->frame_setup || walk->pc <= codelet->frame_setup + 2 ||
	     frame_size < FIXED_FRAME_SIZE))
		return step_out_of_entry(jvm, walk, codelet->frame_setup);
	return step_out_of_frame(jvm, walk);
}
