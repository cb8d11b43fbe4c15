#include "store/analysis/view.h"

#include "store/analysis/latest.h"
#include "store/analysis/matching.h"
#include "store/analysis/reduce.h"
#include "store/analysis/subsets.h"
#include "store/base/text.h"

#include <math.h>

static void view_free(gpointer data)
{
    View *view = data;
    g_free(view->label);
    g_ptr_array_unref(view->cases);
    g_ptr_array_unref(view->worst_first);
    g_hash_table_unref(view->run_cases);
    if (!view->comparison)
        comparison_free(view->source);
    g_free(view);
}

static View *view_new(Comparison *source, char *label)
{
    View *view = g_new(View, 1);
    *view = (View){.label = label,
                   .source = source,
                   .cases = g_ptr_array_new(),
                   .worst_first = comparison_worst_first(source),
                   .runs = source->candidate.runs,
                   .counts = source->counts,
                   .run_cases = g_hash_table_new(NULL, NULL)};
    for (guint i = 0; i < source->cases->len; i++) {
        CaseResult *result = comparison_case(source, i);
        g_ptr_array_add(view->cases, result);
        for (size_t j = 0; j < result->candidate.count; j++)
            g_hash_table_add(view->run_cases, (RunCase *)result->candidate.launches[j].run_case);
    }
    return view;
}

bool view_holds(const View *view, const RunCase *run_case)
{
    return g_hash_table_contains(view->run_cases, run_case);
}

const CaseResult *view_find(const View *view, const CaseKey *key)
{
    return comparison_find(view->source, key);
}

GPtrArray *views_of_comparisons(const GPtrArray *comparisons)
{
    GPtrArray *views = g_ptr_array_new_with_free_func(view_free);
    for (guint i = 0; i < comparisons->len; i++) {
        View *view = view_new(comparisons->pdata[i], comparison_title(comparisons->pdata[i]));
        view->comparison = view->source;
        g_ptr_array_add(views, view);
    }
    return views;
}

static void judge(CaseResult *result, bool keeps_time)
{
    CaseSide *side = &result->candidate;
    const Measurement *failure = launches_find_failure(side->launches, side->count);
    const Measurement *last = NULL;
    for (const Launch *each = side->launches; each < side->launches + side->count; each++)
        if (each->run_case->measurements->len)
            last = run_case_at(each->run_case, each->run_case->measurements->len - 1);
    result->verdict = failure                 ? VERDICT_FAILED
                      : !isnan(side->time_us) ? VERDICT_NEW
                      : last                  ? VERDICT_SKIPPED
                                              : VERDICT_MISSING;
    result->reason = failure                 ? failure_describe(failure)
                     : !isnan(side->time_us) ? NULL
                     : last                  ? last->reason
                                             : "planned, but the run ended first";
    result->rerun = RERUN_NONE;
    if (failure && !keeps_time)
        side->time_us = NAN;
}

GPtrArray *views_of_runs(const GPtrArray *runs, int64_t latest, Question question)
{
    GPtrArray *views = g_ptr_array_new_with_free_func(view_free);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    const Rules rules = {.latest = latest, .ignored = none};
    g_autoptr(GPtrArray) clusters = subsets_by(runs, "cluster");
    for (guint i = 0; i < clusters->len; i++) {
        const Subset *cluster = clusters->pdata[i];
        g_autoptr(GPtrArray) kept = latest == NO_VALUE ? g_ptr_array_ref(cluster->runs)
                                                       : latest_runs(cluster->runs, &rules, 0);
        Comparison *source = match_cases(none, kept, &rules, NULL);
        reduce_launches(source, question == QUESTION_SUMMARY ? REDUCE_TYPICAL : REDUCE_ALL);
        for (guint j = 0; j < source->cases->len; j++) {
            judge(comparison_case(source, j), question != QUESTION_SUMMARY);
            source->counts[comparison_case(source, j)->verdict]++;
        }
        g_ptr_array_add(views, view_new(source, g_strconcat("cluster=", cluster->value, NULL)));
    }
    return views;
}

static int by_key(const void *a, const void *b)
{
    return case_key_compare(&(*(CaseResult *const *)a)->key, &(*(CaseResult *const *)b)->key);
}

GPtrArray *views_cases(const GPtrArray *views)
{
    GPtrArray *cases = g_ptr_array_new();
    for (guint i = 0; i < views->len; i++)
        g_ptr_array_extend(cases, ((const View *)views->pdata[i])->cases, NULL, NULL);
    if (views->len > 1)
        g_ptr_array_sort(cases, by_key);
    return cases;
}

GPtrArray *cases_with_times(const GPtrArray *cases)
{
    GPtrArray *timed = g_ptr_array_new();
    for (guint i = 0; i < cases->len; i++)
        if (!isnan(((const CaseResult *)cases->pdata[i])->candidate.time_us))
            g_ptr_array_add(timed, cases->pdata[i]);
    return timed;
}

bool launch_is_timed(const Launch *launch)
{
    return launch->time_us > 0 && !launch->left_out && !launch->run->shared_gpu;
}

const Launch *side_newest(const CaseSide *side)
{
    for (size_t i = side->count; i-- > 0;)
        if (launch_is_timed(&side->launches[i]))
            return &side->launches[i];
    return NULL;
}

void side_range(const CaseSide *side, double *fastest_us, double *slowest_us)
{
    *fastest_us = *slowest_us = NAN;
    for (size_t i = 0; i < side->count; i++) {
        if (!side->launches[i].left_out) {
            *fastest_us = fmin(*fastest_us, side->launches[i].time_us);
            *slowest_us = fmax(*slowest_us, side->launches[i].time_us);
        }
    }
}
