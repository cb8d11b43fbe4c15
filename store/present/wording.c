#include "store/present/wording.h"

#include "store/base/text.h"
#include "store/present/rate.h"

#include <math.h>

char *number_format(double value, const char *unit)
{
    if (!isfinite(value))
        return g_strdup("-");
    return g_strdup_printf(fabs(value) >= 99.95 ? "%.0f%s%s" : "%#.3g%s%s", value, *unit ? " " : "",
                           unit);
}

char *share_format(double fraction)
{
    return isfinite(fraction) ? g_strdup_printf("%.0f%%", round(100 * fraction) + 0.0)
                              : g_strdup("-");
}

char *rate_format(const CaseKey *key, double time_us)
{
    const Rate *rate = rate_for(key);
    return rate && time_us > 0 ? number_format(rate->of(key, time_us), rate->unit) : NULL;
}

GPtrArray *runs_fact_texts(const GPtrArray *runs, const char *kind, const char *name)
{
    GPtrArray *texts = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_extend_and_steal(texts, run_fact_texts(runs->pdata[i], kind, name));
    texts_sort_unique(texts);
    return texts;
}

static void add_dates(GString *text, const Run *oldest, const Run *newest)
{
    if (oldest->started == NO_VALUE)
        return;
    g_autofree char *first = date_format(oldest->started, "%Y-%m-%d");
    g_autofree char *last = date_format(newest->started, "%Y-%m-%d");
    g_string_append_printf(text, " · %s", first);
    if (!g_str_equal(first, last))
        g_string_append_printf(text, " to %s", last);
}

/* Names the one value, or counts several. False if there is none. */
static bool add_fact(GString *text, const GPtrArray *runs, const char *name, const char *plural)
{
    g_autoptr(GPtrArray) values = runs_fact_texts(runs, FACT_OBSERVED, name);
    if (values->len == 1)
        g_string_append_printf(text, " · %s", (const char *)values->pdata[0]);
    else if (values->len > 1)
        g_string_append_printf(text, " · %u %s", values->len, plural);
    return values->len > 0;
}

char *runs_describe(const GPtrArray *runs)
{
    g_autofree char *count = count_format(runs->len, "run");
    GString *text = g_string_new(count);
    if (runs->len > 0)
        add_dates(text, runs->pdata[0], runs->pdata[runs->len - 1]);
    add_fact(text, runs, "host", "hosts");
    return g_string_free(text, false);
}

char *runs_describe_devices(const GPtrArray *runs)
{
    GString *text = g_string_new(NULL);
    if (!add_fact(text, runs, "gpu", "kinds of GPU"))
        add_fact(text, runs, "cpu", "kinds of CPU");
    return g_string_free(text, false);
}

char *stage_describe(const Stage *stage)
{
    g_autofree char *ranks = count_format((size_t)stage->ranks, "rank");
    g_autofree char *nodes = count_format((size_t)stage->nodes, "node");
    return g_strconcat(ranks, stage->nodes == NO_VALUE ? NULL : " on ", nodes, NULL);
}

char *scaling_name(const Names *names, const Scaling *scaling)
{
    if (!scaling->model)
        return names_describe(names, &scaling->key, PARTS_ALL);
    g_autofree char *layer = names_layer(names, scaling->model, &scaling->key);
    return g_strconcat("a layer of ", layer, NULL);
}

GPtrArray *stalls_describe(const Names *names, const GPtrArray *scalings, double threshold)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < scalings->len; i++) {
        const Scaling *scaling = scalings->pdata[i];
        const Stage *rival = NULL;
        const Stage *stall = scaling_stall(scaling, threshold, &rival);
        if (!stall)
            continue;
        g_autofree char *name = scaling_name(names, scaling);
        g_autofree char *more = stage_describe(stall);
        g_autofree char *fewer = stage_describe(rival);
        g_autofree char *slow = duration_format(stall->value);
        g_autofree char *fast = duration_format(rival->value);
        g_ptr_array_add(
            texts, g_strdup_printf("More %s gain nothing for %s: %s with %s, against %s with %s.",
                                   stall->nodes > rival->nodes ? "nodes" : "ranks", name, slow,
                                   more, fast, fewer));
    }
    return texts;
}

char *cliff_describe(const Names *names, const Cliff *cliff)
{
    g_autofree char *name = names_describe(names, &cliff->first->key, PARTS_BUT_SIZE);
    g_autofree char *first = case_key_size_text(&cliff->first->key);
    g_autofree char *last = case_key_size_text(&cliff->last->key);
    g_autofree char *larger = case_key_size_text(&cliff->larger->key);
    bool is_one = cliff->first == cliff->last;
    return g_strdup_printf(
        "In %s, %s%s%s take%s %.1f times as long as %s, or more. Look for a badly "
        "placed switch of algorithm.",
        name, first, is_one ? "" : " to ", is_one ? "" : last, is_one ? "s" : "",
        floor(10 * cliff->ratio) / 10, larger);
}

char *schedules_describe_best(const Names *names, const CaseOrder *order)
{
    if (order->choices->len == 0)
        return g_strdup("none ran");
    g_autoptr(GPtrArray) best = g_ptr_array_new();
    guint disturbed = 0;
    for (guint i = 1; i < order->choices->len; i++) {
        const Choice *choice = case_order_choice(order, i);
        disturbed += choice->disturbed;
        if (choice_is_best(choice) && !choice->disturbed)
            g_ptr_array_add(best, (gpointer)names_impl(names, choice->name));
    }
    const char *fastest = names_impl(names, case_order_choice(order, 0)->name);
    g_autofree char *tied = text_list(best, 3);
    g_autofree char *unjudged =
        disturbed ? g_strdup_printf("; %u disturbed, and not judged", disturbed) : NULL;
    return g_strconcat(fastest, best->len ? ", tied with " : "", best->len ? tied : "", unjudged,
                       NULL);
}
