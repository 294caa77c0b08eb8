/*
 * Samples are modelled as a Poisson process, so the variance of a cost is the sum of its squared
 * periods. Dividing the cost by its typical period, squares / sum, gives the number of equal
 * samples that would be as noisy. Those counts go into a likelihood-ratio test, which unlike the
 * normal approximation stays sound when one side is far smaller than the other.
 *
 * lib/export/flame/web/noise.mjs does the same for the boxes of the differential flame graph.
 */
#include "lib/query/noise.h"

#include <math.h>

struct count {
	double hits, exposure;
};

static double typical_period(struct moments m, struct moments otherwise)
{
	if (m.sum > 0 && m.squares > 0)
		return m.squares / m.sum;
	return otherwise.sum > 0 ? otherwise.squares / otherwise.sum : 0;
}

static double deviance(struct count a, struct count b)
{
	double rate = (a.hits + b.hits) / (a.exposure + b.exposure);

	return (a.hits > 0 ? 2 * a.hits * log(a.hits / (a.exposure * rate)) : 0) +
	       (b.hits > 0 ? 2 * b.hits * log(b.hits / (b.exposure * rate)) : 0);
}

static double p_value_of_deviance(double value)
{
	return erfc(sqrt(fmax(value, 0) / 2));
}

static struct count cost_count(const struct observation *o, const struct observation *other)
{
	double period = typical_period(o->part, other->part);

	return (struct count){ o->part.sum / period, o->runs / period };
}

double p_value_of_cost(const struct observation *a, const struct observation *b)
{
	if (a->part.sum + b->part.sum <= 0)
		return 1;
	return p_value_of_deviance(deviance(cost_count(a, b), cost_count(b, a)));
}

/*
 * The variance of a small share comes mostly from the row's own samples, and that of a large share
 * from all the other samples, so blend the typical periods of the two.
 */
static struct count share_count(const struct observation *o)
{
	struct moments rest = { o->whole.sum - o->part.sum, o->whole.squares - o->part.squares };
	double share = o->part.sum / o->whole.sum;
	double period = (1 - share) * typical_period(o->part, o->whole) +
			share * typical_period(rest, o->whole);

	return (struct count){ o->part.sum / period, o->whole.sum / period };
}

static struct count misses(struct count c)
{
	return (struct count){ c.exposure - c.hits, c.exposure };
}

double p_value_of_share(const struct observation *a, const struct observation *b)
{
	if (a->whole.sum <= 0 || b->whole.sum <= 0)
		return 1;

	struct count x = share_count(a), y = share_count(b);

	return p_value_of_deviance(deviance(x, y) + deviance(misses(x), misses(y)));
}

/* The two-sided p-value of Student's t, by the finite series for integer degrees of freedom. */
static double student_tails(double t, size_t freedom)
{
	double angle = atan(t / sqrt((double)freedom)), cosine = cos(angle);
	double term = freedom % 2 ? cosine : 1, sum = 0;

	for (size_t k = 2 + freedom % 2; k <= freedom; k += 2) {
		sum += term;
		term *= cosine * cosine * (double)(k - 1) / (double)k;
	}
	return fmax(0, 1 - (freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum));
}

/* Returns the mean, and adds the squared distances from it to `scatter`. */
static double measure_scatter(const double *values, size_t count, double *scatter)
{
	double mean = 0;

	for (size_t i = 0; i < count; i++)
		mean += values[i] / (double)count;
	for (size_t i = 0; i < count; i++)
		*scatter += (values[i] - mean) * (values[i] - mean);
	return mean;
}

double p_value_of_runs(const double *a, size_t a_count, const double *b, size_t b_count)
{
	if (!a_count || !b_count || a_count + b_count < 3)
		return 0;

	size_t freedom = a_count + b_count - 2;
	double scatter = 0;
	double a_mean = measure_scatter(a, a_count, &scatter);
	double b_mean = measure_scatter(b, b_count, &scatter);
	double variance = scatter / (double)freedom * (1 / (double)a_count + 1 / (double)b_count);

	if (variance <= 0)
		return a_mean == b_mean;
	return student_tails(fabs(a_mean - b_mean) / sqrt(variance), freedom);
}
