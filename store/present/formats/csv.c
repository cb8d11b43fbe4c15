/* The answers' rows. A file has one set of columns, so each question fills its own of them. */
#include "store/formats/export/csv_writer.h"
#include "store/present/answer.h"
#include "store/present/format.h"

/* Adds those that lack, each after the sheet's column before it. */
static void add_headings(GPtrArray *headings, const Sheet *sheet)
{
    for (guint column = 0, place = 0; column < sheet->columns->len; column++, place++) {
        gpointer heading = (gpointer)sheet_column(sheet, column)->heading;
        guint known = 0;
        if (g_ptr_array_find(headings, heading, &known))
            place = MAX(known + 1, place) - 1;
        else
            g_ptr_array_insert(headings, (gint)place, heading);
    }
}

static void write_list(CsvWriter *writer, const json_t *list)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (json_is_integer(item))
            g_string_append_printf(text, "%s%lld", i ? " " : "", json_integer_value(item));
        else
            g_string_append_printf(text, "%s%s", i ? ";" : "", json_string_value(item));
    }
    csv_write_text(writer, text->str);
}

static void write_value(CsvWriter *writer, CellKind type, CellValue value)
{
    if (type == CELL_JSON)
        write_list(writer, value.json);
    else if (type == CELL_FLAG)
        csv_write_boolean(writer, value.count);
    else if (type == CELL_COUNT)
        csv_write_integer(writer, value.count);
    else if (type > CELL_COUNT)
        csv_write_real(writer, value.real);
    else
        csv_write_text(writer, value.text);
}

static void write_rows(CsvWriter *writer, const GPtrArray *headings, const Sheet *sheet,
                       const char *skipped)
{
    g_autofree guint *columns = g_new(guint, headings->len);
    for (guint i = 0; i < headings->len; i++)
        columns[i] = sheet_find(sheet, headings->pdata[i]);
    for (guint row = 0; row < sheet_rows(sheet); row++) {
        for (const guint *column = columns; column < columns + headings->len; column++)
            if (*column < sheet->columns->len)
                write_value(writer, sheet_column(sheet, *column)->type,
                            sheet_value(sheet, row, *column));
            else
                csv_write_text(writer, NULL);
        csv_write_text(writer, skipped);
        csv_end_row(writer);
    }
}

static void write_csv(const Analysis *analysis, FILE *stream)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(SkippedInput));
    for (guint i = 0; i < analysis->selections->len; i++) {
        const GArray *own = ((const Selection *)analysis->selections->pdata[i])->dataset->skipped;
        g_array_append_vals(all, own->data, own->len);
    }
    g_autofree char *skipped = skipped_describe(all);
    g_autoptr(GPtrArray) answers = answers_new(analysis, FOR_CSV);
    g_autoptr(GPtrArray) headings = g_ptr_array_new();
    for (guint i = 0; i < answers->len; i++)
        add_headings(headings, ((const Answer *)answers->pdata[i])->sheets->pdata[0]);

    CsvWriter writer = {.stream = stream};
    for (guint i = 0; i < headings->len; i++)
        csv_write_text(&writer, headings->pdata[i]);
    csv_write_text(&writer, "skipped_inputs");
    csv_end_row(&writer);
    for (guint i = 0; i < answers->len; i++)
        write_rows(&writer, headings, ((const Answer *)answers->pdata[i])->sheets->pdata[0],
                   skipped);
}

const Format csv_format = {.name = "csv", .write = write_csv};
