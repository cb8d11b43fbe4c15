#include "store/analysis/launches/latest.h"

#include "store/analysis/launches/launch.h"
#include "store/analysis/launches/nights.h"
#include "store/analysis/launches/selection.h"

/* The jobs of one night may wait in a queue for most of a day. */
#define STALE_AFTER (36 * G_TIME_SPAN_HOUR)

/* A log that ends before its first row becomes one failed case of no size. No other run plans that
 * case, so it is superseded by any that repeat its job. */
static int64_t count_repeats(const GPtrArray *runs, guint crashed, const CaseKey *job,
                             int64_t enough)
{
    int64_t repeats = 0;
    for (guint i = crashed + 1; i < runs->len && repeats < enough; i++)
        repeats += cases_repeat_job(((const SelectedRun *)runs->pdata[i])->cases, job);
    return repeats;
}

typedef struct {
    CaseKey key;
    const Run *oldest; /* that was kept */
    int64_t room;      /* for more */
} Quota;

static bool take_place(GHashTable *quotas, CaseKey key, const Run *run, int64_t room)
{
    Quota *quota = g_hash_table_lookup(quotas, &key);
    if (!quota) {
        quota = g_memdup2(&(Quota){key, NULL, room}, sizeof(Quota));
        g_hash_table_add(quotas, quota);
    }
    if (quota->oldest != run && quota->room > 0) {
        quota->oldest = run;
        quota->room--;
    }
    return quota->oldest == run;
}

GPtrArray *latest_runs(const GPtrArray *runs, const Rules *rules, int64_t newest)
{
    g_autoptr(GHashTable) quotas =
        g_hash_table_new_full(case_key_hash, case_key_equal, g_free, NULL);
    GPtrArray *kept = selected_runs_new();
    for (guint i = runs->len; i-- > 0;) {
        const SelectedRun *selected = runs->pdata[i];
        bool is_stale = newest - selected->run->started > STALE_AFTER;
        g_autoptr(GPtrArray) cases = g_ptr_array_new();
        for (guint j = 0; j < selected->cases->len; j++) {
            RunCase *run_case = selected->cases->pdata[j];
            bool is_crash = case_is_whole_job(&run_case->key) && !launch_succeeded(run_case);
            if (is_crash ? !is_stale &&
                               count_repeats(runs, i, &run_case->key, rules->latest) < rules->latest
                         : take_place(quotas, run_case->key, selected->run,
                                      is_stale ? 0 : rules->latest))
                g_ptr_array_add(cases, run_case);
        }
        if (cases->len)
            selected_runs_add(kept, selected->run, cases);
    }
    selected_runs_sort(kept);
    return kept;
}

/* The newest night of one case on one set of hosts, so far as it is known. */
typedef struct {
    CaseKey key; /* with the hosts as its place */
    const Run *newest, *oldest;
} NewestNight;

/* A crash that names no host is superseded by a later night's repeat of its job on any. */
static bool is_superseded(const GPtrArray *runs, guint crashed, const CaseKey *job, const char *key)
{
    const Run *run = ((const SelectedRun *)runs->pdata[crashed])->run;
    for (guint i = crashed + 1; i < runs->len; i++) {
        const SelectedRun *later = runs->pdata[i];
        if (!night_continues(run, run, later->run) && cases_repeat_job(later->cases, job) &&
            (!job->place || job->place == run_values(later->run, key)))
            return true;
    }
    return false;
}

GPtrArray *newest_runs(const GPtrArray *runs, const char *key)
{
    g_autoptr(GHashTable) spells =
        g_hash_table_new_full(case_key_hash, case_key_equal, g_free, NULL);
    GPtrArray *kept = selected_runs_new();
    for (guint i = runs->len; i-- > 0;) {
        const SelectedRun *selected = runs->pdata[i];
        const Run *run = selected->run;
        const char *hosts = run_values(run, key);
        g_autoptr(GPtrArray) cases = g_ptr_array_new();
        for (guint j = 0; j < selected->cases->len; j++) {
            RunCase *run_case = selected->cases->pdata[j];
            NewestNight own = {run_case->key, run, run};
            own.key.place = own.key.place ? own.key.place : hosts;
            NewestNight *spell = g_hash_table_lookup(spells, &own.key);
            bool is_old = (spell && !night_continues(spell->newest, spell->oldest, run)) ||
                          (case_is_whole_job(&own.key) && is_superseded(runs, i, &own.key, key));
            if (is_old && run->started != NO_VALUE)
                continue;
            g_ptr_array_add(cases, run_case);
            if (spell)
                spell->oldest = run;
            else if (run_case->measurements->len)
                g_hash_table_add(spells, g_memdup2(&own, sizeof own));
        }
        if (cases->len)
            selected_runs_add(kept, run, cases);
    }
    selected_runs_sort(kept);
    return kept;
}
