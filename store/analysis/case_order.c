#include "store/analysis/case_order.h"

#include "store/analysis/launches/reduce.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

#define MAX_RIVALS 4 /* the fastest, against which the others are tested */

static void choice_clear(gpointer choice)
{
    g_free(((Choice *)choice)->side.launches);
}

static void case_order_free(gpointer data)
{
    CaseOrder *order = data;
    g_array_unref(order->choices);
    g_ptr_array_unref(order->failed);
    g_free(order);
}

GPtrArray *orders_new(void)
{
    return g_ptr_array_new_with_free_func(case_order_free);
}

CaseOrder *orders_add(GPtrArray *orders, const CaseKey *key)
{
    CaseOrder *order = g_new(CaseOrder, 1);
    *order = (CaseOrder){*key, g_array_new(FALSE, FALSE, sizeof(Choice)), g_ptr_array_new()};
    g_array_set_clear_func(order->choices, choice_clear);
    g_ptr_array_add(orders, order);
    return order;
}

void case_order_enter(CaseOrder *order, const char *name, const CaseResult *result)
{
    if (result->verdict == VERDICT_FAILED)
        g_ptr_array_add(order->failed, (gpointer)name);
    if (result->verdict == VERDICT_FAILED || result->key.bytes == 0 ||
        !side_newest(&result->candidate))
        return;
    Choice choice = {name, result, result->candidate, .launches = result->candidate.used,
                     .disturbed = result->candidate.use == USE_AS_BOUND};
    choice.side.launches = g_memdup2(choice.side.launches, choice.side.count * sizeof(Launch));
    g_array_append_val(order->choices, choice);
}

static int fastest_first(gconstpointer first, gconstpointer second)
{
    const Choice *a = first;
    const Choice *b = second;
    if (a->failed != b->failed)
        return a->failed - b->failed;
    return a->time_us != b->time_us ? (a->time_us > b->time_us) - (a->time_us < b->time_us)
                                    : text_compare(a->name, b->name);
}

static void line_up(CaseOrder *order)
{
    g_array_sort(order->choices, fastest_first);
    for (guint i = 0; i < order->choices->len; i++) {
        Choice *choice = case_order_choice(order, i);
        choice->ratio = choice->ratio_low = choice->ratio_high = 1;
        choice->p_beaten = !choice->failed;
    }
}

static void time_choices(CaseOrder *order)
{
    bool uses_means = false;
    for (guint i = 0; i < order->choices->len; i++)
        uses_means |= case_order_choice(order, i)->result->uses_means;
    for (guint i = 0; i < order->choices->len; i++) {
        Choice *choice = case_order_choice(order, i);
        if (uses_means && !choice->result->uses_means)
            side_use_means(&choice->side);
        choice->time_us = choice->side.time_us;
    }
    line_up(order);
}

/* The Contrasts of two names, in the orders that both entered. */
static GArray *contrasts_between(const GPtrArray *orders, const char *baseline,
                                 const char *candidate)
{
    GArray *contrasts = contrasts_new();
    for (guint i = 0; i < orders->len; i++) {
        CaseOrder *order = orders->pdata[i];
        const Choice *pair[] = {case_order_find(order, baseline),
                                case_order_find(order, candidate)};
        if (pair[0] && pair[1])
            contrasts_add(contrasts, &order->key, &pair[0]->side, &pair[1]->side, order);
    }
    contrasts_weigh(contrasts);
    return contrasts;
}

/* No threshold absorbs what a launch's cases share, so the test borrows no degrees of freedom from
 * them, and one launch a side is also taken to stray as a whole. */
static void settle(CaseOrder *order, const char *rival, const char *name, const Contrast *contrast)
{
    Choice *choice = (Choice *)case_order_find(order, name);
    const Choice *faster = case_order_find(order, rival);
    RatioInterval interval = contrast_interval(contrast);
    if (faster == case_order_choice(order, 0)) {
        choice->ratio = interval.ratio;
        choice->ratio_low = interval.low;
        choice->ratio_high = interval.high;
    }
    if (faster > choice || faster - case_order_choice(order, 0) >= MAX_RIVALS || choice->disturbed)
        return;
    double tail =
        student_tail(contrast->estimate / hypot(contrast->error, contrast->unseen),
                     contrast->own_freedom > 0 ? contrast->own_freedom : contrast->freedom);
    choice->p_beaten = fmin(choice->p_beaten, (order->choices->len - 1) * tail);
}

void orders_decide(GPtrArray *orders)
{
    for (guint i = 0; i < orders->len; i++)
        time_choices(orders->pdata[i]);
    g_autoptr(GHashTable) met = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint c = 0; c < orders->len; c++) {
        const CaseOrder *order = orders->pdata[c];
        for (guint i = 1; i < order->choices->len; i++)
            for (guint j = 0; j < MIN(i, MAX_RIVALS); j++) {
                const char *rival = case_order_choice(order, j)->name;
                const char *name = case_order_choice(order, i)->name;
                if (!g_hash_table_add(
                        met, g_strdup_printf("%p %p", (const void *)rival, (const void *)name)))
                    continue;
                g_autoptr(GArray) contrasts = contrasts_between(orders, rival, name);
                for (guint k = 0; k < contrasts->len; k++)
                    settle(contrast_at(contrasts, k)->owner, rival, name,
                           contrast_at(contrasts, k));
            }
    }
}

static Choice combine(const GPtrArray *orders, const char *name)
{
    g_autoptr(GArray) counts = values_new();
    Choice all = {.name = name};
    double log_time = 0;
    for (guint i = 0; i < orders->len; i++) {
        const Choice *choice = case_order_find(orders->pdata[i], name);
        all.disturbed |= choice->disturbed;
        log_time += log(choice->time_us) / orders->len;
        values_add(counts, (double)choice->launches);
    }
    all.time_us = exp(log_time);
    all.launches = (size_t)values_median(counts);
    return all;
}

CaseOrder *orders_combine(const GPtrArray *orders, const GPtrArray *names, GHashTable *failed,
                          GPtrArray *into)
{
    CaseKey blank = case_key_blank();
    CaseOrder *overall = orders_add(into, &blank);
    for (guint i = 0; i < names->len; i++) {
        Choice choice = combine(orders, names->pdata[i]);
        choice.failed = g_hash_table_contains(failed, choice.name);
        g_array_append_val(overall->choices, choice);
    }
    line_up(overall);
    for (guint i = 1; i < names->len; i++)
        for (guint j = 0; j < MIN(i, MAX_RIVALS); j++) {
            const char *rival = case_order_choice(overall, j)->name;
            const char *name = case_order_choice(overall, i)->name;
            g_autoptr(GArray) contrasts = contrasts_between(orders, rival, name);
            g_autoptr(GPtrArray) all = contrasts_list(contrasts);
            Contrast mean = contrasts_mean(all);
            settle(overall, rival, name, &mean);
        }
    return overall;
}

const Choice *case_order_find(const CaseOrder *order, const char *name)
{
    for (guint i = 0; i < order->choices->len; i++)
        if (case_order_choice(order, i)->name == name)
            return case_order_choice(order, i);
    return NULL;
}

GPtrArray *case_order_best(const CaseOrder *order)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < order->choices->len; i++)
        if (choice_is_best(case_order_choice(order, i)))
            g_ptr_array_add(names, (gpointer)case_order_choice(order, i)->name);
    return names;
}

double case_order_best_us(const CaseOrder *order)
{
    return order->choices->len ? case_order_choice(order, 0)->time_us : NAN;
}
