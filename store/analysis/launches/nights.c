#include "store/analysis/launches/nights.h"

/* Without these limits, hourly runs would be one night, and so would all those of scrontab, which
 * keeps its job id. */
#define LONGEST_CHAIN (4 * G_TIME_SPAN_HOUR)
#define LONGEST_JOB (20 * G_TIME_SPAN_HOUR)

static const char *job_of(const Run *run)
{
    g_autoptr(GPtrArray) jobs = run_fact_texts(run, NULL, "slurm_job");
    return jobs->len ? jobs->pdata[0] : NULL;
}

static bool continues(const GPtrArray *night, const Run *run)
{
    const Run *last = night->pdata[night->len - 1];
    int64_t span = run->started - ((const Run *)night->pdata[0])->started;
    return (span <= LONGEST_CHAIN && run->started - last->started <= G_TIME_SPAN_HOUR) ||
           (span <= LONGEST_JOB && job_of(run) && job_of(run) == job_of(last));
}

GPtrArray *nights_of(const GPtrArray *runs)
{
    GPtrArray *nights = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < runs->len; i++) {
        if (i == 0 || !continues(nights->pdata[nights->len - 1], runs->pdata[i]))
            g_ptr_array_add(nights, g_ptr_array_new());
        g_ptr_array_add(nights->pdata[nights->len - 1], runs->pdata[i]);
    }
    return nights;
}
