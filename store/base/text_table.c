#include "store/base/text_table.h"

#include "store/base/program.h"
#include "store/base/text.h"

#define GAP 2
#define NARROWEST_CUT_COLUMN 8

typedef struct {
    Alignment alignment;
    size_t width;
    bool is_used;
} Column;

typedef struct {
    const char *text;
    const char *style;
    const char *after; /* lines that follow its row, or NULL */
} Cell;

struct TextTable {
    GArray *columns;
    GArray *cells; /* the headings, then the rows */
    GStringChunk *texts;
};

TextTable *text_table_new(void)
{
    TextTable *table = g_new(TextTable, 1);
    table->columns = g_array_new(FALSE, FALSE, sizeof(Column));
    table->cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    table->texts = g_string_chunk_new(4096);
    return table;
}

void text_table_free(TextTable *table)
{
    if (!table)
        return;
    g_array_unref(table->columns);
    g_array_unref(table->cells);
    g_string_chunk_free(table->texts);
    g_free(table);
}

static void add_cell(TextTable *table, const char *text)
{
    g_autofree char *printable = text_printable(text);
    bool is_heading = table->cells->len < table->columns->len;
    Column *column =
        &g_array_index(table->columns, Column, table->cells->len % table->columns->len);
    column->width = MAX(column->width, text_width(printable));
    column->is_used = column->is_used || (!is_heading && *text);
    Cell cell = {g_string_chunk_insert(table->texts, printable), is_heading ? "1" : NULL, NULL};
    g_array_append_val(table->cells, cell);
}

void text_table_column(TextTable *table, const char *heading, Alignment alignment)
{
    Column column = {.alignment = alignment};
    g_array_append_val(table->columns, column);
    add_cell(table, heading);
}

void text_table_cell(TextTable *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_table_take(table, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void text_table_take(TextTable *table, char *text)
{
    add_cell(table, text ? text : "");
    g_free(text);
}

void text_table_style(TextTable *table, const char *style)
{
    g_array_index(table->cells, Cell, table->cells->len - 1).style = style;
}

void text_table_interject(TextTable *table, const char *lines)
{
    Cell *last = &g_array_index(table->cells, Cell, table->cells->len - 1);
    g_autofree char *all = g_strconcat(last->after ? last->after : "", lines, "\n", NULL);
    last->after = g_string_chunk_insert(table->texts, all);
}

static void shrink_to_fit(GArray *columns, size_t max_width)
{
    for (;;) {
        size_t total = 0;
        Column *widest = NULL;
        for (guint i = 0; i < columns->len; i++) {
            Column *column = &g_array_index(columns, Column, i);
            if (!column->is_used)
                continue;
            total += column->width + GAP;
            if (column->alignment == ALIGN_LEFT && (!widest || column->width > widest->width))
                widest = column;
        }
        if (total <= max_width + GAP || !widest || widest->width <= NARROWEST_CUT_COLUMN)
            return;
        widest->width--;
    }
}

static void append_cell(GString *line, const Cell *cell, const Column *column, bool colour)
{
    size_t characters = column->width;
    g_autofree char *text = text_clip(cell->text, characters);
    while (text_width(text) > column->width) {
        g_free(text);
        text = text_clip(cell->text, --characters);
    }
    int padding = (int)(column->width - text_width(text));
    int before = column->alignment == ALIGN_RIGHT ? padding : 0;
    g_string_append_printf(line, "%*s", before, "");
    if (colour && cell->style)
        g_string_append_printf(line, "\033[%sm%s\033[0m", cell->style, text);
    else
        g_string_append(line, text);
    g_string_append_printf(line, "%*s", padding - before + GAP, "");
}

void text_table_print(const TextTable *table, FILE *stream, size_t max_width)
{
    g_autoptr(GArray) columns = g_array_copy(table->columns);
    if (max_width)
        shrink_to_fit(columns, max_width);
    bool colour = program_uses_colour(stream);
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < table->cells->len; i++) {
        const Column *column = &g_array_index(columns, Column, i % columns->len);
        if (column->is_used)
            append_cell(line, &g_array_index(table->cells, Cell, i), column, colour);
        if ((i + 1) % columns->len == 0 && line->len) {
            fprintf(stream, "%s\n", g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
        if (g_array_index(table->cells, Cell, i).after)
            fputs(g_array_index(table->cells, Cell, i).after, stream);
    }
}
