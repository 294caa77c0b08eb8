#include "lib/arch/decode.h"
#include "lib/object/name_pattern.h"
#include "lib/probe/site.h"
#include "tests/unit/check.h"

static bool matches(const char *text, const char *readable, bool is_glob)
{
	SCOPED(name_pattern_release) struct name_pattern pattern;

	name_pattern_init(&pattern, text);
	pattern.is_glob = is_glob;
	return name_pattern_matches(&pattern, readable);
}

TEST(a_name_may_leave_out_parameters_and_generic_arguments)
{
	static const char *const pairs[][2] = {
		{ "ns::f", "ns::f(int, char)" },
		{ "ns::f(int,char)", "ns::f(int, char) const" },
		{ "ns::box::get", "ns::box<std::pair<int, void (*)(int)> >::get<3>() &&" },
		{ "ns::box<int>::get", "ns::box<int>::get()" },
		{ "ns::name", "ns::name[abi:cxx11](int)" },
		{ "ns::hidden", "ns::(anonymous namespace)::hidden(int)" },
		{ "ns::key::operator<", "ns::key::operator<(ns::key const&) const" },
		{ "ns::task::operator()", "ns::task::operator()(int)" },
		{ "operator new[]", "operator new[](unsigned long)" },
		{ "app::twice", "app::twice::<fn() -> u16>" },
		{ "app::twice<u16>", "app::twice::<u16>" },
		{ "app::Cart::total", "<app::Cart<u8> as app::Total>::total" },
		{ "<app::Cart as app::Total>::total", "<app::Cart as app::Total>::total" },
		{ "net/http.(*conn).serve", "net/http.(*conn).serve" },
		{ "main.(*list).push", "main.(*list[go.shape.int]).push" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (!matches(pairs[i][0], pairs[i][1], false))
			check_failed("%s is not %s", pairs[i][1], pairs[i][0]);
	assert_false(matches("f", "ns::f(int)", false));
	assert_false(matches("ns::f(int)", "ns::f(long)", false));
	assert_false(matches("operator new", "operator new[](unsigned long)", false));
	assert_false(matches("main.(*a).f", "main.(*b).f", false));
	assert_true(matches("ns::*", "ns::f(int)", true));
	assert_false(matches("*parse*", "run(parser*)", true));
}

TEST(clones_and_pieces_are_told_from_whole_functions)
{
	enum symbol_variant variant;

	assert_int_equal(symbol_stem("f.constprop.0.isra.0", &variant), 1);
	assert_int_equal(variant, VARIANT_CLONE);
	assert_int_equal(symbol_stem("f.isra.0.cold", &variant), 1);
	assert_int_equal(variant, VARIANT_FRAGMENT);
	assert_int_equal(symbol_stem("_ZN7a..coldE.llvm.1@V", &variant), strlen("_ZN7a..coldE"));
	assert_int_equal(variant, VARIANT_WHOLE);
}

TEST(names_with_the_signs_of_the_grammar_need_no_quotes)
{
	SCOPED(event_specs_release) event_specs specs = { 0 };

	assert_ok(event_specs_parse(&specs, "func:net/http.(*conn).serve(c=arg1)/name=x/,"
					    "func:pair<a, b>::up(int, char)/no-tail-calls/,"
					    "func:ns::up,func:main.f[a,b]@/bin/x"));
	assert_int_equal(specs.count, 4);
	assert_string_equal(specs.items[0].name, "func:net/http.(*conn).serve");
	assert_string_equal(specs.items[0].alias, "x");
	assert_int_equal(specs.items[0].arguments.count, 1);
	assert_string_equal(specs.items[1].name, "func:pair<a, b>::up(int, char)");
	assert_true(specs.items[1].stops_at_tail_calls);
	assert_string_equal(specs.items[2].name, "func:ns::up");
	assert_string_equal(specs.items[3].name, "func:main.f[a,b]");
	assert_fails(event_specs_parse(&specs, "func:f(arg1)"), "has no name");
}

static struct insn_history history;

#define X86(text) insn_decode(EM_X86_64, (struct bytes){ text, sizeof(text) - 1 }, 0x1000, &history)

TEST(x86_instructions_that_the_kernel_mishandles_are_never_probed)
{
	struct insn broadcast = X86("\x62\xe2\x7d\x28\x7a\xc6");

	assert_int_equal(broadcast.size, 6);
	assert_int_equal(broadcast.probing, PROBING_UNSAFE);
	assert_int_equal(X86("\xc5\xf8\x77\xc3").size, 3);
	assert_int_equal(X86("\xf0\xff\x07").probing, PROBING_UNSAFE); /* lock incl */
	assert_int_equal(X86("\x49\x90").probing, PROBING_UNSAFE);     /* xchg %rax,%r8 */
	assert_int_equal(X86("\x0f\x05").probing, PROBING_UNSAFE);     /* syscall */
	assert_int_equal(X86("\xe3\x02").probing, PROBING_UNSAFE);     /* jrcxz */
	assert_int_equal(X86("\x3e\xff\xe0").flow, FLOW_SWITCH);       /* notrack jmp */
	assert_int_equal(X86("\xf3\xc3").probing, PROBING_STEPPED);    /* rep ret */
	assert_int_equal(X86("\x41\x57").probing, PROBING_EMULATED);   /* push %r15 */
	assert_int_equal(X86("\xe9\x00").flow, FLOW_UNKNOWN);
	assert_int_equal(X86("\x64\xc5\xf9\x74\x00").probing, PROBING_UNSAFE); /* vpcmpeqb %fs: */
	assert_int_equal(X86("\x8f\xe8\x78\xc2\xc1\x07").probing,
			 PROBING_UNSAFE);				    /* XOP's vprotd */
	assert_int_equal(X86("\xf3\xa4").probing, PROBING_UNSAFE);	    /* rep movsb */
	assert_int_equal(X86("\x8e\xd0").probing, PROBING_UNSAFE);	    /* mov %eax,%ss */
	assert_int_equal(X86("\xf3\x0f\x10\x07").probing, PROBING_STEPPED); /* movss */
}

TEST(x86_jumps_are_taken_as_their_flags_say)
{
	struct insn above = X86("\x77\x10"), at_most = X86("\x0f\x8e\x00\x01\x00\x00");

	assert_int_equal(above.target, 0x1012);
	assert_true(jump_is_taken(&above.test, 0, 0));
	assert_false(jump_is_taken(&above.test, 0x1, 0));
	assert_true(jump_is_taken(&at_most.test, 0x80, 0));
	assert_false(jump_is_taken(&at_most.test, 0x880, 0));
}

static struct insn arm64(uint32_t word)
{
	return insn_decode(EM_AARCH64, (struct bytes){ &word, sizeof(word) }, 0x1000, NULL);
}

TEST(arm64_branches_are_decoded)
{
	struct insn less = arm64(0x5400004b), bit = arm64(0xb7080042), zero = arm64(0x34ffffe3);

	assert_int_equal(less.target, 0x1008);
	assert_true(jump_is_taken(&less.test, 1U << 31, 0));
	assert_false(jump_is_taken(&less.test, 1U << 31 | 1U << 28, 0));
	assert_string_equal(bit.tested, "%x2");
	assert_true(jump_is_taken(&bit.test, UINT64_C(1) << 33, 0));
	assert_int_equal(zero.target, 0xffc);
	assert_true(jump_is_taken(&zero.test, UINT64_C(1) << 32, 0));
	assert_int_equal(arm64(0x94000004).flow, FLOW_CALL);
	assert_int_equal(arm64(0xd65f03c0).flow, FLOW_RETURN);
	assert_int_equal(arm64(0xd65f0bff).probing, PROBING_UNSAFE); /* retaa */
	assert_int_equal(arm64(0xc85f7c00).probing, PROBING_UNSAFE); /* ldxr */
}

static void assert_effect(struct insn insn, enum frame_effect effect, int32_t amount)
{
	assert_int_equal(insn.effect, effect);
	assert_int_equal(insn.amount, amount);
}

TEST(changes_to_the_stack_and_frame_pointers_are_decoded)
{
	assert_effect(X86("\x55"), EFFECT_PUSH_FP, -8);
	assert_effect(X86("\x48\x83\xec\x80"), EFFECT_ADD_SP, 128);	/* sub $-128,%rsp */
	assert_effect(X86("\x48\x8d\x65\xd8"), EFFECT_SP_FROM_FP, -40); /* lea -40(%rbp),%rsp */
	assert_effect(X86("\x48\x83\xe4\xf0"), EFFECT_LOSE_SP, 0);	/* and $-16,%rsp */
	assert_effect(X86("\xc5\xfb\x93\xe8"), EFFECT_LOSE_FP, 0);	/* kmovd %k0,%ebp */
	assert_effect(arm64(0xa9be7bfd), EFFECT_ADD_SP, -32);		/* stp x29,x30,[sp,#-32]! */
	assert_effect(arm64(0xa8c27bfd), EFFECT_ADD_SP, 32);		/* ldp x29,x30,[sp],#32 */
	assert_effect(arm64(0xd14007ff), EFFECT_ADD_SP, -4096);		/* sub sp,sp,#1,lsl #12 */
	assert_effect(arm64(0x910003fd), EFFECT_FP_FROM_SP, 0);		/* mov x29,sp */
	assert_effect(arm64(0xcb2063ff), EFFECT_LOSE_SP, 0);		/* sub sp,sp,x0 */
	assert_effect(arm64(0xeb2063ff), EFFECT_NONE, 0);		/* cmp sp,x0 */
}

TEST(arm64_instructions_that_capstone_lacks_are_still_decoded)
{
	assert_int_equal(arm64(0xb8e00020).flow, FLOW_NEXT);	     /* ldaddal */
	assert_int_equal(arm64(0xd65f0bff).flow, FLOW_RETURN);	     /* retaa */
	assert_int_equal(arm64(0xd73f0822).flow, FLOW_CALL);	     /* blraa */
	assert_int_equal(arm64(0x54000050).target, 0x1008);	     /* bc.eq */
	assert_int_equal(arm64(0xd503245f).op.kind, OP_LANDING_PAD); /* bti c */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_may_leave_out_parameters_and_generic_arguments),
		cmocka_unit_test(clones_and_pieces_are_told_from_whole_functions),
		cmocka_unit_test(names_with_the_signs_of_the_grammar_need_no_quotes),
		cmocka_unit_test(x86_instructions_that_the_kernel_mishandles_are_never_probed),
		cmocka_unit_test(x86_jumps_are_taken_as_their_flags_say),
		cmocka_unit_test(arm64_branches_are_decoded),
		cmocka_unit_test(changes_to_the_stack_and_frame_pointers_are_decoded),
		cmocka_unit_test(arm64_instructions_that_capstone_lacks_are_still_decoded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
