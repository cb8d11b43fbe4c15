#include "store/base/distributions.h"

#include "store/base/statistics.h"

#include <float.h>
#include <math.h>

#define MAX_TERMS 1000
#define MAX_NEWTON_STEPS 100
#define RECENT_CRITICALS 61

static double log_beta(double a, double b)
{
    return lgamma(a) + lgamma(b) - lgamma(a + b);
}

/* The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22), which
 * converges fast for x below (a + 1) / (a + b + 2). `rest` is 1 - x, without the cancellation. */
static double incomplete_beta(double a, double b, double x, double rest)
{
    double fraction = 1;
    double upper = 1;
    double lower = 0;
    for (int term = 1; term <= MAX_TERMS; term++) {
        double m = floor(term / 2.0);
        double numerator = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        double coefficient = numerator * x / ((a + term - 1) * (a + term));
        lower = 1 / (1 + coefficient * lower);
        upper = 1 + coefficient / upper;
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 4 * DBL_EPSILON)
            break;
    }
    return exp(a * log(x) + b * log(rest) - log_beta(a, b)) / (a * fraction);
}

double student_tail(double t, double freedom)
{
    if (t == 0)
        return 0.5;
    double a = freedom / 2;
    double x = freedom / (freedom + t * t);
    double rest = 1 / (1 + freedom / (t * t));
    double both_tails = x < (a + 1) / (a + 2.5) ? incomplete_beta(a, 0.5, x, rest)
                                                : 1 - incomplete_beta(0.5, a, rest, x);
    return t > 0 ? both_tails / 2 : 1 - both_tails / 2;
}

static double student_density(double t, double freedom)
{
    return exp(-(freedom + 1) / 2 * log1p(t * t / freedom) - log_beta(freedom / 2, 0.5)) /
           sqrt(freedom);
}

/* The tail is convex, so Newton's method climbs from zero to the answer and never overshoots. */
static double find_critical(double probability, double freedom)
{
    double t = 0;
    for (int i = 0; i < MAX_NEWTON_STEPS; i++) {
        double step = (student_tail(t, freedom) - probability) / student_density(t, freedom);
        t += step;
        if (step <= 1e-12 * t)
            break;
    }
    return t;
}

/* Most cases of a sweep ask the same. */
double student_critical(double probability, double freedom)
{
    static _Thread_local struct {
        double probability, freedom, t;
    } recent[RECENT_CRITICALS];
    size_t slot = (g_double_hash(&probability) + (size_t)freedom) % RECENT_CRITICALS;
    if (recent[slot].probability != probability || recent[slot].freedom != freedom) {
        recent[slot].probability = probability;
        recent[slot].freedom = freedom;
        recent[slot].t = find_critical(probability, freedom);
    }
    return recent[slot].t;
}

double discovery_cutoff(double *p_values, size_t count, double rate)
{
    size_t hopeful = 0;
    for (size_t i = 0; i < count; i++)
        if (p_values[i] <= rate)
            p_values[hopeful++] = p_values[i];
    sort_values(p_values, hopeful);
    for (size_t rank = hopeful; rank > 0; rank--)
        if (p_values[rank - 1] <= rate * (double)rank / (double)count)
            return p_values[rank - 1];
    return -1;
}
