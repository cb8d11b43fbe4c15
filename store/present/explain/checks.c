#include "store/present/explain/checks.h"

#include "store/analysis/soak.h"
#include "store/base/units.h"
#include "store/present/findings.h"
#include "store/workload/checks.h"

#define MAX_TOLD 4

/* What its hosts recorded that could be the cause. */
static char *causes_of(const Run *run, const RunCase *run_case)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, run_case, "throttle");
    guint throttles = facts->len;
    g_ptr_array_extend_and_steal(facts, run_facts_named(run, NULL, FACT_ERRORS));
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        g_autofree char *text =
            g_strdup_printf("%s%s on %s", i < throttles ? "throttling for " : "", fact->text,
                            fact->host ? fact->host : "a host");
        if (!run_case->key.place || (fact->host && strstr(run_case->key.place, fact->host)))
            g_ptr_array_add(texts, (gpointer)intern(text));
    }
    texts_sort_unique(texts);
    g_autofree char *list = text_list(texts, MAX_TOLD);
    return texts->len ? g_strdup_printf(" Meanwhile the run saw %s.", list) : g_strdup("");
}

static void explain_soak(const Run *run, GPtrArray *findings)
{
    g_autoptr(GArray) all = soak_series(run);
    guint count = 0;
    for (guint i = 0; i < all->len; i++) {
        const SoakSeries *series = &g_array_index(all, SoakSeries, i);
        if ((series->ratio == 1 && series->stall_us == 0) || count++ >= MAX_TOLD)
            continue;
        bool slowed = series->ratio > 1;
        g_autofree char *name = case_key_describe(&series->run_case->key);
        g_autofree char *when = span_format(slowed ? series->slowed_at : series->stalled_at);
        g_autofree char *much =
            slowed ? percent_format(series->ratio - 1) : duration_format(series->stall_us);
        g_autofree char *causes = causes_of(run, series->run_case);
        findings_add(findings, FINDING_CHANGE, "About %s into the soak, %s %s %s.%s", when, name,
                     slowed ? "slowed by" : "stalled for", much, causes);
    }
    if (count > MAX_TOLD)
        findings_add(findings, FINDING_CHANGE, "%u more cases slowed or stalled in the soak.",
                     count - MAX_TOLD);
}

void explain_checks(const GPtrArray *runs, const char *subject, GPtrArray *findings)
{
    g_autofree char *checks = checks_describe(runs);
    if (checks)
        findings_add(findings, FINDING_TRUST, "%s %s.", subject, checks);
    for (guint i = 0; i < runs->len; i++)
        explain_soak(runs->pdata[i], findings);
}
