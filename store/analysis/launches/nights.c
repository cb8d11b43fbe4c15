#include "store/analysis/launches/nights.h"

#include "store/analysis/launches/selection.h"

/* Without these limits, hourly runs would be one night, and so would all those of scrontab, which
 * keeps its job id. */
#define LONGEST_CHAIN (4 * G_TIME_SPAN_HOUR)
#define LONGEST_JOB (20 * G_TIME_SPAN_HOUR)

#define LONG_PAUSE (6 * G_TIME_SPAN_HOUR)

static const char *job_of(const Run *run)
{
    g_autoptr(GPtrArray) jobs = run_fact_texts(run, NULL, "slurm_job");
    return jobs->len ? jobs->pdata[0] : NULL;
}

bool night_continues(const Run *first, const Run *last, const Run *run)
{
    int64_t span = ABS(run->started - first->started);
    return (span <= LONGEST_CHAIN && ABS(run->started - last->started) <= G_TIME_SPAN_HOUR) ||
           (span <= LONGEST_JOB && job_of(run) && job_of(run) == job_of(last));
}

GPtrArray *nights_of(const GPtrArray *runs)
{
    GPtrArray *nights = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < runs->len; i++) {
        if (i == 0 || !night_continues(night_first_run(nights, nights->len - 1), runs->pdata[i - 1],
                                       runs->pdata[i]))
            g_ptr_array_add(nights, g_ptr_array_new());
        g_ptr_array_add(nights->pdata[nights->len - 1], runs->pdata[i]);
    }
    return nights;
}

GHashTable *campaigns_of(const GPtrArray *runs)
{
    GHashTable *campaigns = g_hash_table_new(NULL, NULL);
    const Run *last = NULL;
    bool has_scan = false;
    guint number = 0;
    for (int undated = 0; undated < 2; undated++)
        for (guint i = 0; i < runs->len; i++) {
            const Run *run = ((const SelectedRun *)runs->pdata[i])->run;
            if ((run->started == NO_VALUE) != undated)
                continue;
            bool is_new = !undated && last &&
                          (run->started - last->started > LONG_PAUSE ||
                           (has_scan && run_is_scan(run) && run->started > last->started));
            number += is_new;
            has_scan = (has_scan && !is_new) || run_is_scan(run);
            last = run;
            g_hash_table_insert(campaigns, (gpointer)run, GUINT_TO_POINTER(number));
        }
    return campaigns;
}
