#include "store/present/explain/workload.h"

#include "store/present/digest.h"

#include <math.h>

#define MAX_NAMED 4
#define MOST_OF_THE_CHANGE 0.8

void explain_unpriced(GPtrArray *findings, const GArray *unpriced)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < unpriced->len; i++) {
        const Message *message = message_at(unpriced, i);
        g_autofree char *size = bytes_format(message->bytes);
        g_ptr_array_add(names, g_strdup_printf("%s of %s on %" G_GINT64_FORMAT " ranks",
                                               message->primitive, size, message->ranks));
    }
    g_autofree char *list = text_list(names, MAX_NAMED);
    if (names->len)
        findings_add(findings, FINDING_WARNING,
                     "The total lacks %s. Measure the job's own sizes with 'ddlb-run --workload'.",
                     list);
}

static void explain_shares(GPtrArray *findings, const Price *price)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    double change = price->candidate_us - price->baseline_us;
    double told = 0;
    for (guint i = 0;
         i < price->shares->len && names->len < MAX_NAMED && told / change < MOST_OF_THE_CHANGE;
         i++) {
        const Share *share = &g_array_index(price->shares, Share, i);
        g_autofree char *size = case_key_size_text(&share->result->key);
        g_autofree char *time = duration_format(fabs(share->added_us));
        g_ptr_array_add(names, g_strdup_printf("%s of %s (%s%s)", share->result->key.primitive,
                                               size, share->added_us < 0 ? "-" : "+", time));
        told += share->added_us;
    }
    g_autofree char *list = text_list(names, MAX_NAMED);
    if (names->len && (price->change.low > 1 || price->change.high < 1))
        findings_add(findings, FINDING_COMPONENT, "What moves a step most: %s.", list);
}

void explain_workload(Comparison *comparison)
{
    static const char *const verdicts[VERDICT_COUNT] = {
        [VERDICT_REGRESSED] = "That is slower than the threshold allows.",
        [VERDICT_SUSPECT] = "The launches cannot be relied on yet, so measure again.",
        [VERDICT_INCONCLUSIVE] = "More launches would tell whether that is within the threshold.",
        [VERDICT_IMPROVED] = "That is faster.",
        [VERDICT_NOT_SLOWER] = "That is within the threshold.",
    };
    const Price *price = comparison->price;
    explain_unpriced(comparison->findings, price->unpriced);
    explain_shares(comparison->findings, price);
    findings_add(comparison->findings, FINDING_TRUST,
                 "This is time spent communicating, and how much of it the job feels depends on "
                 "its overlap.");
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *failed = count_format(comparison->counts[VERDICT_FAILED], "case");
    g_autofree char *before = duration_format(price->baseline_us);
    g_autofree char *after = duration_format(price->candidate_us);
    g_autofree char *change = change_describe_interval(price->change);
    if (comparison->counts[VERDICT_FAILED])
        g_string_printf(text, "%s failed. ", failed);
    if (change)
        g_string_append_printf(text, "A step's communication takes %s where it took %s: %s. %s",
                               after, before, change, verdicts[price->verdict]);
    else
        g_string_append(text, price->is_unfit
                                  ? "Other processes disturbed the launches, so measure again."
                                  : "Nothing of the workload was timed on both sides.");
    if (change && price->unpriced->len)
        g_string_append_printf(text, " %u of its messages could not be priced.",
                               price->unpriced->len);
    if (price->may_hide_slowdown && price->verdict != VERDICT_REGRESSED)
        g_string_append(text, " Some cases regressed, so measure the job's own sizes.");
    if (comparison_lost(comparison) || comparison->reruns[RERUN_UNFINISHED])
        g_string_append(text, " A launch is lost or unfinished.");
    comparison->headline = g_strdup(text->str);
}
