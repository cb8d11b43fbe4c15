/* What many cases show together. Their mean is steadier than any of them, so it can prove a small
 * slowdown, or its absence, where no single case can. */
#include "store/analysis/comparison/rule.h"
#include "store/base/distributions.h"

#include <math.h>

/* A part is tested from so many cases, and such a share of the sweep. To hold up a PASS it needs a
 * dozen, or a third of the sweep, since the mean of fewer is hardly steadier than one case. */
#define LEAST_CASES 6
#define LEAST_SHARE 0.05
#define BROAD_CASES 12

/* So many suspect cases must be measured again, even if they share nothing. */
#define SUSPECT_SHARE 0.2

#define PARTS_WITH_VALUES (PARTS_ALL & ~(PART_BYTES | PART_PLACE))

static const CaseResult *result_at(const GPtrArray *contrasts, guint index)
{
    return ((const Contrast *)contrasts->pdata[index])->owner;
}

static void portion_clear(gpointer portion)
{
    g_ptr_array_unref(((Portion *)portion)->contrasts);
}

/* Adds the cases from `first` to before `end`, if they are a broad part of `all`. */
static void add_portion(GArray *portions, const GPtrArray *all, guint first, guint end,
                        const char *kind, const char *condition)
{
    guint count = end - first;
    if (count < LEAST_CASES || count < LEAST_SHARE * all->len || count == all->len)
        return;
    g_autofree char *name = g_strdup_printf("the %u %scases%s", count, kind, condition);
    Portion portion = {text_intern(name), g_ptr_array_new()};
    for (guint i = first; i < end; i++)
        g_ptr_array_add(portion.contrasts, all->pdata[i]);
    g_array_append_val(portions, portion);
}

static int by_time(gconstpointer a, gconstpointer b)
{
    const CaseSide *const *first = (*(Contrast *const *)a)->sides;
    const CaseSide *const *second = (*(Contrast *const *)b)->sides;
    double times[] = {first[0]->time_us * first[1]->time_us,
                      second[0]->time_us * second[1]->time_us};
    return (times[0] > times[1]) - (times[0] < times[1]);
}

static int by_part(gconstpointer a, gconstpointer b, gpointer part)
{
    const CaseKey *keys[] = {(*(Contrast *const *)a)->key, (*(Contrast *const *)b)->key};
    if (!((const KeyPart *)part)->is_number)
        return g_strcmp0(key_part_text(part, keys[0]), key_part_text(part, keys[1]));
    int64_t numbers[] = {key_part_number(part, keys[0]), key_part_number(part, keys[1])};
    return (numbers[0] > numbers[1]) - (numbers[0] < numbers[1]);
}

static void add_values(GArray *portions, GPtrArray *all, const KeyPart *part)
{
    g_ptr_array_sort_with_data(all, by_part, (gpointer)part);
    for (guint first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && by_part(&all->pdata[first], &all->pdata[end], (gpointer)part) == 0)
            end++;
        g_autofree char *value = key_part_format(part, &result_at(all, first)->key);
        g_autofree char *condition = g_strconcat(" with ", part->name, "=", value, NULL);
        if (value)
            add_portion(portions, all, first, end, "", condition);
    }
}

/* The whole sweep, its shorter and its longer half, and the cases of each value of a key's part. */
static GArray *portions_of(const GArray *contrasts)
{
    GArray *portions = g_array_new(FALSE, FALSE, sizeof(Portion));
    g_array_set_clear_func(portions, portion_clear);
    g_autoptr(GPtrArray) all = contrasts_list(contrasts);
    Parts varying = 0;
    for (guint i = 0; i < all->len; i++)
        varying |= key_differences(&result_at(all, i)->key, &result_at(all, 0)->key);
    g_array_append_vals(portions, &(Portion){NULL, g_ptr_array_copy(all, NULL, NULL)}, 1);
    g_ptr_array_sort(all, by_time);
    add_portion(portions, all, 0, all->len / 2, "shortest ", "");
    add_portion(portions, all, all->len / 2, all->len, "longest ", "");
    for (unsigned p = 0; p < KEY_PART_COUNT; p++)
        if (varying & PARTS_WITH_VALUES & 1U << p)
            add_values(portions, all, &key_parts[p]);
    return portions;
}

/* A few cases that moved far can carry a mean, so most of them must be beyond their margins. */
static Verdict judge_portion(const Portion *portion, guint count, guint cases, BroadPart *part)
{
    const GPtrArray *contrasts = portion->contrasts;
    Contrast mean = contrasts_mean(contrasts);
    double margin = 0;
    guint beyond = 0;
    for (guint i = 0; i < contrasts->len; i++) {
        const CaseResult *result = result_at(contrasts, i);
        margin += result->margin / contrasts->len;
        beyond += !result->provisional && log(result->ratio) > result->margin;
    }
    double p = student_tail((mean.estimate - margin) / mean.error, mean.freedom);
    *part = (BroadPart){portion->name, contrast_interval(&mean), .p_slower = count * p};
    if (contrasts->len >= LEAST_CASES && 2 * beyond > contrasts->len && p < SIGNIFICANCE)
        return part->p_slower < SIGNIFICANCE ? VERDICT_REGRESSED : VERDICT_SUSPECT;
    bool is_broad = contrasts->len >= MIN(BROAD_CASES, cases / 3);
    return !is_broad || log(part->change.high) < margin ? VERDICT_NOT_SLOWER : VERDICT_INCONCLUSIVE;
}

static bool could_hide_much(const CaseResult *result)
{
    return result->verdict == VERDICT_INCONCLUSIVE &&
           (result->baseline.is_split || result->candidate.is_split ||
            !(log(result->ratio_high) < fmax(log1p(MOST_HIDDEN), result->margin)));
}

void judge_sweep(Comparison *comparison, const GArray *contrasts)
{
    if (contrasts->len == 0)
        return;
    g_autoptr(GArray) portions = portions_of(contrasts);
    for (guint i = 0; i < portions->len; i++) {
        BroadPart part;
        Verdict verdict = judge_portion(&g_array_index(portions, Portion, i), portions->len,
                                        contrasts->len, &part);
        comparison->overall = i == 0 ? part.change : comparison->overall;
        if (verdict < comparison->together ||
            (verdict == comparison->together &&
             part.change.low > comparison->worst_part.change.ratio)) {
            comparison->together = verdict;
            comparison->worst_part = part;
            comparison->worst_part.verdict = verdict;
        }
    }
    size_t suspect = 0;
    bool hides = false;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        suspect += result->verdict == VERDICT_SUSPECT && !result->provisional;
        hides |= could_hide_much(result);
    }
    if (suspect >= LEAST_CASES && (double)suspect >= SUSPECT_SHARE * contrasts->len)
        comparison->together = MIN(comparison->together, VERDICT_SUSPECT);
    find_slow_hosts(comparison, portions);
    comparison->is_cleared = comparison->together == VERDICT_NOT_SLOWER && !hides &&
                             comparison_verdict(comparison) > VERDICT_SUSPECT;
}
