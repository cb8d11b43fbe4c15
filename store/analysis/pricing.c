#include "store/analysis/pricing.h"

#include "store/base/distributions.h"
#include "store/workload/params.h"

#include <math.h>

/* Smaller sizes lie on no line, since the library changes its protocol between them. */
#define LEAST_INTERPOLATED_BYTES (32 << 20)
#define WIDEST_INTERPOLATION 4

/* A size is rounded up to whole elements on every rank. */
#define ROUNDING_BYTES_A_RANK 8

static const CaseKey *key_at(const GPtrArray *keys, guint index)
{
    return keys->pdata[index];
}

static bool can_stand_for(const CaseKey *key, const Message *message, bool any_type)
{
    Grouping groups = case_grouping(key);
    return key->primitive == message->primitive && key->bytes > 0 && !key->place &&
           groups.size == message->ranks && groups.stride == message->stride &&
           (any_type || key->dtype == message->dtype);
}

static bool is_same_curve(const CaseKey *a, const CaseKey *b)
{
    return !(key_differences(a, b) & PARTS_BUT_SIZE);
}

static bool add_nearest(GArray *terms, const GPtrArray *keys, const Message *message, bool any_type)
{
    Term best = {.weight = 0};
    double least = INFINITY;
    double allowed = fmax(MERGED_SIZE_ERROR * (double)message->bytes,
                          ROUNDING_BYTES_A_RANK * (double)message->ranks);
    for (guint i = 0; i < keys->len; i++) {
        double distance = fabs((double)(key_at(keys, i)->bytes - message->bytes));
        if (distance <= allowed && distance < least &&
            can_stand_for(key_at(keys, i), message, any_type)) {
            best = (Term){i, message->count};
            least = distance;
        }
    }
    g_array_append_vals(terms, &best, best.weight > 0);
    return best.weight > 0;
}

static bool add_between(GArray *terms, const GPtrArray *keys, const Message *message, bool any_type)
{
    for (guint i = 1; i < keys->len; i++) {
        const CaseKey *low = key_at(keys, i - 1);
        const CaseKey *high = key_at(keys, i);
        if (low->bytes < LEAST_INTERPOLATED_BYTES || low->bytes > message->bytes ||
            high->bytes < message->bytes || high->bytes / WIDEST_INTERPOLATION > low->bytes ||
            !is_same_curve(low, high) || !can_stand_for(low, message, any_type))
            continue;
        double share = (double)(message->bytes - low->bytes) / (double)(high->bytes - low->bytes);
        const Term both[] = {{i - 1, message->count * (1 - share)}, {i, message->count * share}};
        g_array_append_vals(terms, both, G_N_ELEMENTS(both));
        return true;
    }
    return false;
}

GArray *terms_find(const GArray *messages, const GPtrArray *keys, GArray *unpriced)
{
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(Term));
    for (guint i = 0; i < messages->len; i++) {
        const Message *message = message_at(messages, i);
        if (!add_nearest(terms, keys, message, false) &&
            !add_between(terms, keys, message, false) && !add_nearest(terms, keys, message, true) &&
            !add_between(terms, keys, message, true))
            g_array_append_vals(unpriced, message, 1);
    }
    return terms;
}

static const CaseSide *side_of(const GArray *terms, guint index, const GPtrArray *sides)
{
    return sides->pdata[term_at(terms, index)->index];
}

/* Each total follows a launch of the case that weighs most. A case that ran in other launches lends
 * its own in turn, so that what they differ by is not lost. */
CaseSide terms_total(const GArray *terms, const GPtrArray *sides)
{
    guint heaviest = 0;
    for (guint i = 0; i < terms->len; i++)
        if (term_at(terms, i)->weight * side_of(terms, i, sides)->time_us >
            term_at(terms, heaviest)->weight * side_of(terms, heaviest, sides)->time_us)
            heaviest = i;
    const CaseSide *lead = side_of(terms, heaviest, sides);
    CaseSide total = *lead;
    total.launches = g_new(Launch, lead->count);
    total.count = 0;
    each_launch(launch, lead)
        if (launch_is_used(launch)) {
            total.launches[total.count] = *launch;
            total.launches[total.count++].time_us = 0;
        }
    for (guint i = 0; i < terms->len; i++) {
        g_autoptr(GPtrArray) used = g_ptr_array_new();
        each_launch(launch, side_of(terms, i, sides))
            if (launch_is_used(launch))
                g_ptr_array_add(used, launch);
        for (size_t j = 0; j < total.count; j++)
            total.launches[j].time_us +=
                term_at(terms, i)->weight * (used->len == total.count
                                                 ? ((const Launch *)used->pdata[j])->time_us
                                                 : side_of(terms, i, sides)->time_us);
    }
    double logs = 0;
    each_launch(launch, &total)
        logs += log(launch->time_us);
    total.used = total.count;
    total.time_us = exp(logs / (double)total.count);
    return total;
}

static int greatest_first(gconstpointer a, gconstpointer b)
{
    double sizes[] = {fabs(((const Share *)a)->added_us), fabs(((const Share *)b)->added_us)};
    return (sizes[0] < sizes[1]) - (sizes[0] > sizes[1]);
}

static void find_shares(Price *price, const GArray *terms, const GPtrArray *results)
{
    g_autofree double *weights = g_new0(double, results->len);
    for (guint i = 0; i < terms->len; i++)
        weights[term_at(terms, i)->index] += term_at(terms, i)->weight;
    for (guint i = 0; i < results->len; i++) {
        const CaseResult *result = results->pdata[i];
        Share share = {result, weights[i] * (result->candidate.time_us - result->baseline.time_us)};
        g_array_append_vals(price->shares, &share, weights[i] > 0);
        price->is_unfit |=
            weights[i] > 0 && (result->rerun >= RERUN_STRAY || result->rerun == RERUN_SPLIT);
    }
    g_array_sort(price->shares, greatest_first);
}

/* One launch can be slow as a whole, so it proves no slowdown. */
static void judge(Price *price, const CaseKey *key, const CaseSide *totals, double threshold)
{
    g_autoptr(GArray) contrasts = contrasts_new();
    contrasts_add(contrasts, key, &totals[0], &totals[1], NULL);
    contrasts_weigh(contrasts);
    const Contrast *contrast = contrast_at(contrasts, 0);
    price->baseline_us = totals[0].time_us;
    price->candidate_us = totals[1].time_us;
    price->change = contrast_interval(contrast);
    price->p_slower = student_tail((contrast->estimate - log1p(threshold)) /
                                       hypot(contrast->error, contrast->unseen),
                                   contrast->freedom);
    price->verdict = price->p_slower < SIGNIFICANCE                           ? VERDICT_REGRESSED
                     : price->change.ratio > 1 + fmax(MOST_HIDDEN, threshold) ? VERDICT_SUSPECT
                     : price->change.high * (1 + threshold) < 1               ? VERDICT_IMPROVED
                     : price->change.high < 1 + threshold                     ? VERDICT_NOT_SLOWER
                                                          : VERDICT_INCONCLUSIVE;
}

Price *price_new(const Comparison *comparison, const GArray *messages)
{
    Price *price = g_new(Price, 1);
    *price = (Price){NAN,
                     NAN,
                     {NAN, NAN, NAN},
                     VERDICT_INCONCLUSIVE,
                     NAN,
                     .shares = g_array_new(FALSE, FALSE, sizeof(Share)),
                     .unpriced = g_array_new(FALSE, FALSE, sizeof(Message))};
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GPtrArray) baselines = g_ptr_array_new();
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        if (!case_was_tested(result) || result->baseline.use == USE_FOR_SHOW ||
            result->candidate.use == USE_FOR_SHOW)
            continue;
        g_ptr_array_add(results, result);
        g_ptr_array_add(keys, &result->key);
        g_ptr_array_add(baselines, &result->baseline);
        g_ptr_array_add(candidates, &result->candidate);
    }
    g_autoptr(GArray) terms = terms_find(messages, keys, price->unpriced);
    /* What is unpriced may be so because it was disturbed. */
    price->is_unfit = price->unpriced->len && comparison->reruns[RERUN_DISTURBED];
    price->verdict = price->is_unfit ? VERDICT_SUSPECT : price->verdict;
    price->may_hide_slowdown = price->unpriced->len && comparison->counts[VERDICT_REGRESSED];
    if (terms->len == 0)
        return price;
    CaseSide totals[] = {terms_total(terms, baselines), terms_total(terms, candidates)};
    find_shares(price, terms, results);
    judge(price, key_at(keys, term_at(terms, 0)->index), totals, comparison->threshold);
    if (price->is_unfit)
        price->verdict = VERDICT_SUSPECT;
    g_free(totals[0].launches);
    g_free(totals[1].launches);
    return price;
}

void price_free(Price *price)
{
    g_array_unref(price->shares);
    g_array_unref(price->unpriced);
    g_free(price);
}
