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
