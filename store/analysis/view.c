#include "store/analysis/view.h"

#include "store/analysis/launches/latest.h"
#include "store/analysis/launches/matching.h"
#include "store/analysis/launches/reduce.h"
#include "store/analysis/launches/stacks.h"
#include "store/analysis/launches/subsets.h"

#include <math.h>

static void view_free(gpointer data)
{
    View *view = data;
    g_free(view->label);
    g_ptr_array_unref(view->cases);
    g_ptr_array_unref(view->worst_first);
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
                   .counts = source->counts};
    for (guint i = 0; i < source->cases->len; i++)
        g_ptr_array_add(view->cases, comparison_case(source, i));
    return view;
}

const CaseResult *view_find(const View *view, const CaseKey *key)
{
    return comparison_find(view->source, key);
}

GPtrArray *views_new(void)
{
    return g_ptr_array_new_with_free_func(view_free);
}

GPtrArray *views_of_comparisons(const GPtrArray *comparisons)
{
    GPtrArray *views = views_new();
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
    const Launch *failure = side_find(side, USE_AS_FAULT);
    const Launch *unsupported = side_find(side, USE_NOTHING);
    result->verdict = failure                 ? VERDICT_FAILED
                      : !isnan(side->time_us) ? VERDICT_NEW
                      : unsupported           ? VERDICT_SKIPPED
                                              : VERDICT_MISSING;
    result->reason = failure                 ? launch_reason(failure)
                     : !isnan(side->time_us) ? NULL
                     : unsupported && unsupported->cause
                         ? unsupported->cause->reason
                         : launch_reason(&side->launches[side->count - 1]);
    if (failure && !keeps_time)
        side->time_us = NAN;
}

static Comparison *reduce_runs(GPtrArray *runs, const Rules *rules, Question question,
                               GError **error)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GPtrArray) kept =
        rules->latest == NO_VALUE ? g_ptr_array_ref(runs) : latest_runs(runs, rules, 0);
    Comparison *source = match_cases(none, kept, rules, question, error);
    if (source)
        reduce_launches(source, question);
    for (guint i = 0; source && i < source->cases->len; i++) {
        judge(comparison_case(source, i), !treatment_of(question)->drops_slow);
        source->counts[comparison_case(source, i)->verdict]++;
    }
    return source;
}

bool views_add(GPtrArray *views, GPtrArray *runs, const Rules *rules, const char *label,
               GError **error)
{
    Comparison *source = reduce_runs(runs, rules, QUESTION_RANKING, error);
    if (source)
        g_ptr_array_add(views, view_new(source, g_strdup(label)));
    return source != NULL;
}

static View *view_of_runs(const Pairing *part, const Rules *rules, Question question)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    const Rules exact = {.latest = rules->latest, .ignored = none};
    Comparison *source = reduce_runs(part->candidate, &exact, question, NULL);
    source->within = g_strdup(part->within);
    const Run *first = source->candidate.runs->pdata[0];
    return view_new(source, part->within ? g_strdup(part->within)
                                         : g_strconcat("cluster=", first->cluster, NULL));
}

GPtrArray *views_of_runs(GPtrArray *runs, const Rules *rules, Question question)
{
    g_autoptr(GPtrArray) parts = split_runs(runs, rules, question);
    GPtrArray *views = views_new();
    for (guint i = 0; i < parts->len; i++)
        g_ptr_array_add(views, view_of_runs(parts->pdata[i], rules, question));
    return views;
}

GPtrArray *views_of_plain_runs(GPtrArray *runs, Question question)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    return views_of_runs(runs, &(Rules){.latest = NO_VALUE, .ignored = none, .within = none},
                         question);
}

GPtrArray *views_cases(const GPtrArray *views)
{
    GPtrArray *cases = g_ptr_array_new();
    for (guint i = 0; i < views->len; i++)
        g_ptr_array_extend(cases, ((const View *)views->pdata[i])->cases, NULL, NULL);
    if (views->len > 1)
        g_ptr_array_sort(cases, cases_by_key);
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
