#include "store/analysis/comparison/rule.h"
#include "store/analysis/launches/launch.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

/* Of singling out one launch of several that differ only by noise. */
#define CHANCE 0.01
#define LEAST_SPREAD 0.005

/* One open case, seen without its side's furthest launch. Times are logarithms. */
typedef struct {
    const Run *run;
    double distance;
    double excess; /* of that distance over what noise allows */
    double ratio;
    bool is_settled;
} Absence;

static GArray *logs_without(const CaseSide *side, const Launch *absent)
{
    GArray *logs = values_new();
    for (const Launch *launch = side->launches; launch < side->launches + side->count; launch++)
        if (launch != absent && launch_is_used(launch))
            values_add(logs, log(launch->time_us));
    return logs;
}

static Absence absence_of(const CaseResult *result, bool in_baseline, double limit, double critical)
{
    const CaseSide *side = in_baseline ? &result->baseline : &result->candidate;
    const Launch *furthest = NULL;
    for (const Launch *each = side->launches; each < side->launches + side->count; each++)
        if (launch_is_used(each) && (!furthest || fabs(log(each->time_us / side->time_us)) >
                                                      fabs(log(furthest->time_us / side->time_us))))
            furthest = each;
    g_assert(furthest);
    g_autoptr(GArray) before = logs_without(&result->baseline, furthest);
    g_autoptr(GArray) after = logs_without(&result->candidate, furthest);
    double means[] = {mean_of(values_data(before), before->len),
                      mean_of(values_data(after), after->len)};
    double squares = sum_of_squares(values_data(before), before->len) +
                     sum_of_squares(values_data(after), after->len);
    double spread = fmax(sqrt(squares / (before->len + after->len - 2)), LEAST_SPREAD);
    Absence absence = {furthest->run, log(furthest->time_us) - means[!in_baseline],
                       .ratio = means[1] - means[0]};
    absence.excess = fabs(absence.distance) -
                     fmax(limit, critical * spread * sqrt(1 + 1 / (double)(side->used - 1)));
    absence.is_settled =
        fabs(absence.ratio - limit) > 2 * spread * sqrt(1.0 / before->len + 1.0 / after->len);
    return absence;
}

static OddLaunch examine_side(const Comparison *comparison, bool in_baseline)
{
    g_autoptr(GArray) absences = g_array_new(FALSE, FALSE, sizeof(Absence));
    double critical = NAN;
    const Run *leader = NULL;
    for (guint i = 0, lead = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        size_t launches = result->baseline.used + result->candidate.used;
        if (!case_was_tested(result) ||
            (in_baseline ? result->baseline : result->candidate).used < 3 ||
            (result->verdict != VERDICT_SUSPECT && result->verdict != VERDICT_INCONCLUSIVE))
            continue;
        if (isnan(critical))
            critical = student_critical(CHANCE / (double)launches, (double)launches);
        Absence absence = absence_of(result, in_baseline, log1p(comparison->threshold), critical);
        g_array_append_val(absences, absence);
        leader = lead == 0 ? absence.run : leader; /* Boyer and Moore's majority vote */
        lead = leader == absence.run ? lead + 1 : lead - 1;
    }
    g_autoptr(GArray) distances = values_new();
    g_autoptr(GArray) ratios = values_new();
    for (guint i = 0; i < absences->len; i++) {
        const Absence *absence = &g_array_index(absences, Absence, i);
        if (absence->run == leader && absence->excess > 0 && absence->is_settled) {
            values_add(distances, absence->distance);
            values_add(ratios, absence->ratio);
        }
    }
    bool explains_most =
        2 * ratios->len > absences->len && 10 * ratios->len >= comparison->cases->len;
    return (OddLaunch){explains_most ? leader : NULL, in_baseline, ratios->len,
                       exp(values_median(distances)), exp(values_median(ratios))};
}

OddLaunch find_odd_launch(const Comparison *comparison)
{
    OddLaunch baseline = examine_side(comparison, true);
    return baseline.run ? baseline : examine_side(comparison, false);
}
