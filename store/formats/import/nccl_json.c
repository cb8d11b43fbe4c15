/* The JSON that nccl-tests writes with -J, which with -I holds every iteration's time. Its `env` is
 * the job's whole environment, secrets and all, and is never read. */
#include "store/formats/import/log.h"
#include "store/formats/import/log_context.h"
#include "store/formats/import/nccl_table.h"
#include "store/workload/dtypes.h"
#include "store/workload/primitives.h"

#include <jansson.h>
#include <math.h>

#define MAX_JSON_BYTES ((size_t)128 << 20)
#define MAX_JSON_VALUES 8000000
#define MAX_GPUS_PER_PROCESS 1024

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static const char *const placements[PLACEMENT_COUNT] = {"out_of_place", "in_place"};
static const char *const iteration_reports[PLACEMENT_COUNT] = {"out_of_place_per_iter",
                                                               "in_place_per_iter"};

typedef struct {
    Import *import;
    NcclTable table;
    const char *rank_statistic;
    size_t index; /* of the result being read */
} NcclJson;

/* In memory a list, a text or an object takes as much as several numbers. */
static size_t count_values(const char *bytes, size_t size)
{
    static const guint8 weights[G_MAXUINT8 + 1] = {[','] = 1, ['"'] = 1, ['['] = 3, ['{'] = 6};
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += weights[(guint8)bytes[i]];
    return count;
}

char *import_json_text(Import *import, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t size = 1, values = 0; size > 0;) {
        const char *bytes = NULL;
        if (!stream_read_bytes(import->stream, &bytes, &size, error))
            return NULL;
        values += count_values(bytes, size);
        if (text->len + size >= MAX_JSON_BYTES || values > MAX_JSON_VALUES) {
            import_set_error(
                import, NO_VALUE, error,
                "the JSON is over the limit of %zu MiB or %d values; import the test's "
                "text log, or write fewer iterations",
                MAX_JSON_BYTES >> 20, MAX_JSON_VALUES);
            return NULL;
        }
        g_string_append_len(text, bytes, (gssize)size);
    }
    for (char *at = text->str;
         !g_utf8_validate_len(at, (size_t)(text->str + text->len - at), (const char **)&at);)
        *at = '?';
    return g_string_free(g_steal_pointer(&text), FALSE);
}

static json_t *load_document(Import *import, GError **error)
{
    g_autofree char *valid = import_json_text(import, error);
    if (!valid)
        return NULL;
    json_error_t fault;
    json_t *document = json_loads(valid + strcspn(valid, "{"), 0, &fault);
    if (!document)
        import_set_error(import, MAX(fault.line, 1), error,
                         "the JSON is not whole (%s); if the job was killed, import its text log",
                         fault.text);
    return document;
}

/* A whole number, perhaps in a padded string as the root is; else NO_VALUE. */
static int64_t count_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    double number = json_is_string(value)   ? g_ascii_strtod(json_string_value(value), NULL)
                    : json_is_number(value) ? json_number_value(value)
                                            : -1;
    return number >= 0 && number < 1e15 && number == floor(number) ? (int64_t)number : NO_VALUE;
}

static const char *text_at(const json_t *object, const char *key)
{
    return text_intern(json_string_value(json_object_get(object, key)));
}

/* NaN is written as a string. */
static double real_of(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool read_time(const NcclJson *json, const json_t *value, double *time_us, GError **error)
{
    *time_us = real_of(value);
    if (*time_us >= 0 && *time_us <= MAX_TIME_US)
        return true;
    return import_error(json->import, NO_VALUE, error,
                        "results[%zu] has a time that is not a number from 0 to 1e12 µs",
                        json->index);
}

/* A process's times are a rank's only where each has one GPU. */
static bool read_samples(const NcclJson *json, const json_t *report, Measurement *measurement,
                         GError **error)
{
    const json_t *slowest = json_object_get(report, "times_us");
    const json_t *processes = json_object_get(report, "per_process_max_times_us");
    size_t skipped = (size_t)MAX(count_at(report, "skipped_iterations"), 0);
    size_t length = json_array_size(slowest);
    if (length <= skipped)
        return true;
    bool by_rank =
        (int64_t)json_array_size(processes) == json->table.job.ranks && json->table.job.groups == 1;
    size_t columns = by_rank ? json_array_size(processes) : 1;
    for (size_t rank = 0; by_rank && rank < columns; rank++)
        if (json_array_size(json_array_get(processes, rank)) != length)
            return import_error(json->import, NO_VALUE, error,
                                "results[%zu] has lists of times that differ in length",
                                json->index);

    size_t iterations = length - skipped;
    g_autofree int64_t *samples = g_new(int64_t, iterations * columns);
    for (size_t i = 0; i < iterations * columns; i++) {
        const json_t *times = by_rank ? json_array_get(processes, i % columns) : slowest;
        double time_us = 0;
        if (!read_time(json, json_array_get(times, skipped + i / columns), &time_us, error))
            return false;
        samples[i] = llround(time_us * 1000);
    }
    return dataset_attach_samples(json->import->dataset, measurement, samples, (int64_t)iterations,
                                  by_rank ? (int64_t)columns : 0, error);
}

static bool read_result(NcclJson *json, const json_t *row, NcclPlacement placement,
                        NcclResult *result, GError **error)
{
    const json_t *figures = json_object_get(row, placements[placement]);
    if (!json_is_object(figures))
        return true;
    const json_t *launch_time = json_object_get(figures, "cpu_time");
    const json_t *wrong = json_object_get(figures, "nwrong");
    int64_t iterations = count_at(row, "actual_iterations");
    double time_us = 0;
    if (!read_time(json, launch_time ? launch_time : json_object_get(figures, "time"), &time_us,
                   error))
        return false;
    *result = (NcclResult){
        .measurement =
            import_mean(time_us, json->rank_statistic, iterations > 0 ? iterations : NO_VALUE),
        .printed_us = time_us,
        .algbw = real_of(json_object_get(figures, "alg_bw")),
        .busbw = real_of(json_object_get(figures, "bus_bw")),
        .bandwidth_error = 0.005,
        .check = wrong && !json_is_null(wrong) ? real_of(wrong) : 0,
    };
    const json_t *report = json_object_get(row, iteration_reports[placement]);
    json->table.launch_time = json->table.launch_time || (launch_time && !report);
    return read_samples(json, report, &result->measurement, error);
}

static bool read_row(NcclJson *json, const json_t *object, GError **error)
{
    NcclRow row = {
        .line = NO_VALUE,
        .bytes = count_at(object, "size"),
        .count = count_at(object, "count"),
        .dtype = dtype_of(text_at(object, "type")),
        .redop = text_at(object, "redop"),
        .root = count_at(object, "root"),
        .counts_wrong = true,
    };
    if (row.bytes == NO_VALUE || !row.dtype)
        return import_error(json->import, NO_VALUE, error, "results[%zu] has no size or no type",
                            json->index);
    for (NcclPlacement placement = 0; placement < PLACEMENT_COUNT; placement++)
        if (!read_result(json, object, placement, &row.results[placement], error))
            return false;
    g_array_append_val(json->table.rows, row);
    return true;
}

/* There is an entry for each process, and it describes the first of that one's GPUs. */
static GArray *read_ranks(const json_t *config)
{
    GArray *ranks = g_array_new(FALSE, FALSE, sizeof(LoggedRank));
    const json_t *devices = json_object_get(config, "devices");
    int64_t threads = count_at(config, "nthreads");
    int64_t gpus = count_at(config, "ngpus");
    int64_t each =
        MIN(CLAMP(threads, 1, MAX_RANKS) * CLAMP(gpus, 1, MAX_RANKS), MAX_GPUS_PER_PROCESS);
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        LoggedRank logged = {count_at(device, "rank"), count_at(device, "group"),
                             text_at(device, "hostname"), text_at(device, "device_info")};
        int64_t next = count_at(json_array_get(devices, i + 1), "rank");
        int64_t end = next > logged.rank ? MIN(next, logged.rank + each) : logged.rank + each;
        for (; logged.host && logged.rank >= 0 && logged.rank < MIN(end, MAX_RANKS) &&
               ranks->len < MAX_RANKS;
             logged.rank++)
            g_array_append_val(ranks, logged);
    }
    return ranks;
}

static void read_command(NcclJson *json, const json_t *arguments, GArray *facts)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    const char *program = json_string_value(json_array_get(arguments, 0));
    g_autofree char *file = program ? g_path_get_basename(program) : NULL;
    if (file && (strstr(file, "_perf") || known_primitive(file)))
        json->table.name = text_intern(file);
    json->rank_statistic = "mean";
    for (size_t i = 1; i < json_array_size(arguments); i++) {
        const char *word = json_string_value(json_array_get(arguments, i));
        if (word && (g_str_has_prefix(word, "-a") || g_str_has_prefix(word, "--av")))
            json->rank_statistic = "unknown";
        if (word && *word)
            g_ptr_array_add(words, (gpointer)word);
    }
    nccl_describe_options(words, facts);
    json->table.blocking_without_barrier =
        g_strcmp0(command_option(words, 'z', "blocking"), "2") == 0;
    json->table.blocking |= json->table.blocking_without_barrier;
}

static void read_outcome(NcclTable *table, const json_t *document)
{
    const json_t *verdict = json_object_get(document, "out_of_bounds");
    const json_t *errors = json_object_get(document, "errors");
    const char *message = text_intern(json_string_value(json_array_get(errors, 0)));
    table->found_wrong = count_at(verdict, "count") > 0;
    if (!verdict)
        table->failure = message ? message : REASON_CUT_SHORT "the test's end";
}

static void describe_run(Import *import, Run *run, const json_t *document, GArray *facts)
{
    const char *started = text_at(document, "start_time");
    if (started && !instant_parse(started, &run->started, NULL))
        import_warn(import, NO_VALUE, "start_time '%s' is no ISO 8601 date; give it with --started",
                    started);
    if (count_at(document, "nccl_version") > 0) {
        g_autofree char *version = nccl_version_text(count_at(document, "nccl_version"));
        Fact fact = fact_new(FACT_OBSERVED, "nccl_version", version);
        g_array_append_val(facts, fact);
    }
    for (guint i = 0; i < facts->len; i++)
        run_add_fact(run, &g_array_index(facts, Fact, i));
}

static bool read_nccl_json(Import *import, GError **error)
{
    g_autoptr(json_t) document = load_document(import, error);
    if (!document)
        return false;
    const json_t *config = json_object_get(document, "config");
    const json_t *results = json_object_get(document, "results");
    if (!json_object_get(document, "nccl_version") && !json_object_get(config, "ngpus"))
        return import_unrecognised(import, error);

    g_autoptr(GArray) ranks = read_ranks(config);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(NcclRow));
    NcclJson json = {.import = import};
    json.table = (NcclTable){
        .line = NO_VALUE,
        .job = rank_list_size(ranks),
        .rows = rows,
        .aggregated = count_at(config, "aggregated_iterations"),
        .graph = count_at(config, "graph") > 0,
        .blocking = json_is_true(json_object_get(config, "blocking_collectives")) ||
                    g_strcmp0(text_at(config, "blocking_collectives"), "true") == 0,
    };
    g_autoptr(GArray) facts = g_array_new(FALSE, FALSE, sizeof(Fact));
    read_command(&json, json_object_get(document, "args"), facts);
    read_outcome(&json.table, document);
    for (; json.index < json_array_size(results); json.index++)
        if (!read_row(&json, json_array_get(results, json.index), error))
            return false;

    Run *run = import_add_run(import, nccl_log_format.origin, NULL, error);
    if (!run)
        return false;
    describe_run(import, run, document, facts);
    if (!nccl_table_record(import, &json.table, run, error))
        return false;
    rank_list_describe(ranks, run);
    return true;
}

/* The environment comes early, and can push every telling key out of the head. */
static Bid bid_nccl_json(const char *head)
{
    const char *start = head + strspn(head, " \t\r\n");
    bool has_keys = strstr(head, "\"args\"") && strstr(head, "\"start_time\"");
    bool has_figures = strstr(head, "\"alg_bw\"") && strstr(head, "\"in_place\"");
    return *start == '{' && (has_keys || has_figures) ? BID_CERTAIN : BID_NONE;
}

const Importer nccl_json_importer = {.bid = bid_nccl_json, .read = read_nccl_json};
