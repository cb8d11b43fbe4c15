/* A row for every case of every comparison, or the rows of an answer. */
#include "store/formats/export/csv_writer.h"
#include "store/present/answer.h"
#include "store/present/digest.h"
#include "store/present/format.h"
#include "store/workload/metrics.h"

#include <inttypes.h>

static void write_case(CsvWriter *writer, const Comparison *comparison, const CaseResult *result,
                       const char *skipped)
{
    csv_write_text(writer, comparison->baseline.name);
    csv_write_text(writer, comparison->candidate.name);
    csv_write_text(writer, comparison->within);
    csv_write_key(writer, &result->key);
    csv_write_text(writer, verdict_names[result->verdict]);
    csv_write_text(writer, result->reason);
    csv_write_text(writer, result->uses_means ? "mean" : "median");
    csv_write_real(writer, result->baseline.time_us);
    csv_write_real(writer, result->candidate.time_us);
    csv_write_integer(writer, (int64_t)result->baseline.used);
    csv_write_integer(writer, (int64_t)result->candidate.used);
    csv_write_real(writer, result->ratio);
    csv_write_real(writer, result->ratio_low);
    csv_write_real(writer, result->ratio_high);
    csv_write_real(writer, result->p_slower);
    csv_write_real(writer, result->detectable);
    csv_write_boolean(writer, result->provisional);
    csv_write_boolean(writer, result->unstable);
    csv_write_text(writer, instability_describe(result));

    g_autoptr(GString) ranks = g_string_new(NULL);
    for (guint i = 0; result->slow_ranks && i < result->slow_ranks->len; i++)
        g_string_append_printf(ranks, "%s%" PRId64, i ? " " : "",
                               g_array_index(result->slow_ranks, int64_t, i));
    csv_write_text(writer, ranks->len ? ranks->str : NULL);
    csv_write_boolean(writer, result->disturbed);
    csv_write_boolean(writer, result->rerun);
    Bandwidth bandwidth = metric_bandwidth(&result->key, result->candidate.time_us);
    csv_write_real(writer, metric_bandwidth(&result->key, result->baseline.time_us).value);
    csv_write_real(writer, bandwidth.value);
    csv_write_text(writer, bandwidth.unit);
    csv_write_text(writer, skipped);
    csv_write_real(writer, comparison->overall.ratio);
    csv_write_real(writer, comparison->overall.low);
    csv_write_real(writer, comparison->overall.high);
    csv_end_row(writer);
}

static void write_comparisons(CsvWriter *writer, const GPtrArray *comparisons, const char *skipped)
{
    static const char *const sides[] = {"baseline", "candidate", "within", NULL};
    static const char *const results[] = {
        "verdict",
        "reason",
        "statistic",
        "baseline_us",
        "candidate_us",
        "baseline_launches",
        "candidate_launches",
        "ratio",
        "ratio_low",
        "ratio_high",
        "p_slower",
        "detectable_ratio",
        "provisional",
        "unstable",
        "instability",
        "slow_ranks",
        "disturbed",
        "rerun",
        "baseline_bandwidth",
        "candidate_bandwidth",
        "bandwidth_unit",
        "skipped_inputs",
        "overall_ratio",
        "overall_ratio_low",
        "overall_ratio_high",
        NULL,
    };
    csv_write_texts(writer, sides);
    csv_write_key_headings(writer);
    csv_write_texts(writer, results);
    csv_end_row(writer);
    for (guint i = 0; i < comparisons->len; i++) {
        const Comparison *comparison = comparisons->pdata[i];
        for (guint j = 0; j < comparison->cases->len; j++)
            write_case(writer, comparison, comparison_case(comparison, j), skipped);
    }
}

/* A file has one set of columns, so of two questions it holds the first. */
static void write_answers(CsvWriter *writer, const GPtrArray *answers, const char *skipped)
{
    const Presenter *presenter = ((const Answer *)answers->pdata[0])->presenter;
    csv_write_text(writer, "within");
    if (presenter->csv_has_key)
        csv_write_key_headings(writer);
    csv_write_texts(writer, presenter->csv_headings);
    csv_write_text(writer, "skipped_inputs");
    csv_end_row(writer);
    writer->trailer = NAMES(skipped ? skipped : "");
    for (guint i = 0; i < answers->len; i++)
        if (((const Answer *)answers->pdata[i])->presenter == presenter)
            presenter->write_rows(answers->pdata[i], writer);
    writer->trailer = NULL;
}

static void write_csv(const Analysis *analysis, FILE *stream)
{
    CsvWriter writer = {.stream = stream};
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(SkippedInput));
    for (guint i = 0; i < analysis->selections->len; i++) {
        const GArray *own = ((const Selection *)analysis->selections->pdata[i])->dataset->skipped;
        g_array_append_vals(all, own->data, own->len);
    }
    g_autofree char *skipped = skipped_describe(all);
    g_autoptr(GPtrArray) answers = answers_new(analysis);
    if (answers->len)
        write_answers(&writer, answers, skipped);
    else
        write_comparisons(&writer, analysis->comparisons, skipped);
}

const Format csv_format = {.name = "csv", .write = write_csv};
