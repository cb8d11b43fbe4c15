#include "store/formats/import/importer.h"

#include "store/model/readings.h"

#include <inttypes.h>
#include <math.h>

#define MAX_WARNINGS 20
#define MAX_MESSAGE_LENGTH 500
#define TEXT_PROBE_BYTES 256

static const Importer *const importers[] = {
    &raw_csv_importer,  &ddlb_csv_importer,  &nccl_json_importer,
    &rccl_csv_importer, &rccl_json_importer, &log_importer,
};

static char *place_of(const Import *import, int64_t line)
{
    return line == NO_VALUE ? g_strdup_printf("'%s'", import->name)
                            : g_strdup_printf("'%s' line %" PRId64, import->name, line);
}

/* Clipped, since it may quote a cell as long as a line. */
static G_GNUC_PRINTF(3, 0) char *describe(const Import *import, int64_t line, const char *format,
                                          va_list arguments)
{
    g_autofree char *place = place_of(import, line);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    g_autofree char *clipped = text_clip(valid, MAX_MESSAGE_LENGTH);
    return g_strconcat(place, ": ", clipped, NULL);
}

void import_warn(Import *import, int64_t line, const char *format, ...)
{
    if (++import->warning_count > MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = describe(import, line, format, arguments);
    va_end(arguments);
    dataset_warn(import->dataset, "%s", message);
}

void import_overrule_primitive(Import *import, int64_t line, const char *primitive)
{
    const char *given = import->hints->primitive;
    if (!given || g_str_equal(given, primitive) || import->primitive_overruled)
        return;
    import->primitive_overruled = true;
    import_warn(import, line, "the log names %s, which overrules --primitive %s", primitive, given);
}

void import_overrule_ranks(Import *import, int64_t line, int64_t ranks)
{
    int64_t given = import->hints->ranks;
    if (given == NO_VALUE || given == ranks || import->ranks_overruled)
        return;
    import->ranks_overruled = true;
    import_warn(import, line,
                "the log lists %" G_GINT64_FORMAT
                " rank%s, which overrules --ranks %" G_GINT64_FORMAT,
                ranks, text_plural(ranks), given);
}

int64_t import_nodes(Import *import, int64_t line, int64_t logged)
{
    int64_t given = import->hints->nodes;
    if (logged != NO_VALUE && given != NO_VALUE && logged != given && !import->nodes_overruled) {
        import->nodes_overruled = true;
        import_warn(import, line,
                    "the log has %" PRId64 " node%s, which overrules the %" PRId64 " given", logged,
                    text_plural(logged), given);
    }
    return logged == NO_VALUE ? given : logged;
}

void import_set_error(const Import *import, int64_t line, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = describe(import, line, format, arguments);
    va_end(arguments);
    error_set(error, ERROR_INPUT, "%s", message);
}

bool import_locate(const Import *import, int64_t line, GError **error)
{
    g_autofree char *place = place_of(import, line);
    g_prefix_error(error, "%s: ", place);
    return false;
}

bool import_unrecognised(const Import *import, GError **error)
{
    return error_false(
        error, ERROR_UNSUPPORTED,
        "'%s' holds no results in a known format: a ddlb store, the output of "
        "nccl-tests, rccl-tests, OSU, IMB or ucc_perftest, DDLB's CSV, or raw CSV with the columns "
        "'primitive' and 'time_us'",
        import->name);
}

Run *import_add_run(Import *import, const char *origin, const char *id, GError **error)
{
    if (import->runs->len >= MAX_IMPORTED_RUNS) {
        import_set_error(import, stream_line_number(import->stream), error,
                         "more than %d runs, the limit for one input; split it", MAX_IMPORTED_RUNS);
        return NULL;
    }
    Run *run = run_new(id, origin);
    run->input = import->name;
    g_ptr_array_add(import->runs, run);
    return run;
}

bool import_add_measurement(Import *import, RunCase *run_case, Measurement measurement,
                            GError **error)
{
    if (++import->measurement_count > MAX_IMPORTED_MEASUREMENTS)
        return import_error(import, stream_line_number(import->stream), error,
                            "more than %d measurements, the limit for one input; split it",
                            MAX_IMPORTED_MEASUREMENTS);
    if (measurement.round == NO_VALUE)
        measurement.round = run_case->measurements->len;
    measurement.input = import->name;
    bool added = run_case_add(run_case, &measurement);
    g_assert(added);
    return true;
}

Measurement import_mean(double mean_us, const char *rank_statistic, int64_t iterations)
{
    Measurement measurement = measurement_new(NO_VALUE, STATUS_OK, NULL);
    measurement.statistic = intern("mean");
    measurement.rank_statistic = intern(rank_statistic);
    measurement.iterations = iterations;
    measurement.summary.mean_us = mean_us == 0 ? 0 : mean_us; /* never -0 */
    return measurement;
}

bool import_check_time(const Import *import, int64_t line, const char *text, double time_us,
                       GError **error)
{
    const char *fault = isnan(time_us)          ? "is not a number"
                        : time_us < 0           ? "is negative"
                        : time_us > MAX_TIME_US ? "is above the limit of 1e12 µs"
                                                : NULL;
    return !fault || import_error(import, line, error, "the time '%.40s' %s; correct or remove it",
                                  text, fault);
}

static const Importer *choose_importer(const Import *import, GError **error)
{
    size_t size = 0;
    const char *bytes = stream_head(import->stream, &size);
    if (g_str_has_prefix(bytes, "\xFF\xFE") || g_str_has_prefix(bytes, "\xFE\xFF")) {
        error_set(error, ERROR_UNSUPPORTED, "'%s' is UTF-16 text; save it as UTF-8", import->name);
        return NULL;
    }
    if (strspn(bytes, " \t\r\n") == size && size < TEXT_PROBE_BYTES) {
        error_set(error, ERROR_EMPTY, "'%s' is empty", import->name);
        return NULL;
    }

    g_autofree char *head = g_utf8_make_valid(bytes, (gssize)size);
    const Importer *best = NULL;
    Bid best_bid = BID_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(importers); i++) {
        Bid bid = importers[i]->bid(head);
        if (bid > best_bid) {
            best = importers[i];
            best_bid = bid;
        }
    }
    /* A log may hold anything further on, but only a binary file has a NUL this early. */
    if (best_bid == BID_CERTAIN || !memchr(bytes, '\0', MIN(size, TEXT_PROBE_BYTES)))
        return best;
    error_set(error, ERROR_UNSUPPORTED,
              "'%s' is a binary file, but no ddlb store; unpack an archive, and save a spreadsheet "
              "as CSV",
              import->name);
    return NULL;
}

/* The file's name is only a fact, so a log is the same run however it is named or packed. */
static void identify_run(const Import *import, Run *run, guint position)
{
    run->id = reading_id(stream_digest(import->stream), position);
    Fact content = fact_new(FACT_EVENT, FACT_CONTENT, stream_digest(import->stream));
    run_add_fact(run, &content);

    g_autofree char *file = g_path_get_basename(import->name);
    if (g_str_has_suffix(file, ".gz"))
        file[strlen(file) - strlen(".gz")] = '\0';
    Fact source = fact_new(FACT_OBSERVED, FACT_SOURCE, file);
    if (!g_str_equal(import->name, STDIN_NAME))
        run_add_fact(run, &source);
}

static void hand_over_runs(Import *import, const Relabelling *relabelling)
{
    for (guint i = 0; i < import->runs->len; i++) {
        if (((const Run *)import->runs->pdata[i])->cases->len == 0)
            continue;
        Run *run = g_steal_pointer(&import->runs->pdata[i]);
        g_autofree char *date = run->id ? NULL : instant_format(run->started);
        Fact logged = fact_new(FACT_EVENT, FACT_LOGGED_START, date);
        if (date)
            run_add_fact(run, &logged);
        /* A run that carries its id may meet its original again, and must then outrank it. */
        if (relabelling && relabelling_apply(relabelling, run) && run->id)
            run->revision++;
        if (!run->id)
            identify_run(import, run, i);
        dataset_add_run(import->dataset, run);
    }
}

Dataset *import_stream(Stream *stream, const char *name, const InputHints *hints,
                       const Relabelling *relabelling, GError **error)
{
    g_autoptr(Dataset) dataset = dataset_new();
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free);
    Import import = {
        .name = intern(name),
        .hints = hints,
        .stream = stream,
        .dataset = dataset,
        .runs = runs,
    };
    const Importer *importer = choose_importer(&import, error);
    if (!importer || !importer->read(&import, error))
        return NULL;
    hand_over_runs(&import, relabelling);
    if (import.warning_count > MAX_WARNINGS)
        dataset_warn(dataset, "'%s': %" PRId64 " more warnings are not shown", name,
                     import.warning_count - MAX_WARNINGS);
    return g_steal_pointer(&dataset);
}
