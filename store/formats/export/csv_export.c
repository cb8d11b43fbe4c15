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
    csv_write_text(&writer, "best");
    if (extract->columns)
        csv_write_texts(&writer, extract->columns);
    csv_end_row(&writer);

    for (ExtractCursor at = {0}; !ferror(stream) && extract_next(extract, &at);) {
        write_identity(&writer, label_keys, &at);
        write_summary(&writer, at.measurement);
        Metrics metrics = metrics_of(&at);
        for (size_t i = 0; i < METRIC_COLUMN_COUNT; i++)
            csv_write_real(&writer, metrics.values[i]);
        int standing = extract_standing(extract, at.run_case);
        csv_write_text(&writer, standing == 0 ? NULL : standing == 1 ? "false" : "true");
        for (const char *const *key = extract->columns; key && *key; key++) {
            g_autofree char *text = column_text(at.run, at.run_case, *key);
            csv_write_text(&writer, text);
        }
        csv_end_row(&writer);
    }
    return true;
}

const Exporter csv_exporter = {
    .name = "csv", .takes_columns = true, .shows_best = true, .write = write_csv};
