#include "lib/query/noise.h"

#include "tests/unit/check.h"

#include <math.h>

static struct observation counted(double part, double whole, double period)
{
	return (struct observation){ { part * period, part * period * period },
				     { whole * period, whole * period * period },
				     1 };
}

static void assert_near(double value, double expected)
{
	assert_true(fabs(value / expected - 1) < 0.02);
}

TEST(equal_periods_give_the_textbook_p_value)
{
	struct observation a = counted(5000, 10000, 7), b = counted(5198, 10000, 7);

	assert_near(p_value_of_cost(&a, &b), 0.05); /* 198 / sqrt(10198) is 1.96 */
	assert_near(p_value_of_share(&a, &b), 0.0051);
	assert_near(p_value_of_cost(&a, &a), 1);
}

TEST(the_same_cost_at_another_rate_is_no_change)
{
	struct observation a = counted(100, 400, 40), b = counted(4000, 16000, 1);

	assert_near(p_value_of_cost(&a, &b), 1);
	assert_near(p_value_of_share(&a, &b), 1);
}

/* The values are those that tables of Student's distribution give for 5%. */
TEST(runs_follow_students_distribution)
{
	static const double critical[] = { 12.706, 4.303, 3.182, 2.776, 2.571 };
	const double spread[] = { -1, 1, 0, 0, 0, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(critical); i++) {
		double count = (double)i + 2;
		double other = critical[i] * sqrt(2 / (count - 1) * (1 / count + 1));

		assert_near(p_value_of_runs(spread, i + 2, &other, 1), 0.05);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_periods_give_the_textbook_p_value),
		cmocka_unit_test(the_same_cost_at_another_rate_is_no_change),
		cmocka_unit_test(runs_follow_students_distribution),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
