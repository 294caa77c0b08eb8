/*
 * The unwinder on made-up registers and stacks. The code that the stacks point into is the assembly
 * below, which is never run; the unwinder reads it and its CFI from this program's own file.
 */
#include "lib/arch/host.h"
#include "lib/object/store.h"
#include "lib/unwind/extension.h"
#include "lib/unwind/unwind.h"
#include "tests/unit/check.h"

#include <link.h>

/*
 * Each frame has 32 bytes, of which the last two words are the saved frame pointer and the return
 * address. The frame pointer points to the first of the two.
 */
#ifdef __aarch64__
#define REG_FP 29
#define ASM_CALL "blr x1\n"
#define ASM_ENTER "sub sp, sp, #32\n stp x29, x30, [sp, #16]\n add x29, sp, #16\n"
#define ASM_LEAVE "ldp x29, x30, [sp, #16]\n add sp, sp, #32\n ret\n"
#define CFI_SAVED ".cfi_offset 29, -16\n .cfi_offset 30, -8\n"
#define CFI_FROM_SP ".cfi_def_cfa 31, 32\n" CFI_SAVED
#define CFI_FROM_FP ".cfi_def_cfa 29, 16\n" CFI_SAVED
#define CFI_OUTERMOST ".cfi_undefined 30\n"
#else
#define REG_FP 6
#define ASM_CALL "call *%rsi\n"
#define ASM_ENTER "push %rbp\n mov %rsp, %rbp\n sub $16, %rsp\n"
#define ASM_LEAVE "add $16, %rsp\n pop %rbp\n ret\n"
#define CFI_FROM_SP ".cfi_def_cfa 7, 32\n .cfi_offset 6, -16\n"
#define CFI_FROM_FP ".cfi_def_cfa 6, 16\n .cfi_offset 6, -16\n"
#define CFI_OUTERMOST ".cfi_undefined 16\n"
#endif

/* Defines a function that makes one call, and the label in_NAME at that call's return address. */
#define FUNCTION(name, start, cfi, end)                                                      \
	__asm__(".pushsection .text\n .balign 16\n .type " #name ", %function\n" #name       \
		":\n" start ASM_ENTER cfi ASM_CALL ".globl in_" #name "\n .hidden in_" #name \
		"\n in_" #name ": nop\n" ASM_LEAVE end ".size " #name ", . - " #name         \
		"\n .popsection");                                                           \
	extern const char in_##name[]

FUNCTION(root, ".cfi_startproc\n", CFI_OUTERMOST, ".cfi_endproc\n");
FUNCTION(cfa_from_sp, ".cfi_startproc\n", CFI_FROM_SP, ".cfi_endproc\n");
FUNCTION(cfa_from_fp, ".cfi_startproc\n", CFI_FROM_FP, ".cfi_endproc\n");
FUNCTION(no_cfi, "", "", "");

#define STACK_ADDR UINT64_C(0x7ffc00000000)
#define ANONYMOUS_ADDR UINT64_C(0x7e0000000000)
#define UNMAPPED_ADDR UINT64_C(0x7d0000000000)
#define AT(label) ((uint64_t)(uintptr_t)(label))

enum {
	FRAME_SIZE = 32,
	MAX_FRAMES = 8
};

struct fixture {
	struct object_store store;
	struct object anonymous;
	struct address_space *space;
	struct unwinder *unwinder;

	const uint64_t *pcs;
	uint64_t regs[3];
	struct {
		uint64_t locals[2], saved_fp, return_addr;
	} frames[MAX_FRAMES];
	struct user_state user;
};

static int take_first_bias(struct dl_phdr_info *info, size_t size UNUSED, void *bias)
{
	*(uint64_t *)bias = info->dlpi_addr;
	return 1;
}

static int set_up(void **state, enum unwinder_kind kind)
{
	struct fixture *f = *state = xcalloc(1, sizeof(*f));
	SCOPED(drop_memory) char *path = realpath("/proc/self/exe", NULL);
	SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(path);
	struct object_identity identity = { .path = path, .build_id = build_id_of(file->build_id) };
	struct object *program = object_store_find(&f->store, &identity);
	uint64_t bias = 0;

	assert_true(object_is_readable(program));
	dl_iterate_phdr(take_first_bias, &bias);
	f->space = space_new();
	vec_for(segment, &file->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			space_map(&f->space,
				  (struct mapping){ bias + segment->p_vaddr,
						    bias + segment->p_vaddr + segment->p_filesz,
						    bias, program });
	f->anonymous.identity = (struct object_identity){ .kind = OBJECT_ANONYMOUS, .path = "" };
	space_map(&f->space,
		  (struct mapping){ ANONYMOUS_ADDR, ANONYMOUS_ADDR + 4096, 0, &f->anonymous });
	f->unwinder = unwinder_new(kind);
	return 0;
}

static int set_up_rules(void **state)
{
	return set_up(state, UNWINDER_RULES);
}

static int set_up_libunwind(void **state)
{
	return set_up(state, UNWINDER_LIBUNWIND);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	unwinder_free(f->unwinder);
	space_free(f->space);
	object_store_release(&f->store);
	free(f);
	return 0;
}

static uint64_t frame_pointer(size_t frame)
{
	return STACK_ADDR + frame * FRAME_SIZE + 16;
}

/* Lays out a stack with a frame for each address, leaf first. A zero ends the list. */
static struct fixture *make_stack(void **state, const uint64_t *pcs)
{
	struct fixture *f = *state;
	size_t depth = 0;

	for (; pcs[depth]; depth++) {
		f->frames[depth].saved_fp = frame_pointer(depth + 1);
		f->frames[depth].return_addr = pcs[depth + 1];
	}
	f->pcs = pcs;
	memcpy(f->regs, (uint64_t[]){ frame_pointer(0), STACK_ADDR, pcs[0] }, sizeof(f->regs));
	f->user = (struct user_state){
		.machine = HOST_MACHINE,
		.regs_mask = UINT64_C(1) << REG_FP | UINT64_C(1) << HOST_REG_SP |
			     UINT64_C(1) << HOST_REG_PC,
		.regs = { f->regs, sizeof(f->regs) },
		.stack = { f->frames, depth * FRAME_SIZE },
	};
	return f;
}

#define STACK(...) make_stack(state, (const uint64_t[]){ __VA_ARGS__, 0 })

/* The unwinder gives the first `depth` frames of the stack, and then stops for that reason. */
static struct unwound assert_unwinds(struct fixture *f, size_t depth, enum stack_end end)
{
	struct unwound unwound = unwind(f->unwinder, f->space, &f->user);

	assert_string_equal(stack_end_name(unwound.end), stack_end_name(end));
	assert_int_equal(unwound.end, end);
	assert_int_equal(unwound.depth, depth);
	for (size_t i = 0; i < depth; i++)
		assert_int_equal(unwound.frames[i].runtime_addr, f->pcs[i] - (i > 0));
	return unwound;
}

TEST(a_whole_stack_is_unwound_to_its_root)
{
	struct fixture *f =
		STACK(AT(in_cfa_from_sp), AT(in_cfa_from_fp), AT(in_cfa_from_sp), AT(in_root));
	struct unwound unwound = assert_unwinds(f, 4, STACK_COMPLETE);

	assert_int_equal(unwound.stack_addr, STACK_ADDR);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(unwound.frames[i].cfa, STACK_ADDR + (i + 1) * FRAME_SIZE);
	assert_true(unwinder_is_outermost(f->unwinder, f->space, AT(in_root) - 1));
	assert_false(unwinder_is_outermost(f->unwinder, f->space, AT(in_cfa_from_sp) - 1));
}

TEST(a_second_walk_takes_every_rule_from_the_cache)
{
	struct fixture *f = STACK(AT(in_cfa_from_sp), AT(in_cfa_from_fp), AT(in_root));

	assert_unwinds(f, 3, STACK_COMPLETE);
	assert_unwinds(f, 3, STACK_COMPLETE);
	assert_int_equal(unwinder_stats(f->unwinder)->rule_misses, 3);
	assert_int_equal(unwinder_stats(f->unwinder)->rule_hits, 3);
}

TEST(a_cut_copy_gives_the_frames_that_it_holds_and_says_why_it_ends)
{
	struct fixture *f =
		STACK(AT(in_cfa_from_sp), AT(in_cfa_from_sp), AT(in_cfa_from_sp), AT(in_root));

	for (size_t size = 0; size < 3 * (size_t)FRAME_SIZE; size++) {
		f->user.stack.size = size;
		f->user.stack_full = size % 2;
		assert_unwinds(f, 1 + size / FRAME_SIZE, size % 2 ? STACK_CUT : STACK_CUT_AT_GAP);
	}
}

TEST(code_without_cfi_is_unwound_by_its_instructions)
{
	struct fixture *f = STACK(AT(in_no_cfi), AT(in_no_cfi), AT(in_cfa_from_fp), AT(in_root));

	f->regs[0] = 0; /* so that the frame pointer cannot help */
	assert_unwinds(f, 4, STACK_COMPLETE);
}

TEST(code_without_a_file_is_unwound_by_frame_pointers)
{
	struct fixture *f =
		STACK(ANONYMOUS_ADDR + 16, ANONYMOUS_ADDR + 32, AT(in_cfa_from_fp), AT(in_root));

	assert_unwinds(f, 4, STACK_COMPLETE);

	/* This could be the return address of a function that keeps no frame pointer. */
	f->frames[1].locals[1] = AT(in_cfa_from_sp);
	assert_unwinds(f, 4, STACK_SKIPS_FRAMES);

	f->regs[0] = 0;
	assert_unwinds(f, 1, STACK_NO_UNWIND_INFO);
}

TEST(an_unmapped_address_ends_the_stack)
{
	assert_unwinds(STACK(AT(in_cfa_from_sp), AT(in_cfa_from_sp), UNMAPPED_ADDR, AT(in_root)), 2,
		       STACK_UNMAPPED);
	assert_null(assert_unwinds(STACK(UNMAPPED_ADDR), 1, STACK_UNMAPPED).frames[0].mapping);
}

TEST(a_loop_of_frame_pointers_is_not_followed)
{
	struct fixture *f =
		STACK(AT(in_cfa_from_fp), AT(in_cfa_from_fp), AT(in_cfa_from_fp), AT(in_root));

	/* Where the CFI leads in a circle, the instructions still give the frame's size. */
	f->frames[1].saved_fp = frame_pointer(0);
	assert_unwinds(f, 4, STACK_COMPLETE);

	f = STACK(ANONYMOUS_ADDR + 16, ANONYMOUS_ADDR + 32, ANONYMOUS_ADDR + 48, AT(in_root));
	f->frames[1].saved_fp = frame_pointer(0);
	assert_unwinds(f, 3, STACK_NO_UNWIND_INFO);
}

TEST(a_sample_without_usable_registers_has_no_stack)
{
	struct fixture *f = STACK(AT(in_cfa_from_sp), AT(in_root));

	f->user.regs.size--;
	assert_unwinds(f, 0, STACK_UNSUPPORTED);
	f->user.regs.size++;
	f->user.machine = 0;
	assert_unwinds(f, 0, STACK_UNSUPPORTED);
}

static bool claim_no_cfi(struct object *object, uint64_t elf_addr, union rule *out)
{
	struct object_function function;

	*out = (union rule){ .kind = RULE_EXTENSION, .offset = 2 * FRAME_SIZE };
	return object_find_function(object, elf_addr, &function) &&
	       bytes_equal(function.name, bytes_of("no_cfi"));
}

static bool step_by_offset(void *state UNUSED, struct walk *walk, union rule rule)
{
	return walk_return(walk, walk->regs.value[walk->arch->sp] + rule.offset, -8, -16);
}

static enum step_result stop_in_anonymous(void *state UNUSED, struct walk *walk)
{
	walk_stop(walk, STACK_OFF_STACK);
	return STEP_STOPPED;
}

TEST(extensions_step_out_of_the_frames_that_they_claim)
{
	static const struct unwind_extension idle, active = { .find_rule = claim_no_cfi,
							      .step = step_by_offset,
							      .step_anonymous = stop_in_anonymous };
	struct fixture *f = STACK(AT(in_no_cfi), UNMAPPED_ADDR, AT(in_cfa_from_sp),
				  ANONYMOUS_ADDR + 16, AT(in_root));

	unwinder_add_extension(f->unwinder, &idle, NULL);
	unwinder_add_extension(f->unwinder, &active, NULL);
	/* The extension's frame is twice as large, and so covers the unmapped address. */
	f->pcs = (const uint64_t[]){ AT(in_no_cfi), AT(in_cfa_from_sp), ANONYMOUS_ADDR + 16 };
	assert_unwinds(f, 3, STACK_OFF_STACK);
}

#define WITH(kind, test) cmocka_unit_test_setup_teardown(test, set_up_##kind, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH(rules, a_whole_stack_is_unwound_to_its_root),
		WITH(libunwind, a_whole_stack_is_unwound_to_its_root),
		WITH(rules, a_second_walk_takes_every_rule_from_the_cache),
		WITH(rules, a_cut_copy_gives_the_frames_that_it_holds_and_says_why_it_ends),
		WITH(rules, code_without_cfi_is_unwound_by_its_instructions),
		WITH(rules, code_without_a_file_is_unwound_by_frame_pointers),
		WITH(rules, an_unmapped_address_ends_the_stack),
		WITH(rules, a_loop_of_frame_pointers_is_not_followed),
		WITH(rules, a_sample_without_usable_registers_has_no_stack),
		WITH(rules, extensions_step_out_of_the_frames_that_they_claim),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
