/* Means and variances that take no memory for their values, and Welch's interval for the difference of two
 * means. */
#pragma once

#include "base/map.h"

/** All zeros has no values. */
struct kes_moments {
	double count, mean;
	double squares;  // the sum of the squared distances from the mean
};

/** Adds @value so many @times. */
void kes_moments_add(struct kes_moments *moments, double value, double times);

/** The t that |T| exceeds with the chance @alpha. @freedom is at least 1, and may be INFINITY. */
double kes_student_quantile(double alpha, double freedom);

/** One side of a comparison. */
struct kes_sample_of_runs {
	struct kes_moments values;  // one at least
	double least_variance;      // of one run
};

/** Start from { .alpha }. It keeps the quantiles that it has worked out. */
struct kes_intervals_of_change {
	double alpha;  // the chance that one interval misses
	struct kes_map index;
	KES_VEC(double) quantiles;
};

/** With so few runs, their spread says too little, and the least variance is taken as the true one. */
bool kes_runs_are_too_few(double old_count, double new_count);

/** Half the width of the interval around the difference of the means. */
double kes_change_margin(struct kes_intervals_of_change *intervals, const struct kes_sample_of_runs *old,
			 const struct kes_sample_of_runs *new);

void kes_auto_intervals_of_change(struct kes_intervals_of_change *intervals);
