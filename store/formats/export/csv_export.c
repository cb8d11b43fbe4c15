/* CSV with a row for each measurement. */
#include "store/formats/export/columns.h"
#include "store/formats/export/exporter.h"

static bool write_csv(const Extract *extract, FILE *stream, GError **error)
{
    (void)error;
    CsvWriter writer = {.stream = stream};
    g_autoptr(GPtrArray) label_keys = extract_label_keys(extract);
    write_identity_headings(&writer, label_keys);
    write_summary_headings(&writer);
    csv_write_texts(&writer, metric_columns);
    csv_end_row(&writer);

    for (ExtractCursor at = {0}; !ferror(stream) && extract_next(extract, &at);) {
        write_identity(&writer, label_keys, &at);
        write_summary(&writer, at.measurement);
        Metrics metrics = metrics_of(&at);
        for (size_t i = 0; i < METRIC_COLUMN_COUNT; i++)
            csv_write_real(&writer, metrics.values[i]);
        csv_end_row(&writer);
    }
    return true;
}

const Exporter csv_exporter = {.name = "csv", .write = write_csv};
