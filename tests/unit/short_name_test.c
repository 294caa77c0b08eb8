#include "lib/symbol/short_name.h"
#include "tests/unit/check.h"

#include <locale.h>

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static void check(const char *name, size_t width, const char *expected)
{
	SCOPED(buffer_release) struct buffer out = { 0 };

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	short_name(&out, name, width);
	assert_string_equal(buffer_text(&out), expected);
}

TEST(a_cxx_name_loses_its_least_informative_parts_first)
{
	check("parse(" STRING " const&)", 40, "parse(std::string const&)");
	check("void std::sort<shop::Item*, std::less<shop::Item> >(shop::Item*, shop::Item*)", 20,
	      "std::sort<…>(…)");
	check("shop::(anonymous namespace)::Catalog::reindex(int)", 40,
	      "shop::{anon}::Catalog::reindex(int)");
	check("shop::(anonymous namespace)::Catalog::reindex(int)", 20, "…Catalog::reindex");
}

TEST(the_brackets_of_operators_and_lambdas_are_not_lists)
{
	check("bool operator< <shop::Item>(shop::Item const&, shop::Item const&)", 20,
	      "operator< <…>(…)");
	check("shop::Less::operator()(shop::Item const&) const", 23, "…Less::operator()");
	check("main::{lambda()#1}::operator()() const", 31, "main::{lambda()#1}::operator()…");
}

TEST(a_rust_method_keeps_its_type_and_trait)
{
	check("<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", 24,
	      "<Vec<…> as Drop>::drop");
}

TEST(a_path_is_cut_on_the_left)
{
	SCOPED(buffer_release) struct buffer out = { 0 };

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	short_path(&out, "/usr/include/c++/12/bits/stl_algo.h:1850", 21);
	assert_string_equal(buffer_text(&out), "…bits/stl_algo.h:1850");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cxx_name_loses_its_least_informative_parts_first),
		cmocka_unit_test(the_brackets_of_operators_and_lambdas_are_not_lists),
		cmocka_unit_test(a_rust_method_keeps_its_type_and_trait),
		cmocka_unit_test(a_path_is_cut_on_the_left),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
