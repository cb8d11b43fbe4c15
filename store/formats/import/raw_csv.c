/* Raw CSV: a row for each time, in any order. It is what `export --raw` writes, and how any
 * framework brings its timings in. */
#include "store/formats/import/raw_runs.h"
#include "store/formats/import/raw_times.h"
#include "store/workload/dtypes.h"
#include "store/workload/params.h"
#include "store/workload/primitives.h"

#include <math.h>

typedef struct {
    const char *names[RAW_COLUMN_COUNT + 1];
} ColumnNames;

typedef struct {
    Import *import;
    CsvReader *reader;
    RawRuns *runs;
    RawTimes *times;
    GArray *positions; /* guint: of the cells that choose a measurement within a run */

    /* The last row's, which the next usually shares. */
    GString *cells;
    GString *last_cells;
    const Run *run;
    RunCase *run_case;
    int64_t round;
    bool is_new; /* no earlier row was of this measurement */
} RawCsv;

static ColumnNames column_names(void)
{
    ColumnNames columns = {{
        [RAW_TIME] = "time_us",
        [RAW_ITERATION] = "iteration",
        [RAW_RANK] = "rank",
        [RAW_RUN] = "run",
        [RAW_RUN_ID] = "run_id",
        [RAW_STARTED] = "started",
        [RAW_CLUSTER] = "cluster",
        [RAW_REVISION] = "revision",
        [RAW_SHARED_GPU] = "shared_gpu",
        [RAW_ROUND] = "round",
        [RAW_STATUS] = "status",
        [RAW_REASON] = "reason",
        [RAW_DISTURBED] = FACT_DISTURBED,
        [RAW_STATISTIC] = "statistic",
        [RAW_RANK_STATISTIC] = "rank_statistic",
        [RAW_ITERATIONS] = "iterations",
    }};
    for (size_t i = 0; i < KEY_PART_COUNT; i++)
        columns.names[RAW_KEY + i] = key_parts[i].name;
    for (size_t i = 0; i < SUMMARY_COLUMN_COUNT; i++)
        columns.names[RAW_SUMMARY + i] = summary_columns[i];
    return columns;
}

#define refuse_row(csv, error, ...)                                                                \
    import_error((csv)->import, csv_line((csv)->reader), error, __VA_ARGS__)

static const char *canonical_device(const char *device)
{
    if (g_ascii_strcasecmp(device, "cpu") == 0)
        return intern("cpu");
    bool is_gpu = g_ascii_strcasecmp(device, "gpu") == 0 ||
                  g_ascii_strcasecmp(device, "cuda") == 0 || g_str_has_prefix(device, "cuda:");
    return is_gpu ? intern("cuda") : NULL;
}

/* A name that is not known is the user's own, and stays as it is. */
static void respell(const char **text, const char *(*canonical)(const char *))
{
    const char *known = *text ? canonical(*text) : NULL;
    *text = known ? known : *text;
}

static bool read_key(const RawCsv *csv, CaseKey *key, GError **error)
{
    *key = case_key_blank();
    for (size_t i = 0; i < KEY_PART_COUNT; i++) {
        const KeyPart *part = &key_parts[i];
        if (!part->is_number) {
            key_part_set_text(part, key, csv_intern(csv_cell(csv->reader, RAW_KEY + i)));
            continue;
        }
        int64_t number = NO_VALUE;
        int64_t min = g_str_equal(part->name, "bytes") ? 0 : 1;
        int64_t max = g_str_equal(part->name, "ranks") ? MAX_RANKS : MAX_WHOLE_NUMBER;
        if (!csv_whole_number(csv->reader, RAW_KEY + i, min, max, &number, error))
            return false;
        key_part_set_number(part, key, number);
    }
    respell(&key->primitive, known_primitive);
    respell(&key->dtype, known_dtype);
    respell(&key->device, canonical_device);

    /* A run that carries its id must keep the keys of its original. */
    const InputHints *hints = csv->import->hints;
    if (key->ranks == NO_VALUE && !csv->run->id)
        key->ranks = hints->ranks;
    if (key->nodes == NO_VALUE && !csv->run->id)
        key->nodes = hints->nodes;
    if (!key->primitive)
        key->primitive = intern(hints->primitive);
    return key->primitive ||
           refuse_row(csv, error,
                      "the row has no 'primitive'; add it, or name it with --primitive");
}

/* An export may hold a status from a later release. In other files an unknown one is a slip. */
static bool read_status(const RawCsv *csv, const char **status, GError **error)
{
    static const char *const statuses[] = {
        STATUS_OK, STATUS_INVALID, STATUS_FAILED, STATUS_TIMEOUT, STATUS_UNSUPPORTED, NULL,
    };
    const char *text = csv_intern(csv_cell(csv->reader, RAW_STATUS));
    *status = text ? text : STATUS_OK;
    for (const char *const *known = statuses; *known; known++) {
        if (g_ascii_strcasecmp(*status, *known) == 0) {
            *status = *known;
            return true;
        }
    }
    if (csv->run->id)
        return true;
    text_set_unknown(error, "status", *status, statuses);
    return import_locate(csv->import, csv_line(csv->reader), error);
}

static bool select_measurement(RawCsv *csv, Run *run, GError **error)
{
    CaseKey key;
    const char *status = NULL;
    csv->run = run;
    csv->round = 0;
    if (!read_key(csv, &key, error) || !read_status(csv, &status, error) ||
        !csv_whole_number(csv->reader, RAW_ROUND, 0, MAX_WHOLE_NUMBER, &csv->round, error))
        return false;
    /* A crash can come before any size is known. */
    bool has_shape = key.m != NO_VALUE && key.n != NO_VALUE && key.k != NO_VALUE;
    if (!has_shape && key.bytes == NO_VALUE && g_str_equal(status, STATUS_OK))
        return refuse_row(csv, error, "the row needs either 'm', 'n' and 'k', or 'bytes'");

    csv->run_case = run_plan_interned_case(run, &key);
    raw_times_select(csv->times, csv->run_case, csv->round);
    const Measurement *known = run_case_find(csv->run_case, csv->round);
    csv->is_new = !known;
    if (known)
        return measurement_is(known, status) ||
               refuse_row(csv, error, "the status is '%s', but '%s' in an earlier row of its round",
                          status, known->status);
    Fact mark =
        fact_new(FACT_EVENT, FACT_DISTURBED, csv_intern(csv_cell(csv->reader, RAW_DISTURBED)));
    mark.run_case = csv->run_case;
    mark.round = csv->round;
    if (mark.text && g_strv_contains(NAMES("cpu", "gpu"), mark.text))
        run_add_fact(run, &mark);
    const char *reason = csv_intern(csv_cell(csv->reader, RAW_REASON));
    return import_add_measurement(csv->import, csv->run_case,
                                  measurement_new(csv->round, status, reason), error);
}

static bool read_summary(const RawCsv *csv, Measurement *summary, GError **error)
{
    summary->statistic = csv_intern(csv_cell(csv->reader, RAW_STATISTIC));
    if (!summary->statistic)
        return true;
    summary->rank_statistic = csv_intern(csv_cell(csv->reader, RAW_RANK_STATISTIC));
    for (size_t i = 0; i < SUMMARY_COLUMN_COUNT; i++)
        if (!csv_time(csv->reader, RAW_SUMMARY + i, 1, summary_field(&summary->summary, i), error))
            return false;
    return csv_whole_number(csv->reader, RAW_ITERATIONS, 1, MAX_WHOLE_NUMBER, &summary->iterations,
                            error);
}

/* Such a row stands for a whole measurement: one that is not ok, or that is only a summary. */
static bool read_row_without_time(const RawCsv *csv, GError **error)
{
    Measurement *kept = run_case_find(csv->run_case, csv->round);
    Measurement read = measurement_new(kept->round, kept->status, kept->reason);
    read.input = kept->input;
    if (!read_summary(csv, &read, error))
        return false;
    if (measurement_is(kept, STATUS_OK) && isnan(read.summary.mean_us) &&
        isnan(read.summary.median_us))
        return refuse_row(csv, error, "the row has no 'time_us'; correct or remove it");
    if (csv->is_new)
        *kept = read;
    return summaries_agree(&kept->summary, &read.summary) ||
           refuse_row(csv, error, "an earlier row has another result for the same round");
}

static bool read_time(const RawCsv *csv, GError **error)
{
    int64_t ranks = csv->run_case->key.ranks;
    if (ranks != NO_VALUE && csv->run_case->key.params)
        ranks = MIN(ranks * MAX(param_number(&csv->run_case->key, "groups"), 1), MAX_RANKS);
    int64_t iteration = NO_VALUE;
    int64_t rank = NO_VALUE;
    double time_us = NAN;
    if (run_case_find(csv->run_case, csv->round)->statistic)
        return refuse_row(csv, error, "an earlier row has a summary for the same round");
    return csv_time(csv->reader, RAW_TIME, 1, &time_us, error) &&
           csv_whole_number(csv->reader, RAW_ITERATION, 0, MAX_ITERATION_NUMBER, &iteration,
                            error) &&
           csv_whole_number(csv->reader, RAW_RANK, 0, (ranks == NO_VALUE ? MAX_RANKS : ranks) - 1,
                            &rank, error) &&
           raw_times_add(csv->times, iteration, rank, time_us, csv_line(csv->reader), error);
}

static bool read_row(RawCsv *csv, GError **error)
{
    const CsvRow *row = csv_row(csv->reader);
    if (csv_row_width(row) > csv_header_width(csv->reader))
        return refuse_row(csv, error,
                          "the row has %u cells and the header %u; put quotes round a cell that "
                          "holds the delimiter, such as a number with a decimal comma",
                          csv_row_width(row), csv_header_width(csv->reader));
    Run *run = raw_runs_read_row(csv->runs, error);
    if (!run)
        return false;

    csv->is_new = false;
    csv_row_join(row, csv->positions, csv->cells);
    if (run != csv->run || !g_string_equal(csv->cells, csv->last_cells)) {
        g_string_assign(csv->last_cells, csv->cells->str);
        if (!select_measurement(csv, run, error))
            return false;
    }
    return *csv_cell(csv->reader, RAW_TIME) ? read_time(csv, error)
                                            : read_row_without_time(csv, error);
}

static bool read_header(RawCsv *csv, GError **error)
{
    csv->run = NULL;
    csv_positions(csv->reader, RAW_KEY, RAW_STATUS, csv->positions);
    return raw_runs_read_header(csv->runs, error);
}

static bool read_raw_csv(Import *import, GError **error)
{
    const ColumnNames columns = column_names();
    g_autoptr(CsvReader) reader = csv_reader_new(import, columns.names, error);
    if (!reader)
        return false;
    g_autoptr(RawRuns) runs = raw_runs_new(import, reader);
    g_autoptr(RawTimes) times = raw_times_new(import);
    g_autoptr(GArray) positions = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GString) cells = g_string_new(NULL);
    g_autoptr(GString) last_cells = g_string_new(NULL);
    RawCsv csv = {import, reader, runs, times, positions, .cells = cells, .last_cells = last_cells};

    for (CsvEvent event = CSV_HEADER; event != CSV_END; event = csv_next(reader, error))
        if (event == CSV_FAILED || !(event == CSV_HEADER ? read_header : read_row)(&csv, error))
            return false;
    if (import->runs->len == 0)
        import_warn(import, NO_VALUE, "there is a header, but no row");
    return raw_times_attach(times, error);
}

static Bid bid_raw_csv(const char *head)
{
    const ColumnNames columns = column_names();
    return csv_has_header(head, columns.names) ? BID_CERTAIN : BID_NONE;
}

const Importer raw_csv_importer = {.bid = bid_raw_csv, .read = read_raw_csv};
