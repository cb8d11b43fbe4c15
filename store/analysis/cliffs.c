#include "store/analysis/cliffs.h"

#include "store/analysis/group.h"

#include <math.h>

/* Of the fastest launch to the larger size's slowest. On real networks one size of one launch can
 * jump several times by chance, so that takes a neighbour too. */
#define LEAST_RATIO 1.25
#define LEAST_RATIO_IN_ONE_LAUNCH 2.5

static double excess(const CaseResult *smaller, const CaseResult *larger)
{
    double least = smaller->candidate.used > 2 ? LEAST_RATIO : LEAST_RATIO_IN_ONE_LAUNCH;
    return smaller->candidate.fastest_us / larger->candidate.slowest_us / least;
}

static Cliff highest_cliff(const Group *curve)
{
    Cliff best = {.ratio = 0};
    for (guint i = 1; i < curve->cases->len; i++) {
        Cliff cliff = {NULL, group_case(curve, i - 1), group_case(curve, i), INFINITY};
        for (guint j = i; j-- > 0 && excess(group_case(curve, j), cliff.larger) > 1;) {
            cliff.first = group_case(curve, j);
            cliff.ratio =
                fmin(cliff.ratio, cliff.first->candidate.time_us / cliff.larger->candidate.time_us);
        }
        if (cliff.first && (cliff.first != cliff.last || cliff.last->candidate.used > 1) &&
            cliff.ratio > best.ratio)
            best = cliff;
    }
    return best;
}

static int highest_first(gconstpointer a, gconstpointer b)
{
    double first = ((const Cliff *)a)->ratio;
    double second = ((const Cliff *)b)->ratio;
    return (first < second) - (first > second);
}

GArray *cliffs_find(const View *view)
{
    GArray *cliffs = g_array_new(FALSE, FALSE, sizeof(Cliff));
    g_autoptr(GPtrArray) timed = cases_with_times(view->cases);
    g_autoptr(GPtrArray) curves = groups_by_curve(timed, 0);
    for (guint i = 0; i < curves->len; i++) {
        Cliff cliff = highest_cliff(curves->pdata[i]);
        if (cliff.first && group_axis(curves->pdata[i]))
            g_array_append_val(cliffs, cliff);
    }
    g_array_sort(cliffs, highest_first);
    return cliffs;
}
