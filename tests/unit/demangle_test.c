#include "lib/profile/jit_table.h"
#include "lib/symbol/demangle.h"
#include "tests/unit/check.h"

static void check(void (*run)(struct buffer *, const char *), const char *symbol,
		  const char *expected)
{
	SCOPED(buffer_release) struct buffer out = { 0 };

	run(&out, symbol);
	assert_string_equal(buffer_text(&out), expected);
}

TEST(each_language_has_its_names_demangled)
{
	static const char *const cases[][2] = {
		{ "camlWork__outer_152", "Work.outer" },
		{ "camlStdlib__List.rev_append_312", "Stdlib.List.rev_append" },
		{ "camlWork$outer_152", "Work.outer" },
		{ "camlWork__$2b$21_90", "Work.+!" },
		{ "camlWork__entry", "Work.entry" },
		{ "_D4work5outerFiZv", "work.outer(int)" },
		{ "_D4work5outerFiZv.part.0", "work.outer(int).part.0" },
		{ "_D4work5outerFiZv@plt", "work.outer(int)@plt" },
		{ "_Dmain", "D main" },
		{ "__solver_MOD_step", "solver::step" },
		{ "Ljava/util/Map;put([[ILjava/lang/Object;)V",
		  "java.util.Map.put(int[][], java.lang.Object)" },
		{ "_GLOBAL__I__Z3foov", "global constructors keyed to foo()" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(demangle, cases[i][0], cases[i][1]);
	check(demangle_ada, "work__outer__2", "work.outer");
	check(demangle_ada, "work__outer__inner.3", "work.outer.inner");
	check(demangle_ada, "work__Oadd.isra.0", "work.\"+\".isra.0");
	check(demangle_ada, "__gnat_malloc", "__gnat_malloc");
}

TEST(names_that_only_resemble_a_mangling_are_left_alone)
{
	static const char *const names[] = { "caml_alloc__small",  "camlIdl_free",
					     "_DYNAMIC",	   "_D",
					     "work__outer",	   "__GI_MOD_x",
					     "Lazy:f; (a.js)",	   "La;b(I",
					     "_GLOBAL__sub_I_main" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		check(demangle, names[i], names[i]);
}

TEST(a_d_name_that_would_expand_without_end_stays_mangled)
{
	SCOPED(buffer_release) struct buffer name = { 0 };

	/* Each parameter is a map from the one before it to itself. */
	buffer_add_text(&name, "_D1fFHiiHQeQg");
	for (int i = 0; i < 60; i++)
		buffer_add_text(&name, "HQgQi");
	buffer_add_text(&name, "Zv");
	check(demangle, buffer_text(&name), buffer_text(&name));
	check(demangle, "_D1fFHiiHQeQgZv", "f(int[int], int[int][int[int]])");
}

TEST(names_that_differ_only_beyond_the_length_limit_stay_different)
{
	SCOPED(buffer_release) struct buffer symbol = { 0 }, first = { 0 }, second = { 0 };
	SCOPED(jit_table_release) struct jit_table table = { 0 };

	buffer_printf(&symbol, "_Z1f400a%0399d", 0);
	for (int i = 0; i < 50; i++)
		buffer_add_text(&symbol, "S_");
	demangle(&first, buffer_text(&symbol));
	buffer_add_text(&symbol, "i");
	demangle(&second, buffer_text(&symbol));
	assert_int_equal(first.size, 16 << 10);
	assert_string_not_equal(buffer_text(&first), buffer_text(&second));

	jit_table_add(&table, 0x1000, 1, 0, buffer_bytes(&first));
	jit_table_add(&table, 0x2000, 1, 0, buffer_bytes(&second));
	assert_false(bytes_equal(jit_symbol_name(&table, &table.symbols.items[0]),
				 jit_symbol_name(&table, &table.symbols.items[1])));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_language_has_its_names_demangled),
		cmocka_unit_test(names_that_only_resemble_a_mangling_are_left_alone),
		cmocka_unit_test(a_d_name_that_would_expand_without_end_stays_mangled),
		cmocka_unit_test(names_that_differ_only_beyond_the_length_limit_stay_different),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
