#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "tests/unit/check.h"

#include <locale.h>
#include <math.h>

static void check_escape(const char *text, const char *expected)
{
	SCOPED(buffer_release) struct buffer out = { 0 };

	text_escape(&out, bytes_of(text));
	assert_string_equal(buffer_text(&out), expected);
}

static void check_fit(const char *text, size_t width, const char *expected)
{
	SCOPED(buffer_release) struct buffer out = { 0 };

	text_fit(&out, text, width);
	assert_string_equal(buffer_text(&out), expected);
}

TEST(nothing_that_acts_on_a_terminal_survives_escaping)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	check_escape("é 日本 <&>", "é 日本 <&>");
	check_escape("\033[2J\n\t\x7f", "\\x1b[2J\\n\\t\\x7f");
	check_escape("\xc2\x9b", "\\u009b");		 /* the one-character CSI */
	check_escape("\xc0\x80", "\\xc0\\x80");		 /* overlong */
	check_escape("\xed\xa0\x80", "\\xed\\xa0\\x80"); /* a surrogate */
	check_escape("\xe2\x82", "\\xe2\\x82");
	setlocale(LC_CTYPE, "C");
	check_escape("é", "\\u00e9");
}

TEST(text_is_cut_by_columns_and_between_characters)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	assert_int_equal(text_width("a日本"), 5);
	check_fit("a日本", 5, "a日本");
	check_fit("a日本", 4, "a日…");
	check_fit("a日本", 3, "a…");
	check_fit("abc", 0, "");
	assert_bytes(utf8_trim(bytes_of("a\xe2\x82")), "a");
	assert_bytes(utf8_trim(bytes_of("a€")), "a€");
}

TEST(only_near_words_are_suggested)
{
	struct suggestion typo = { .word = "recrod" }, other = { .word = "annotate" };

	suggestion_offer(&typo, "report");
	suggestion_offer(&typo, "record");
	suggestion_offer(&other, "record");
	assert_string_equal(typo.best, "record");
	assert_null(other.best);
	assert_int_equal(text_distance("kitten", "sitting"), 3);
	assert_int_equal(text_distance("", "abc"), 3);
}

TEST(json_is_valid_whatever_the_values)
{
	SCOPED(json_release) struct json j = { 0 };

	json_open(&j, '{');
	json_open(json_key(&j, "k\""), '[');
	json_bytes(&j, (struct bytes){ "\\\0\xff\n", 4 });
	json_string(&j, NULL);
	json_int(&j, INT64_MIN);
	json_double(&j, INFINITY);
	json_close(&j, ']');
	json_hex(json_key(&j, "x"), 255);
	json_close(&j, '}');
	assert_string_equal(buffer_text(&j.text),
			    "{\"k\\\"\": [\"\\\\\\u0000\\ufffd\\n\", null, "
			    "-9223372036854775808, \"inf\"], \"x\": \"0xff\"}");
}

#define REFUSED UINT64_MAX

TEST(numbers_are_read_whole_and_exactly_or_not_at_all)
{
	static const struct {
		bool (*parse)(const char *, uint64_t *);
		const char *text;
		uint64_t value;
	} cases[] = {
		{ parse_uint, "010", 10 },
		{ parse_uint, "0x1f", 31 },
		{ parse_uint, "-1", REFUSED },
		{ parse_uint, "0x", REFUSED },
		{ parse_uint, "18446744073709551616", REFUSED },
		{ parse_count, "2.5M", 2500000 },
		{ parse_count, "4kHz", 4000 },
		{ parse_count, "k", REFUSED },
		{ parse_count, "1x", REFUSED },
		{ parse_count, "99999999999G", REFUSED },
		{ parse_size, "512K", 512 << 10 },
		{ parse_size, "1.5MB", 3 << 19 },
		{ parse_size, "", REFUSED },
		{ parse_duration, "1m30s", 90 * NS_PER_S },
		{ parse_duration, "1m30", 90 * NS_PER_S },
		{ parse_duration, "86400.000000001", 86400 * NS_PER_S + 1 },
		{ parse_duration, "200ms", 200 * NS_PER_MS },
		{ parse_duration, "10 20", REFUSED },
		{ parse_duration, "1.2.3", REFUSED },
		{ parse_duration, "9999999h", REFUSED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t value;

		if ((cases[i].parse(cases[i].text, &value) ? value : REFUSED) != cases[i].value)
			fail_msg("'%s' was read wrongly", cases[i].text);
	}
}

TEST(id_lists_have_ranges_and_no_repeats)
{
	static const char *const bad[] = { "",	 "a",	  "3-1",	"1-",
					   "-1", "1-2-3", "4294967297", "0-99999999" };
	SCOPED(drop_vec) id_vec ids = { 0 };

	assert_true(parse_id_list("0-2,5,1\n", &ids));
	assert_int_equal(ids.count, 4);
	assert_memory_equal(ids.items, ((uint32_t[]){ 0, 1, 2, 5 }), 4 * sizeof(uint32_t));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parse_id_list(bad[i], &ids));
}

TEST(figures_are_rounded_without_misleading)
{
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(format_size(999).text, "999 B");
	assert_string_equal(format_size(999999).text, "1.00 MB");
	assert_string_equal(format_duration(3400000).text, "3.40 ms");
	assert_string_equal(format_share(0, 0).text, "0%");
	assert_string_equal(format_share(1, 100000).text, "<0.1%");
	assert_string_equal(format_share(99999, 100000).text, "99.9%");
	assert_string_equal(format_share(7, 7).text, "100%");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_that_acts_on_a_terminal_survives_escaping),
		cmocka_unit_test(text_is_cut_by_columns_and_between_characters),
		cmocka_unit_test(only_near_words_are_suggested),
		cmocka_unit_test(json_is_valid_whatever_the_values),
		cmocka_unit_test(numbers_are_read_whole_and_exactly_or_not_at_all),
		cmocka_unit_test(id_lists_have_ranges_and_no_repeats),
		cmocka_unit_test(figures_are_rounded_without_misleading),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
