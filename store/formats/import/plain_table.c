#include "store/formats/import/plain_table.h"

#include "store/base/intern.h"

LineUse plain_table_add(Log *log, PlainTable *table, const LogLine *line, const char *text,
                        PlainRow row, GError **error)
{
    if (!import_check_time(log->import, line->number, text, row.time_us, error))
        return LINE_FAILED;
    g_array_append_val(table->rows, row);
    log->row_count++;
    table->failure = NULL;
    return LINE_TAKEN;
}

bool plain_table_record(Import *import, const LogTest *test, const PlainTable *table, Run *run,
                        GError **error)
{
    CaseKey key = table->key;
    int64_t parts = table->is_per_rank ? key.ranks : 1;
    import_overrule_primitive(import, test->line, key.primitive);
    for (guint i = 0; i < table->rows->len; i++) {
        const PlainRow *row = &g_array_index(table->rows, PlainRow, i);
        if (row->size > MAX_WHOLE_NUMBER / parts)
            return import_error(import, test->line, error, "a size in this table is out of range");
        key.bytes = row->size * parts;
        Measurement measurement = import_mean(row->time_us, table->rank_statistic, row->iterations);
        measurement.status = intern(row->is_wrong ? STATUS_INVALID : STATUS_OK);
        measurement.reason = row->is_wrong ? intern("the benchmark found wrong values") : NULL;
        if (!import_add_measurement(import, run_plan_case(run, &key), measurement, error))
            return false;
    }
    const char *reason = table->failure ? table->failure : test->job_failure;
    if (!reason && table->rows->len > 0)
        return true;
    reason = reason ? reason : REASON_CUT_SHORT "the first row";
    import_warn(import, test->line, "%s is recorded as failed: %s", key.primitive, reason);
    return import_add_measurement(import, run_plan_case(run, &table->key),
                                  measurement_new(NO_VALUE, STATUS_FAILED, reason), error);
}

void warn_of_added_columns(Log *log, bool *was_told, const LogLine *line, const char *names)
{
    if (!*was_told)
        import_warn(log->import, line->number,
                    "the table has columns that the benchmark does not print%s%s%s, and they were "
                    "not read; give each launch a table of its own",
                    names ? " (" : "", names ? names : "", names ? ")" : "");
    *was_told = true;
}
