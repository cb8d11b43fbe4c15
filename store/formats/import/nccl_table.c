#include "store/formats/import/nccl_table.h"

#include "store/base/text.h"
#include "store/formats/import/log_context.h"

#include <inttypes.h>
#include <math.h>

#define MOST_ROWS_OF_A_PART 64

bool nccl_result_exists(const NcclResult *result)
{
    return result->measurement.status != NULL;
}

char *nccl_version_text(int64_t code)
{
    /* The minor version got a second digit in 2.9. */
    int64_t major_unit = code < 10000 ? 1000 : 10000;
    return g_strdup_printf("%" PRId64 ".%" PRId64 ".%" PRId64, code / major_unit,
                           code % major_unit / 100, code % 100);
}

/* Spelled as the method of ddlb-run that measures the same thing, so that their cases can match.
 * By default that is the device's time for iterations queued back to back. */
static const char *method_of(const NcclTable *table)
{
    const char *timer = table->launch_time ? "cpu_launch"
                        : table->blocking  ? "cpu_clock"
                                           : "cuda_event";
    g_autoptr(GString) method = g_string_new(timer);
    if (!table->blocking || table->blocking_without_barrier)
        g_string_append(method, ";no_barrier");
    if (table->graph)
        g_string_append(method, ";graph");
    if (table->aggregated > 1)
        g_string_append_printf(method, ";aggregated=%" PRId64, table->aggregated);
    return intern(method->str);
}

static RunCase *plan_case(const NcclTable *table, const NcclRow *row, NcclPlacement placement,
                          CaseKey key, Run *run)
{
    g_autoptr(GString) impl = g_string_new("nccl-tests;placement=");
    g_string_append(impl, placement == IN_PLACE ? "in" : "out");
    if (row->redop && !g_str_equal(row->redop, "sum") && !g_str_equal(row->redop, "none"))
        g_string_append_printf(impl, ";redop=%s", row->redop);
    if (row->root > 0)
        g_string_append_printf(impl, ";root=%" PRId64, row->root);
    if (table->job.groups > 1)
        g_string_append_printf(impl, ";groups=%" PRId64, table->job.groups);
    key.impl = impl->str;
    key.dtype = row->dtype;
    key.bytes = row->bytes;
    return run_plan_case(run, &key);
}

/* The limit by which the layouts that print an error judged it. */
static double tolerated_error(const char *dtype, int64_t ranks)
{
    double each = g_str_has_suffix(dtype, "float16") ? 1e-2
                  : g_str_equal(dtype, "float32")    ? 1e-5
                  : g_str_equal(dtype, "float64")    ? 1e-12
                                                     : 0;
    return each * (double)MAX(ranks - 1, 1);
}

static Measurement judge(const NcclTable *table, const NcclRow *row, const NcclResult *result,
                         int64_t ranks)
{
    Measurement measurement = result->measurement;
    double limit = row->counts_wrong ? 0 : tolerated_error(row->dtype, ranks);
    if (result->check <= limit || (!row->counts_wrong && table->passed))
        return measurement;
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.10g", result->check);
    g_autofree char *reason = row->counts_wrong ? g_strconcat("wrong elements: ", number, NULL)
                                                : g_strconcat("largest error: ", number, NULL);
    measurement.status = intern(STATUS_INVALID);
    measurement.reason = intern(reason);
    return measurement;
}

/* The case is the one that was cut short if its row had begun. Else its size is not known. */
static bool record_fault(Import *import, const NcclTable *table, const CaseKey *key, Run *run,
                         Measurement fault, GError **error)
{
    NcclRow row = {.bytes = NO_VALUE, .root = NO_VALUE};
    NcclPlacement placement = OUT_OF_PLACE;
    if (table->rows->len > 0) {
        const NcclRow *first = &g_array_index(table->rows, NcclRow, 0);
        row = g_array_index(table->rows, NcclRow, table->rows->len - 1);
        bool has_out = nccl_result_exists(&row.results[OUT_OF_PLACE]);
        bool has_in = nccl_result_exists(&row.results[IN_PLACE]);
        bool out_is_all =
            table->rows->len > 1 && !nccl_result_exists(&first->results[IN_PLACE]) && has_out;
        if (has_in || out_is_all || !measurement_is(&fault, STATUS_FAILED))
            row.bytes = NO_VALUE;
        else if (has_out)
            placement = IN_PLACE;
    }
    import_warn(import, table->line, "%s is recorded as %s: %s", key->primitive, fault.status,
                fault.reason);
    return import_add_measurement(import, plan_case(table, &row, placement, *key, run), fault,
                                  error);
}

/* For the case's next round. By this the test's text is known for the same launch. */
static void note_printed_time(Run *run, const RunCase *run_case, double time_us)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    Fact fact = fact_new(FACT_EVENT, FACT_PRINTED_TIME,
                         g_ascii_formatd(text, sizeof text, "%.12g", time_us));
    fact.run_case = run_case;
    fact.round = run_case->measurements->len;
    run_add_fact(run, &fact);
}

void nccl_describe_options(const GPtrArray *arguments, GArray *facts)
{
    static const struct {
        char letter;
        const char *name;
    } options[] = {{'u', "unalign"},
                   {'R', "local_register"},
                   {'D', "device_implementation"},
                   {'V', "device_cta_count"},
                   {'x', "cta_policy"}};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        const char *value = command_option(arguments, options[i].letter, options[i].name);
        if (!value || g_str_equal(value, "0"))
            continue;
        g_autofree char *text = g_strdup_printf("-%c %s", options[i].letter, value);
        Fact fact = fact_new(FACT_REQUESTED, options[i].name, text);
        g_array_append_val(facts, fact);
    }
}

/* These have no such mode, and old versions printed an error for it. */
static bool is_unchecked(const CaseKey *key, const NcclRow *row, NcclPlacement placement)
{
    return placement == IN_PLACE && !row->counts_wrong &&
           g_strv_contains(NAMES("send_recv", "all_to_all", "all_to_allv"), key->primitive);
}

static bool record_job(Import *import, const NcclTable *table, Run *run, GError **error)
{
    CaseKey key = case_key_blank();
    key.device = "cuda";
    key.method = method_of(table);
    if (!nccl_identify(import, table, &key, error))
        return false;
    key.nodes = table->is_part
                    ? NO_VALUE
                    : import_nodes(import, table->line,
                                   key.ranks == table->job.ranks ? table->job.nodes : NO_VALUE);

    bool any_invalid = false;
    for (guint i = 0; i < table->rows->len; i++) {
        const NcclRow *row = &g_array_index(table->rows, NcclRow, i);
        for (NcclPlacement placement = 0; placement < PLACEMENT_COUNT; placement++) {
            if (!nccl_result_exists(&row->results[placement]))
                continue;
            Measurement measurement = is_unchecked(&key, row, placement)
                                          ? row->results[placement].measurement
                                          : judge(table, row, &row->results[placement], key.ranks);
            any_invalid = any_invalid || measurement_is(&measurement, STATUS_INVALID);
            RunCase *run_case = plan_case(table, row, placement, key, run);
            if (measurement_has_samples(&measurement))
                note_printed_time(run, run_case, row->results[placement].printed_us);
            if (!import_add_measurement(import, run_case, measurement, error))
                return false;
        }
    }

    Measurement unplaced = measurement_new(NO_VALUE, STATUS_INVALID,
                                           "the test found wrong values, in no row that is left");
    if (table->found_wrong && !any_invalid &&
        !record_fault(import, table, &key, run, unplaced, error))
        return false;
    return !table->failure ||
           record_fault(import, table, &key, run,
                        measurement_new(NO_VALUE, STATUS_FAILED, table->failure), error);
}

bool nccl_table_record(Import *import, const NcclTable *table, Run *run, GError **error)
{
    if (table->job.ranks != NO_VALUE || nccl_rows_of_one_job(table) == table->rows->len)
        return record_job(import, table, run, error);
    NcclTable part = *table;
    part.is_part = true;
    g_autoptr(GArray) rows = part.rows = g_array_new(FALSE, FALSE, sizeof(NcclRow));
    for (guint first = 0; first < table->rows->len; first += rows->len) {
        g_array_set_size(rows, 0);
        g_array_append_vals(rows, &g_array_index(table->rows, NcclRow, first),
                            MIN(table->rows->len - first, MOST_ROWS_OF_A_PART));
        g_array_set_size(rows, nccl_rows_of_one_job(&part));
        part.line = g_array_index(rows, NcclRow, 0).line;
        if (!record_job(import, &part, run, error))
            return false;
    }
    return true;
}
