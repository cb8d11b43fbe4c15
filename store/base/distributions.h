/* The probability that the tests need, defined as SciPy defines it. */
#pragma once

#include <stddef.h>

/* The chance that Student's t with `freedom` degrees of freedom exceeds `t`. */
double student_tail(double t, double freedom);

/* The t whose tail is `probability`, which lies between 0 and 0.5. */
double student_critical(double probability, double freedom);

/* Benjamini-Hochberg: the p-values up to the result are discoveries at that false discovery rate.
 * It is negative when there are none. Overwrites `p_values`. */
double discovery_cutoff(double *p_values, size_t count, double rate);
