#include "store/present/sheet.h"

#include "store/present/wording.h"

#include <inttypes.h>
#include <math.h>

Sheet *sheet_new(Sheet about)
{
    about.title = intern(about.title);
    about.columns = g_array_new(FALSE, FALSE, sizeof(SheetColumn));
    about.values = g_array_new(FALSE, FALSE, sizeof(CellValue));
    about.alarms = g_array_new(FALSE, FALSE, sizeof(bool));
    return g_memdup2(&about, sizeof about);
}

void sheet_free(Sheet *sheet)
{
    for (guint i = 0; i < sheet->values->len; i++)
        if (sheet_column(sheet, i % sheet->columns->len)->type == CELL_JSON)
            json_decref(g_array_index(sheet->values, CellValue, i).json);
    g_array_unref(sheet->columns);
    g_array_unref(sheet->values);
    g_array_unref(sheet->alarms);
    g_free(sheet);
}

static bool is_known(CellKind type, CellValue value)
{
    if (type == CELL_TEXT || type == CELL_FIGURE)
        return value.text && *value.text;
    return type > CELL_COUNT ? !isnan(value.real) : value.count != NO_VALUE;
}

static void append(Sheet *sheet, const char *heading, size_t length, CellKind type, CellValue value)
{
    if (sheet_rows(sheet) == 0) {
        g_autofree char *own = g_strndup(heading, length);
        g_array_append_vals(sheet->columns, &(SheetColumn){intern(own), type, false}, 1);
    }
    SheetColumn *column = sheet_column(sheet, sheet->values->len % sheet->columns->len);
    g_assert(column->type == type);
    column->has_values |= is_known(type, value);
    if (type == CELL_TEXT || type == CELL_FIGURE)
        value.text = intern(value.text);
    if (type == CELL_TIME)
        units_note_duration(&sheet->units, value.real);
    if (type == CELL_RATIO)
        units_note_ratio(&sheet->units, value.real);
    g_array_append_val(sheet->values, value);
}

static void append_key(Sheet *sheet, const CaseKey *key)
{
    for (const KeyPart *part = key_parts; part < key_parts + KEY_PART_COUNT; part++)
        append(sheet, part->name, strlen(part->name), part->is_number ? CELL_COUNT : CELL_TEXT,
               part->is_number ? (CellValue){.count = key_part_number(part, key)}
                               : (CellValue){.text = key_part_text(part, key)});
}

void sheet_put_cells(Sheet *sheet, const Cell *cells)
{
    for (const Cell *cell = cells; cell->type != CELL_END; cell++) {
        const char *bar = strchr(cell->label, '|');
        const char *heading = bar && !sheet->is_for_scripts ? bar + 1 : cell->label;
        size_t length = bar && sheet->is_for_scripts ? (size_t)(bar - heading) : strlen(heading);
        if (length && cell->type == CELL_KEY)
            append_key(sheet, cell->value.key);
        else if (length)
            append(sheet, heading, length, cell->type, cell->value);
        else if (cell->type == CELL_JSON)
            json_decref(cell->value.json);
        if (cell->owns_text)
            g_free((char *)cell->value.text);
    }
}

void sheet_end_row(Sheet *sheet, bool is_alarm)
{
    g_array_append_val(sheet->alarms, is_alarm);
    g_assert(sheet->values->len == sheet_rows(sheet) * sheet->columns->len);
}

guint sheet_find(const Sheet *sheet, const char *heading)
{
    guint column = 0;
    while (column < sheet->columns->len &&
           g_strcmp0(sheet_column(sheet, column)->heading, heading) != 0)
        column++;
    return column;
}

static char *value_format(const Units *units, CellKind type, CellValue value)
{
    switch (type) {
    case CELL_FLAG:
        return g_strdup(value.count ? "yes" : NULL);
    case CELL_COUNT:
        return value.count == NO_VALUE ? NULL : g_strdup_printf("%" PRId64, value.count);
    case CELL_REAL:
        return number_format(value.real, "");
    case CELL_TIME:
        return units_duration(units, value.real);
    case CELL_RATIO:
        return units_ratio(units, value.real);
    case CELL_INTERVAL:
        return units_interval(units, value.bounds[0], value.bounds[1]);
    case CELL_SHARE:
        return share_format(value.real);
    default:
        return g_strdup(value.text);
    }
}

const char *sheet_text(const Sheet *sheet, guint row, guint column)
{
    const SheetColumn *about = sheet_column(sheet, column);
    g_autofree char *text =
        value_format(&sheet->units, about->type, sheet_value(sheet, row, column));
    return intern(text && about->has_values ? text : "");
}
