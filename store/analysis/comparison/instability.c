/* Slow iterations that a median hides. A round's tail is the logarithm of its mean over its median,
 * and a case is unstable if that grew, and took the mean past the threshold. */
#include "store/analysis/comparison/rule.h"
#include "store/analysis/launches/launch.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

typedef struct {
    size_t rounds;
    double mean;
    double typical, most; /* launch */
    double squares;       /* of the rounds, about their mean */
    double sampling;      /* a round's variance, from its iterations alone */
    double iterations;
} Tails;

static Tails tails_of(const CaseSide *side)
{
    Tails tails = {0};
    g_autoptr(GArray) launches = values_new();
    g_autoptr(GArray) all = values_new();
    for (const Launch *launch = side->launches; launch < side->launches + side->count; launch++) {
        guint first = all->len;
        for (guint i = 0; launch_is_used(launch) && i < launch->run_case->measurements->len; i++) {
            const Measurement *round = run_case_at(launch->run_case, i);
            double tail =
                log(round_time_us(round, STATISTIC_MEAN) / round_time_us(round, STATISTIC_MEDIAN));
            if (!isfinite(tail) || isnan(round->summary.std_us) || round->iterations < 2)
                continue;
            values_add(all, tail);
            tails.sampling +=
                pow(round->summary.std_us / round->summary.mean_us, 2) / (double)round->iterations;
            tails.iterations += (double)round->iterations;
        }
        if (all->len > first)
            values_add(launches, mean_of(&value_at(all, first), all->len - first));
    }
    sort_values(values_data(launches), launches->len);
    tails.typical = launches->len ? value_at(launches, (launches->len - 1) / 2) : NAN;
    tails.most = launches->len ? value_at(launches, launches->len - 1) : NAN;
    tails.rounds = all->len;
    tails.mean = mean_of(values_data(all), all->len);
    tails.squares = all->len ? sum_of_squares(values_data(all), all->len) : NAN;
    tails.sampling /= (double)all->len;
    return tails;
}

/* Of "the tail did not grow". Rounds are the sample, but most launches must show it, since a busy
 * node spoils all the rounds of one. With a round a side, only the iterations are left. */
static double p_value(const Tails *before, const Tails *after)
{
    if (!(after->typical > before->most))
        return 1;
    double freedom = (double)(before->rounds + after->rounds) - 2;
    double variance = freedom > 0 ? (before->squares + after->squares) / freedom *
                                        (1 / (double)before->rounds + 1 / (double)after->rounds)
                                  : before->sampling + after->sampling;
    return student_tail((after->mean - before->mean) / sqrt(fmax(variance, 1e-12)),
                        freedom > 0 ? freedom : before->iterations + after->iterations - 2);
}

void find_instability(Comparison *comparison)
{
    guint count = comparison->cases->len;
    g_autofree double *own = g_new(double, count);
    g_autoptr(GArray) all = values_new();
    double limit = log1p(comparison->threshold);
    for (guint i = 0; i < count; i++) {
        CaseResult *result = comparison_case(comparison, i);
        own[i] = 1;
        if (!case_was_tested(result) || result->uses_means)
            continue;
        Tails before = tails_of(&result->baseline);
        Tails after = tails_of(&result->candidate);
        result->mean_ratio = result->ratio * exp(after.mean - before.mean);
        if (after.mean - before.mean > limit && log(result->mean_ratio) > limit)
            own[i] = p_value(&before, &after);
        values_add(all, own[i]);
    }
    double cutoff = discovery_cutoff(values_data(all), all->len, SIGNIFICANCE);
    for (guint i = 0; i < count; i++) {
        comparison_case(comparison, i)->unstable = own[i] <= cutoff;
        comparison->unstable_count += own[i] <= cutoff;
    }
}
