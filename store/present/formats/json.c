/* Follows schemas/ddlb-compare.schema.json. The rows of a table are written one to a line. */
#include "store/formats/export/json_values.h"
#include "store/present/answer.h"
#include "store/present/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define SCHEMA_VERSION 1

#define put json_object_set_new

/* Writes the object but for its closing brace, so that a long member can follow. */
static void open_object(FILE *stream, json_t *object, const char *indent)
{
    const char *key = NULL;
    json_t *value = NULL;
    char separator = '{';
    json_object_foreach(object, key, value) {
        fprintf(stream, "%c\n%s\"%s\": ", separator, indent, key);
        write_json(stream, json_incref(value), 0);
        separator = ',';
    }
    json_decref(object);
}

static void put_outcome(json_t *object, Outcome outcome)
{
    put(object, "passed", json_boolean(outcome_exit_status(outcome) == 0));
    put(object, "outcome", json_string(outcome_words[outcome]));
}

static json_t *skipped_to_json(const GPtrArray *selections)
{
    json_t *array = json_array();
    for (guint i = 0; i < selections->len; i++) {
        const GArray *skipped = ((const Selection *)selections->pdata[i])->dataset->skipped;
        for (guint j = 0; j < skipped->len; j++) {
            const SkippedInput *input = &g_array_index(skipped, SkippedInput, j);
            json_array_append_new(array, json_pack("{s:o, s:s}", "path", text_to_json(input->path),
                                                   "reason", input->why));
        }
    }
    return array;
}

static json_t *findings_to_json(const GPtrArray *findings)
{
    json_t *array = json_array();
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        json_array_append_new(array,
                              json_pack("{s:s, s:o}", "kind", finding_kind_names[finding->kind],
                                        "text", text_to_json(finding->text)));
    }
    return array;
}

/* Building an object for every row would take longer than the whole analysis. So a row is written
 * member by member, and each interned text is encoded once. */
static void write_text(FILE *stream, GHashTable *encoded, const char *text)
{
    char *known = g_hash_table_lookup(encoded, text);
    if (!known) {
        json_t *value = text_to_json(text);
        known = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        json_decref(value);
        g_hash_table_insert(encoded, (gpointer)text, known);
    }
    fputs(known, stream);
}

static void write_value(FILE *stream, GHashTable *encoded, CellKind type, CellValue value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (type == CELL_JSON)
        write_json(stream, json_incref(value.json), 0);
    else if (type == CELL_FLAG)
        fputs(value.count ? "true" : "false", stream);
    else if (type < CELL_COUNT)
        write_text(stream, encoded, value.text);
    else if (type == CELL_COUNT && value.count != NO_VALUE)
        fprintf(stream, "%" PRId64, value.count);
    else if (type > CELL_COUNT && isfinite(value.real))
        fputs(g_ascii_dtostr(digits, sizeof digits, value.real), stream);
    else
        fputs("null", stream);
}

static void write_sheet(FILE *stream, const Sheet *sheet, const char *indent)
{
    g_autoptr(GHashTable) encoded = g_hash_table_new_full(NULL, NULL, NULL, free);
    fprintf(stream, ",\n%s\"%s\": [", indent, sheet->name);
    for (guint row = 0; row < sheet_rows(sheet); row++) {
        fprintf(stream, "%s\n%s  {", row ? "," : "", indent);
        for (guint column = 0; column < sheet->columns->len; column++) {
            fputs(column ? ", " : "", stream);
            write_text(stream, encoded, sheet_column(sheet, column)->heading);
            fputs(": ", stream);
            write_value(stream, encoded, sheet_column(sheet, column)->type,
                        sheet_value(sheet, row, column));
        }
        fputc('}', stream);
    }
    fputc(']', stream);
}

static void write_answer(FILE *stream, const Answer *answer)
{
    json_t *object = json_object();
    put(object, "within", text_to_json(answer->within));
    put_outcome(object, answer->outcome);
    put(object, "headline", text_to_json(answer->headline));
    put(object, "findings", findings_to_json(answer->findings));
    json_object_update(object, answer->fields);
    open_object(stream, object, "    ");
    for (guint i = answer->presenter->lists_rows; i < answer->sheets->len; i++)
        write_sheet(stream, answer->sheets->pdata[i], "    ");
    fputs("\n  }", stream);
}

static void write_document(const Analysis *analysis, FILE *stream)
{
    json_t *document = json_object();
    put(document, "schema_version", json_integer(SCHEMA_VERSION));
    put_outcome(document, analysis_outcome(analysis));
    put(document, "skipped_inputs", skipped_to_json(analysis->selections));
    put(document, "threshold_ratio", real_to_json(1 + analysis->threshold));
    if (analysis->comparisons->len == 0) /* the schema requires it even so */
        put(document, "comparisons", json_array());
    open_object(stream, document, "  ");

    g_autoptr(GPtrArray) answers = answers_new(analysis, FOR_JSON);
    const Answer *const *all = (const Answer *const *)answers->pdata;
    for (guint i = 0; i < answers->len; i++) {
        const Presenter *presenter = all[i]->presenter;
        if (presenter->lists_rows)
            write_sheet(stream, all[i]->sheets->pdata[0], "  ");
        if (i && all[i - 1]->presenter == presenter)
            fputs(", ", stream);
        else
            fprintf(stream, ",\n  \"%s%s", presenter->name,
                    presenter->lists_rows ? "_answer\": " : "\": [");
        write_answer(stream, all[i]);
        if (!presenter->lists_rows && (i + 1 == answers->len || all[i + 1]->presenter != presenter))
            fputc(']', stream);
    }
    fputs("\n}\n", stream);
}

const Format json_format = {.name = "json", .write = write_document};
