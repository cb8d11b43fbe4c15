#include "runner/job/soak.h"

#include "runner/drivers/clock.h"
#include "store/analysis/soak.h"
#include "store/base/program.h"
#include "store/base/units.h"

#include <inttypes.h>

#define MOST_SLICES 120
#define LEAST_SLICES 10
#define AMPLE_MEASUREMENTS 200000
#define MOST_MISHAPS_KEPT 20 /* of each case */
#define REPORT_SECONDS 30

typedef struct {
    int64_t slice; /* of the last that was stored */
    int mishaps;
} Kept;

Soak soak_begin(Logbook *book, size_t cases)
{
    CheckTotals totals = book ? run_checks(book->run) : (CheckTotals){0};
    return (Soak){book,
                  book ? book->job->settings.soak_seconds : 0,
                  totals,
                  totals.seconds,
                  totals.seconds,
                  clock_now(),
                  (int64_t)CLAMP(AMPLE_MEASUREMENTS / MAX(cases, 1), LEAST_SLICES, MOST_SLICES),
                  g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void soak_clear(Soak *soak)
{
    g_hash_table_unref(soak->kept);
}

static double seconds_so_far(const Soak *soak)
{
    return soak->earlier + clock_seconds_since(soak->started);
}

bool soak_is_over(const Soak *soak)
{
    return seconds_so_far(soak) >= soak->wanted;
}

bool soak_keeps(Soak *soak, const RunCase *run_case, const Measurement *measurement, int64_t checks,
                int64_t wrong)
{
    soak->totals.checks += checks;
    soak->totals.wrong += wrong;
    Kept *kept = g_hash_table_lookup(soak->kept, run_case);
    if (!kept)
        g_hash_table_insert(soak->kept, (gpointer)run_case,
                            kept = g_memdup2(&(Kept){NO_VALUE, 0}, sizeof *kept));
    int64_t slice = (int64_t)(seconds_so_far(soak) / soak->wanted * (double)soak->slices);
    bool is_mishap = measurement_is(measurement, STATUS_OK)
                         ? measurement_stalled(measurement)
                         : !measurement_is(measurement, STATUS_UNSUPPORTED);
    /* No number of stalls may crowd out the first wrong result. */
    bool keeps = slice > kept->slice || (is_mishap && kept->mishaps++ < MOST_MISHAPS_KEPT) ||
                 (wrong > 0 && soak->totals.wrong == wrong);
    kept->slice = slice;
    return keeps;
}

bool soak_date(const Soak *soak, const RunCase *run_case, int64_t round, GError **error)
{
    g_autofree char *second = g_strdup_printf("%.0f", seconds_so_far(soak));
    Fact fact = fact_new(FACT_EVENT, FACT_SOAK_SECOND, second);
    fact.run_case = run_case;
    fact.round = round;
    return recorder_add_fact(soak->book->recorder, &fact, error);
}

bool soak_report(Soak *soak, bool is_last, GError **error)
{
    double seconds = seconds_so_far(soak);
    if (soak->wanted == 0 || (!is_last && seconds - soak->reported < REPORT_SECONDS))
        return true;
    soak->reported = seconds;
    g_autofree char *done = span_format(seconds);
    g_autofree char *left = span_format(MAX(soak->wanted - seconds, 0));
    program_say("soaked for %s, with %s left: %" PRId64 " checks, %" PRId64 " wrong", done, left,
                soak->totals.checks, soak->totals.wrong);
    g_autofree char *text = g_strdup_printf("%.1f %" PRId64 " %" PRId64, seconds,
                                            soak->totals.checks, soak->totals.wrong);
    Fact fact = fact_new(FACT_EVENT, FACT_SOAKED, text);
    return recorder_add_fact(soak->book->recorder, &fact, error);
}
