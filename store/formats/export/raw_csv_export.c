/* Raw CSV: a row for each time. A measurement with no raw times has one row with no `time_us`,
 * which carries its status and any summary, so that importing the file loses no measurement. */
#include "store/formats/export/columns.h"
#include "store/formats/export/exporter.h"

#include <stdlib.h>

typedef struct {
    GPtrArray *label_keys;
    bool has_summaries;
    bool has_disturbances;
} Layout;

static bool any_is_summary(const Extract *extract)
{
    for (ExtractCursor at = {0}; extract_next(extract, &at);)
        if (at.measurement->statistic && !measurement_has_samples(at.measurement))
            return true;
    return false;
}

/* What other processes shared with the measurement, or NULL. */
static const char *disturbance_of(const ExtractCursor *visit)
{
    g_autoptr(GPtrArray) facts = run_facts_named(visit->run, visit->run_case, FACT_DISTURBED);
    for (guint i = 0; i < facts->len; i++)
        if (((const Fact *)facts->pdata[i])->round == visit->measurement->round)
            return ((const Fact *)facts->pdata[i])->text;
    return NULL;
}

static bool any_is_disturbed(const Extract *extract)
{
    for (ExtractCursor at = {0}; extract_next(extract, &at);)
        if (disturbance_of(&at))
            return true;
    return false;
}

/* The cells that all rows of a measurement share. Free them with free(). */
static char *format_shared_cells(const Layout *layout, const ExtractCursor *visit, GError **error)
{
    char *cells = NULL;
    size_t size = 0;
    CsvWriter writer = {.stream = open_memstream(&cells, &size)};
    if (writer.stream) {
        write_identity(&writer, layout->label_keys, visit);
        if (layout->has_disturbances)
            csv_write_text(&writer, disturbance_of(visit));
        Measurement blank = measurement_new(0, STATUS_OK, NULL);
        if (layout->has_summaries)
            write_summary(
                &writer, measurement_has_samples(visit->measurement) ? &blank : visit->measurement);
        if (fclose(writer.stream) == 0)
            return cells;
    }
    error_set_errno(error, "format a row of", run_title(visit->run));
    free(cells);
    return NULL;
}

/* Writes backwards from `end`, and returns the start. printf would triple the export's time. */
static char *prepend_number(char *end, uint64_t number, ptrdiff_t min_digits)
{
    char *start = end;
    for (; number > 0 || end - start < min_digits; number /= 10)
        *--start = (char)('0' + number % 10);
    return start;
}

static void write_time(FILE *stream, size_t iteration, int64_t rank, int64_t ns)
{
    char cells[80];
    char *start = cells + sizeof cells;
    *--start = '\n';
    start = prepend_number(start, (uint64_t)ns % 1000, 3);
    *--start = '.';
    start = prepend_number(start, (uint64_t)ns / 1000, 1);
    *--start = ',';
    if (rank != NO_VALUE)
        start = prepend_number(start, (uint64_t)rank, 1);
    *--start = ',';
    start = prepend_number(start, iteration, 1);
    *--start = ',';
    fwrite(start, 1, (size_t)(cells + sizeof cells - start), stream);
}

static bool write_rows(const char *shared_cells, const Measurement *measurement, FILE *stream,
                       GError **error)
{
    if (!measurement_has_samples(measurement)) {
        fprintf(stream, "%s,,,\n", shared_cells);
        return true;
    }
    g_autofree int64_t *samples = measurement_read_samples(measurement, error);
    if (!samples)
        return false;
    size_t columns = measurement_sample_columns(measurement);
    size_t count = measurement_sample_count(measurement);
    for (size_t i = 0; i < count; i++) {
        fputs(shared_cells, stream);
        int64_t rank = measurement->sample_ranks > 0 ? (int64_t)(i % columns) : NO_VALUE;
        write_time(stream, i / columns, rank, samples[i]);
    }
    return true;
}

static bool write_raw_csv(const Extract *extract, FILE *stream, GError **error)
{
    g_autoptr(GPtrArray) label_keys = extract_label_keys(extract);
    Layout layout = {label_keys, any_is_summary(extract), any_is_disturbed(extract)};
    CsvWriter writer = {.stream = stream};
    write_identity_headings(&writer, label_keys);
    if (layout.has_disturbances)
        csv_write_text(&writer, FACT_DISTURBED);
    if (layout.has_summaries)
        write_summary_headings(&writer);
    csv_write_texts(&writer, (const char *[]){"iteration", "rank", "time_us", NULL});
    csv_end_row(&writer);

    bool written = true;
    for (ExtractCursor at = {0}; written && !ferror(stream) && extract_next(extract, &at);) {
        char *shared_cells = format_shared_cells(&layout, &at, error);
        written = shared_cells && write_rows(shared_cells, at.measurement, stream, error);
        free(shared_cells);
    }
    return written;
}

const Exporter raw_csv_exporter = {.name = "csv", .raw = true, .write = write_raw_csv};
