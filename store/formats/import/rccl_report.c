/* The report that rccl-tests writes with -x, as CSV or JSON: a record for each size and placement.
 */
#include "store/base/text.h"
#include "store/formats/import/csv_reader.h"
#include "store/formats/import/nccl_table.h"
#include "store/workload/dtypes.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

enum {
    COLLECTIVE,
    BYTES,
    TIME,
    NODES,
    RANKS,
    GPUS_PER_RANK,
    GPUS,
    TYPE,
    REDOP,
    PLACEMENT,
    WRONG,
    FIELD_COUNT
};

static const char *const columns[] = {"collective", "size",        "time",  "nodes",
                                      "ranks",      "gpusperrank", "gpus",  "type",
                                      "redop",      "inplace",     "wrong", NULL};
static const char *const members[] = {"name", "size", "time",  "nodes",   "ranks", "gpusPerRank",
                                      "gpus", "type", "redop", "inPlace", "wrong"};

typedef struct {
    int64_t line;
    const char *texts[FIELD_COUNT];
    int64_t numbers[FIELD_COUNT];
    double time_us;
} Record;

static bool add_record(Import *import, const Record *record, GError **error)
{
    const int64_t *numbers = record->numbers;
    int64_t processes = numbers[RANKS] == NO_VALUE ? numbers[GPUS] : numbers[RANKS];
    int64_t each = MAX(numbers[GPUS_PER_RANK], 1);
    if (!record->texts[COLLECTIVE] || !record->texts[TYPE] || numbers[BYTES] == NO_VALUE ||
        isnan(record->time_us) || processes < 1 || processes > MAX_RANKS / each)
        return import_error(import, record->line, error,
                            "a record lacks its collective, type, size, time or ranks");
    if (numbers[NODES] == 0)
        return import_error(import, record->line, error, "a record says that the job had 0 nodes");
    Run *run = import->runs->len ? import->runs->pdata[0]
                                 : import_add_run(import, "nccl-tests", NULL, error);
    NcclRow row = {
        record->line, numbers[BYTES],      0, dtype_of(record->texts[TYPE]), record->texts[REDOP],
        NO_VALUE,     .counts_wrong = true};
    row.results[numbers[PLACEMENT] == 1 ? IN_PLACE : OUT_OF_PLACE] = (NcclResult){
        import_mean(record->time_us, "unknown", NO_VALUE),
        .check = record->texts[WRONG] ? g_ascii_strtod(record->texts[WRONG], NULL) : 0};
    g_autoptr(GArray) rows = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof row), &row, 1);
    NcclTable table = {
        record->line, record->texts[COLLECTIVE],
        .job = {processes * each, numbers[RANKS] == NO_VALUE ? 1 : numbers[NODES], 1, 1},
        .rows = rows};
    return run && nccl_table_record(import, &table, run, error);
}

static bool is_count(size_t field)
{
    return field == BYTES || field == PLACEMENT || (field >= NODES && field <= GPUS);
}

static bool read_csv_record(CsvReader *reader, Record *record, GError **error)
{
    *record = (Record){csv_line(reader), .time_us = NAN};
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        record->texts[field] = csv_intern(csv_cell(reader, field));
        record->numbers[field] = NO_VALUE;
        if (is_count(field) &&
            !csv_whole_number(reader, field, 0, MAX_WHOLE_NUMBER, &record->numbers[field], error))
            return false;
    }
    return csv_time(reader, TIME, 1, &record->time_us, error);
}

static bool read_csv(Import *import, GError **error)
{
    g_autoptr(CsvReader) reader = csv_reader_new(import, columns, error);
    for (CsvEvent event = CSV_HEADER; reader && event != CSV_FAILED;) {
        Record record;
        event = csv_next(reader, error);
        if (event == CSV_END)
            return true;
        if (event == CSV_ROW &&
            !(read_csv_record(reader, &record, error) && add_record(import, &record, error)))
            return false;
    }
    return false;
}

static bool add_object(Import *import, const json_t *object, GError **error)
{
    const json_t *time = json_object_get(object, members[TIME]);
    Record record = {NO_VALUE, .time_us = json_is_number(time) ? json_number_value(time) : NAN};
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        const json_t *value = json_object_get(object, members[field]);
        json_int_t number = json_is_integer(value) ? json_integer_value(value) : NO_VALUE;
        record.texts[field] = text_intern(json_string_value(value));
        record.numbers[field] = number >= 0 && number <= MAX_WHOLE_NUMBER ? number : NO_VALUE;
    }
    return (isnan(record.time_us) ||
            import_check_time(import, NO_VALUE, "of a record", record.time_us, error)) &&
           add_record(import, &record, error);
}

/* A list, or in older releases one object on each line. */
static bool read_json(Import *import, GError **error)
{
    g_autofree char *text = import_json_text(import, error);
    const char *end = text ? text + strlen(text) : NULL;
    for (const char *at = text ? strchr(text, '{') : NULL; at; at = strchr(at, '{')) {
        json_error_t fault;
        json_t *object = json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK, &fault);
        bool ok = object ? add_object(import, object, error)
                         : import_error(import, NO_VALUE, error, "a record is not whole (%s)",
                                        fault.text);
        json_decref(object);
        if (!ok)
            return false;
        at += fault.position;
    }
    return text != NULL;
}

static Bid bid_csv(const char *head)
{
    return strcasestr(head, "inplace") && csv_has_header(head, columns) ? BID_CERTAIN : BID_NONE;
}

static Bid bid_json(const char *head)
{
    const char *start = head + strspn(head, " \t\r\n[");
    return *start == '{' && strstr(head, "\"inPlace\"") && strstr(head, "\"busBw\"") ? BID_CERTAIN
                                                                                     : BID_NONE;
}

const Importer rccl_csv_importer = {.bid = bid_csv, .read = read_csv};
const Importer rccl_json_importer = {.bid = bid_json, .read = read_json};
