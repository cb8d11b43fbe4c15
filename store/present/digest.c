#include "store/present/digest.h"

#include <inttypes.h>
#include <math.h>

#define MAX_RANKS_LISTED 8
#define MAX_DATES_LISTED 3
#define UNREMARKABLE_CASES_SHOWN 5

/* Kinds of case that share the rows: the verdicts, and the unstable cases among those that pass. */
#define KIND_UNSTABLE VERDICT_COUNT
#define KIND_COUNT (VERDICT_COUNT + 1)

static size_t kind_of(const CaseResult *result)
{
    return result->unstable && result->verdict > VERDICT_SUSPECT ? KIND_UNSTABLE : result->verdict;
}

/* Deals rows to the kinds in turn, and gives the number that are left. */
static size_t deal_rows(const size_t *counts, size_t *rows, const size_t *kinds, size_t kind_count,
                        size_t left)
{
    for (size_t before = 0; before != left;) {
        before = left;
        for (const size_t *kind = kinds; left && kind < kinds + kind_count; kind++)
            if (rows[*kind] < counts[*kind]) {
                rows[*kind]++;
                left--;
            }
    }
    return left;
}

GPtrArray *cases_to_show(const Comparison *comparison, size_t limit)
{
    static const size_t faults[] = {VERDICT_FAILED, VERDICT_REGRESSED, VERDICT_MISSING,
                                    VERDICT_SUSPECT, KIND_UNSTABLE};
    static const size_t news[] = {VERDICT_IMPROVED, VERDICT_INCONCLUSIVE};
    static const size_t rest[] = {VERDICT_NOT_SLOWER, VERDICT_NEW, VERDICT_SKIPPED};
    g_autoptr(GPtrArray) all = comparison_worst_first(comparison);
    if (all->len <= limit)
        return g_steal_pointer(&all);

    size_t counts[KIND_COUNT] = {0};
    for (guint i = 0; i < all->len; i++)
        counts[kind_of(all->pdata[i])]++;
    size_t rows[KIND_COUNT] = {0};
    size_t left = deal_rows(counts, rows, faults, G_N_ELEMENTS(faults), limit);
    size_t extra = MIN(left, UNREMARKABLE_CASES_SHOWN);
    /* Beside a fault, a case that is merely noisy would only distract. */
    bool has_faults = left < limit;
    if (deal_rows(counts, rows, news, has_faults ? 1 : G_N_ELEMENTS(news), extra) == extra &&
        !has_faults)
        deal_rows(counts, rows, rest, G_N_ELEMENTS(rest), extra);

    GPtrArray *shown = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (rows[kind_of(all->pdata[i])]) {
            rows[kind_of(all->pdata[i])]--;
            g_ptr_array_add(shown, all->pdata[i]);
        }
    return shown;
}

void append_share(GString *text, size_t count, size_t total)
{
    if (count < total)
        g_string_append_printf(text, "%zu of %zu cases", count, total);
    else if (total > 2)
        g_string_append_printf(text, "all %zu cases", total);
    else
        g_string_append(text, total == 2 ? "both cases" : "the only case");
}

char *counts_describe(const Comparison *comparison)
{
    GString *text = g_string_new(NULL);
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (comparison->counts[verdict])
            g_string_append_printf(text, "%s%zu %s", text->len ? ", " : "",
                                   comparison->counts[verdict], verdict_names[verdict]);
    if (comparison->unstable_count)
        g_string_append_printf(text, "; %zu unstable", comparison->unstable_count);
    g_string_append_printf(text, " (threshold %g%%)", 100 * comparison->threshold);
    return g_string_free(text, FALSE);
}

static const char *side_value(const Side *side)
{
    return g_str_has_prefix(side->name, LABEL_SIDE "=") ? strchr(side->name, '=') + 1 : NULL;
}

bool change_is_varied(const Comparison *comparison, const EnvironmentChange *change)
{
    return change->requested &&
           g_strcmp0(side_value(&comparison->baseline),
                     change->baseline ? change->baseline : NOT_SET) == 0 &&
           g_strcmp0(side_value(&comparison->candidate),
                     change->candidate ? change->candidate : NOT_SET) == 0;
}

char *side_title(const Comparison *comparison, const Side *side)
{
    for (guint i = 0; i < comparison->environment_changes->len; i++) {
        const EnvironmentChange *change = comparison->environment_changes->pdata[i];
        if (change_is_varied(comparison, change))
            return g_strconcat(change->key, "=", side_value(side), NULL);
    }
    return g_strdup(side->name);
}

char *side_describe(const Side *side)
{
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    for (guint i = 0; i < side->runs->len; i++) {
        int64_t started = ((const Run *)side->runs->pdata[i])->started;
        g_autofree char *start = date_format(started, DATE_AND_TIME);
        if (started != NO_VALUE)
            g_ptr_array_add(starts, (gpointer)intern(start));
    }
    texts_sort_unique(starts);

    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u run%s", side->runs->len, text_plural(side->runs->len));
    if (starts->len == 0)
        return g_string_free(text, FALSE);
    const char *first = starts->pdata[0];
    const char *last = starts->pdata[starts->len - 1];
    size_t day_length = strlen("2000-01-01 ");
    bool same_day = strncmp(first, last, day_length) == 0;
    g_autofree char *list = text_list(starts, MAX_DATES_LISTED);
    if (first != last && (same_day || starts->len > MAX_DATES_LISTED))
        g_string_append_printf(text, ", %s to %s UTC", first, same_day ? last + day_length : last);
    else
        g_string_append_printf(text, ", %s UTC", list);
    return g_string_free(text, FALSE);
}

char *series_describe(const CaseKey *key)
{
    CaseKey series = key_without(key, PARTS_SIZE);
    return case_key_name(&series, " ", ", ");
}

char *case_test_name(const CaseKey *key)
{
    g_autofree char *series = series_describe(key);
    g_autofree char *size = case_key_size_text(key);
    GString *name = g_string_new(series);
    if (*size)
        g_string_append_printf(name, ", %s", size);
    if (key->bytes != NO_VALUE)
        g_string_append_printf(name, " (%" G_GINT64_FORMAT " bytes)", key->bytes);
    return g_string_free(name, FALSE);
}

char *case_change_describe(const CaseResult *result)
{
    Units units = {.greatest_ratio = result->ratio};
    g_autofree char *change = units_ratio(&units, result->ratio);
    g_autofree char *interval = units_interval(&units, result->ratio_low, result->ratio_high);
    return g_strconcat(change, interval ? " (" : NULL, interval, ")", NULL);
}

const char *instability_describe(const CaseResult *result)
{
    if (!result->unstable)
        return NULL;
    g_autofree char *mean = ratio_format(result->mean_ratio);
    g_autofree char *text = g_strconcat("slow iterations put the mean at ", mean, NULL);
    return intern(text);
}

char *slow_ranks_describe(const CaseResult *result, size_t limit)
{
    g_autoptr(GPtrArray) ranks = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; result->slow_ranks && i < result->slow_ranks->len; i++)
        g_ptr_array_add(ranks,
                        g_strdup_printf("%" PRId64, g_array_index(result->slow_ranks, int64_t, i)));
    g_autofree char *list = text_list(ranks, limit);
    return ranks->len ? g_strdup_printf("slow rank%s %s", text_plural(ranks->len), list)
                      : g_strdup("");
}

char *case_notes(const CaseResult *result)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    if (!case_was_tested(result))
        g_string_append(notes, result->reason);
    else if (result->rerun)
        g_string_append(notes, "measure again");
    if (result->unstable)
        g_string_append_printf(notes, "%sunstable: %s", notes->len ? "; " : "",
                               instability_describe(result));
    g_autofree char *ranks = slow_ranks_describe(result, MAX_RANKS_LISTED);
    if (*ranks)
        g_string_append_printf(notes, "%s%s", notes->len ? "; " : "", ranks);
    return g_strdup(notes->str);
}

char *change_describe_interval(RatioInterval change)
{
    g_autofree char *ratio = ratio_format(change.ratio);
    g_autofree char *low = ratio_format(change.low);
    g_autofree char *high = ratio_format(change.high);
    return isnan(change.ratio) ? NULL
                               : g_strdup_printf("%s (90%% interval %s to %s)", ratio, low, high);
}

char *overall_describe(const Comparison *comparison)
{
    if (comparison->price)
        return NULL;
    bool lacks_launch = false;
    for (guint i = 0; i < comparison->cases->len; i++)
        each_launch(launch, &comparison_case(comparison, i)->candidate)
            lacks_launch |= launch->left_out == LEFT_OUT_SLOW;
    g_autofree char *figure = change_describe_interval(comparison->overall);
    return figure
               ? g_strconcat(figure, " in time, as the geometric mean of the cases",
                             lacks_launch ? ", without the candidate's slow launches" : NULL, NULL)
               : NULL;
}
