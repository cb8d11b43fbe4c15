#include "store/formats/export/columns.h"

#include "store/workload/metrics.h"
#include "store/workload/overlap.h"

const char *const summary_columns[] = {
    "median_us", "mean_us", "min_us", "max_us", "std_us", "p10_us", "p90_us", NULL,
};

double *summary_field(Summary *summary, size_t column)
{
    double *const fields[SUMMARY_COLUMN_COUNT] = {
        &summary->median_us, &summary->mean_us, &summary->min_us, &summary->max_us,
        &summary->std_us,    &summary->p10_us,  &summary->p90_us,
    };
    return fields[column];
}

const char *const metric_columns[] = {
    "tflops", "algbw_gbs", "busbw_gbs", "exposed_us", "overlap_efficiency", "speedup", NULL,
};

Metrics metrics_of(const ExtractCursor *visit)
{
    double time_us = measurement_time_us(visit->measurement);
    Overlap overlap = overlap_of(visit->run, visit->key, time_us);
    return (Metrics){{
        metric_tflops(visit->key, time_us),
        metric_algbw_gbs(visit->key, time_us),
        metric_busbw_gbs(visit->key, time_us),
        overlap.exposed_us,
        overlap.efficiency,
        overlap.speedup,
    }};
}

void write_identity_headings(CsvWriter *writer, const GPtrArray *label_keys)
{
    csv_write_texts(writer, (const char *[]){"run", "run_id", "started", "cluster", NULL});
    for (guint i = 0; i < label_keys->len; i++) {
        g_autofree char *heading = g_strconcat(LABEL_COLUMN_PREFIX, label_keys->pdata[i], NULL);
        csv_write_text(writer, heading);
    }
    csv_write_texts(writer, (const char *[]){"revision", "shared_gpu", NULL});
    csv_write_key_headings(writer);
    csv_write_texts(writer, (const char *[]){"round", "status", "reason", NULL});
}

void write_identity(CsvWriter *writer, const GPtrArray *label_keys, const ExtractCursor *visit)
{
    const Run *run = visit->run;
    g_autofree char *started = instant_format(run->started);
    csv_write_text(writer, run_title(run));
    csv_write_text(writer, run->id);
    csv_write_text(writer, started);
    csv_write_text(writer, run->cluster);
    for (guint i = 0; i < label_keys->len; i++)
        csv_write_text(writer, run_label(run, label_keys->pdata[i]));
    csv_write_integer(writer, run->revision);
    csv_write_boolean(writer, run->shared_gpu);
    csv_write_key(writer, visit->key);
    csv_write_integer(writer, visit->measurement->round);
    csv_write_text(writer, visit->measurement->status);
    csv_write_text(writer, visit->measurement->reason);
}

void write_summary_headings(CsvWriter *writer)
{
    csv_write_texts(writer, (const char *[]){"statistic", "rank_statistic", "iterations", NULL});
    csv_write_texts(writer, summary_columns);
}

void write_summary(CsvWriter *writer, const Measurement *measurement)
{
    csv_write_text(writer, measurement->statistic);
    csv_write_text(writer, measurement->rank_statistic);
    csv_write_integer(writer, measurement->iterations);
    Summary summary = measurement->summary;
    for (size_t i = 0; i < SUMMARY_COLUMN_COUNT; i++)
        csv_write_real(writer, *summary_field(&summary, i));
}

char *column_text(const Run *run, const RunCase *run_case, const char *key)
{
    g_autoptr(GPtrArray) values = query_values(run, run_case, key);
    return texts_join(values, ";");
}
