#include "store/analysis/stopping.h"

#include "store/analysis/pricing.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

/* For each look, and shared by the candidates. */
#define EARLY_DISCOVERY_RATE 0.01
#define CLEARLY_BEATEN_P (RULED_OUT_P / 5)

static void open_side(GHashTable *open, const GPtrArray *runs)
{
    const char *side = runs->len ? run_label(runs->pdata[0], LABEL_SIDE) : NULL;
    if (side)
        g_hash_table_add(open, (gpointer)side);
}

static bool is_proven_slower(const Comparison *comparison, guint candidates)
{
    g_autoptr(GArray) p_values = values_new();
    for (guint i = 0; i < comparison->cases->len; i++)
        if (case_was_tested(comparison_case(comparison, i)))
            values_add(p_values, comparison_case(comparison, i)->p_slower);
    double rate = EARLY_DISCOVERY_RATE / candidates;
    bool has_slow_host =
        comparison->slow_hosts->len && g_array_index(comparison->slow_hosts, SlowHost, 0).is_firm;
    return comparison_verdict(comparison) == VERDICT_REGRESSED && !comparison->provisional &&
           (discovery_cutoff(values_data(p_values), p_values->len, rate) >= 0 || has_slow_host ||
            (comparison->together == VERDICT_REGRESSED && comparison->worst_part.p_slower < rate));
}

static bool is_open(const Comparison *comparison, guint candidates)
{
    const size_t *counts = comparison->counts;
    const Price *price = comparison->price;
    if (price)
        return !counts[VERDICT_FAILED] && price->shares->len && price->verdict < VERDICT_IMPROVED &&
               (price->is_unfit || price->p_slower >= EARLY_DISCOVERY_RATE / candidates);
    if (counts[VERDICT_FAILED] || counts[VERDICT_MISSING] ||
        is_proven_slower(comparison, candidates))
        return false;
    bool is_cleared = comparison->is_cleared || comparison_verdict(comparison) >= VERDICT_NEW;
    for (guint i = 0; i < comparison->cases->len; i++)
        is_cleared &= !(comparison_case(comparison, i)->p_slower < 0.5); /* it measured slower */
    return !is_cleared || comparison->provisional || comparison_needs_rerun(comparison);
}

/* It is settled when all that have not clearly lost are within the threshold of the fastest. */
static void add_contenders(const CaseOrder *order, double threshold, GHashTable *names)
{
    bool is_settled = true;
    for (guint i = 1; i < order->choices->len; i++) {
        const Choice *choice = case_order_choice(order, i);
        is_settled &= choice->p_beaten < CLEARLY_BEATEN_P || choice->ratio_high <= 1 + threshold;
    }
    for (guint i = 0; !is_settled && i < order->choices->len; i++)
        if (case_order_choice(order, i)->p_beaten >= CLEARLY_BEATEN_P)
            g_hash_table_add(names, (gpointer)case_order_choice(order, i)->name);
}

static void open_contenders(const Ranking *ranking, double threshold, GHashTable *open)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    add_contenders(ranking->overall, threshold, names);
    for (guint i = 0; !ranking->unpriced && i < ranking->orders->len; i++)
        add_contenders(ranking->orders->pdata[i], threshold, names);
    for (guint i = 0; i < ranking->views->len; i++) {
        const View *view = ranking->views->pdata[i];
        if (g_hash_table_contains(names, intern(view->label)))
            open_side(open, view->runs);
    }
}

GHashTable *stopping_open_sides(const Analysis *analysis)
{
    GHashTable *open = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < analysis->rankings->len; i++)
        open_contenders(analysis->rankings->pdata[i], analysis->threshold, open);
    for (guint i = 0; i < analysis->comparisons->len; i++) {
        const Comparison *comparison = analysis->comparisons->pdata[i];
        if (!is_open(comparison, analysis->comparisons->len))
            continue;
        open_side(open, comparison->baseline.runs);
        open_side(open, comparison->candidate.runs);
    }
    return open;
}
