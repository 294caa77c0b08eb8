/* --fold-literals and --rewrite. */
#include "lib/query/fold.h"
#include "lib/query/rewrite.h"
#include "tests/unit/check.h"

static void assert_folds(const char *text, const char *expected)
{
	SCOPED(buffer_release) struct buffer out = { 0 };

	fold_literals(&out, bytes_of(text));
	assert_string_equal(buffer_text(&out), expected);
}

TEST(literals_and_lists_of_them_fold)
{
	assert_folds("select * from t1 where a = 10 and b = 'it''s'",
		     "select * from t1 where a = ? and b = ?");
	assert_folds("x in (1, -2.5e3,'c') or y = 0xff", "x in (?) or y = ?");
	assert_folds("values (1, 'a'), (2, 'b'),(3, E'\\'')", "values (?)");
	assert_folds("set b = b + -4721 where k between -1 and +2",
		     "set b = b + ? where k between ? and ?");
	assert_folds("where note = 'cut short", "where note = ?");
	assert_folds("/users/42/orders/123e4567-e89b-12d3-a456-426614174000?page=7",
		     "/users/?/orders/??page=?");
	assert_folds("{\"id\": 7, \"tags\": [\"a\", \"b\"]}", "{\"id\": ?, \"tags\": [?]}");
}

TEST(names_do_not_fold)
{
	static const char *const texts[] = { "select \"col 1\", \"b\" from t2 where a = $1",
					     "/api/v2/2fa", "a = \"t\".x", "é9", "" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_folds(texts[i], texts[i]);
	assert_folds("a-1", "a-?");
	assert_folds("/* don't cache */ select 'a' from t", "/* don't cache */ select ? from t");
}

static void assert_rewrites(const char *rule, const char *text, const char *expected)
{
	SCOPED(rewrite_list_release) rewrite_list rules = { 0 };
	SCOPED(buffer_release) struct buffer value = { 0 };

	assert_ok(rewrite_list_add(&rules, rule));
	buffer_add_text(&value, text);
	assert_false(rewrite_list_apply(&rules, KEY_LABEL, "other", &value));
	assert_true(rewrite_list_apply(&rules, KEY_LABEL, "k", &value));
	assert_string_equal(buffer_text(&value), expected);
}

TEST(rewrites_do_what_sed_does)
{
	assert_rewrites("label:k=s/[0-9]+/N/", "a1b22", "aNb22");
	assert_rewrites("label:k=s/[0-9]+/<&>/g", "a1b22", "a<1>b<22>");
	assert_rewrites("label:k=s|^/(U)/.*|\\1|i", "/u/7", "u");
	assert_rewrites("label:k=s/\\//-/g", "a/b", "a-b");
	assert_rewrites("label:k=s/x*/-/g", "axb", "-a-b-");
	assert_rewrites("label:k=s/^a//g", "aaa", "aa");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(literals_and_lists_of_them_fold),
		cmocka_unit_test(names_do_not_fold),
		cmocka_unit_test(rewrites_do_what_sed_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
