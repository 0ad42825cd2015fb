#include "compare/statistics.h"

#include <math.h>

#include "base/scope.h"

enum {
	FRACTION_TERMS_MAX = 400,
	BISECTIONS = 60,
	// Degrees of freedom are rounded down to so many steps a unit, and to this many units.
	FREEDOM_STEPS = 8,
	FREEDOM_MAX = 1000,
};

void kes_moments_add(struct kes_moments *moments, double value, double times)
{
	if (times <= 0)
		return;
	const double distance = value - moments->mean, share = times / (moments->count + times);
	moments->mean += distance * share;
	moments->squares += distance * distance * moments->count * share;
	moments->count += times;
}

/* The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22) and Lentz's method. */
static double incomplete_beta(double x, double a, double b)
{
	if (x > (a + 1) / (a + b + 2))
		return 1 - incomplete_beta(1 - x, b, a);
	double fraction = 1, upper = 1, lower = 0;
	for (uint32_t i = 1; i <= FRACTION_TERMS_MAX; i++) {
		const double m = (double)(i >> 1);
		const double term =
			(i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + i - 1) * (a + i));
		lower = 1 / (1 + term * lower);
		upper = 1 + term / upper;
		fraction *= upper * lower;
		if (fabs(upper * lower - 1) < 1e-13)
			break;
	}
	int sign;
	const double log_beta = lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
	return exp(a * log(x) + b * log1p(-x) - log_beta) / (a * fraction);
}

static double both_tails(double t, double freedom)
{
	return isinf(freedom) ? erfc(t / M_SQRT2)
			      : incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5);
}

double kes_student_quantile(double alpha, double freedom)
{
	double low = 0, high = 1;
	while (both_tails(high, freedom) > alpha)
		high *= 2;
	for (uint32_t i = 0; i < BISECTIONS; i++) {
		const double middle = (low + high) / 2;
		*(both_tails(middle, freedom) > alpha ? &low : &high) = middle;
	}
	return high;
}

static double quantile_of(struct kes_intervals_of_change *intervals, double freedom)
{
	// The addition keeps a whole number that came out a little short from losing a step.
	const uint64_t steps =
		isinf(freedom) ? 0 : (uint64_t)(fmin(freedom, FREEDOM_MAX) * (double)FREEDOM_STEPS + 1e-6);
	const double rounded = steps ? (double)steps / (double)FREEDOM_STEPS : INFINITY;
	const double *known = KES_MAP_ITEM(&intervals->index, &intervals->quantiles, steps,
					   kes_student_quantile(intervals->alpha, rounded));
	return known ? *known : kes_student_quantile(intervals->alpha, rounded);
}

bool kes_runs_are_too_few(double old_count, double new_count)
{
	return old_count + new_count < 4;
}

/* A single run is taken to vary as much as those of the other side. */
static double variance_of_mean(const struct kes_sample_of_runs *side, const struct kes_sample_of_runs *other)
{
	const struct kes_moments *values = side->values.count > 1 ? &side->values : &other->values;
	return fmax(values->squares / fmax(values->count - 1, 1), side->least_variance) / side->values.count;
}

double kes_change_margin(struct kes_intervals_of_change *intervals, const struct kes_sample_of_runs *old,
			 const struct kes_sample_of_runs *new)
{
	const double a = variance_of_mean(old, new), b = variance_of_mean(new, old);
	const double m = old->values.count, n = new->values.count;
	if (a + b <= 0)
		return 0;
	const double share = a / (a + b);
	const double freedom = kes_runs_are_too_few(m, n) ? INFINITY
			       : m == 1 || n == 1
				       ? m + n - 2
				       : 1 / (share * share / (m - 1) + (1 - share) * (1 - share) / (n - 1));
	return quantile_of(intervals, freedom) * sqrt(a + b);
}

void kes_auto_intervals_of_change(struct kes_intervals_of_change *intervals)
{
	kes_map_free(&intervals->index);
	KES_VEC_FREE(&intervals->quantiles);
}
