#include "store/formats/import/csv_row.h"

#include <string.h>

CsvRow *csv_row_new(char delimiter)
{
    CsvRow *row = g_new(CsvRow, 1);
    *row = (CsvRow){delimiter, false, g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(guint))};
    return row;
}

void csv_row_free(CsvRow *row)
{
    if (!row)
        return;
    g_string_free(row->text, TRUE);
    g_array_unref(row->starts);
    g_free(row);
}

static bool is_space(const char *character)
{
    if ((guchar)*character < 0x80)
        return *character == ' ' || *character == '\t';
    return g_unichar_isspace(g_utf8_get_char(character));
}

/* Each of these reads from `*in`, writes at `out` and returns the end of what it wrote. */

static char *copy_quoted(CsvRow *row, const char **in, char *out)
{
    const char *next = *in;
    for (; *next && row->in_quotes; next++) {
        if (*next != '"')
            *out++ = *next;
        else if (next[1] == '"')
            *out++ = *next++;
        else
            row->in_quotes = false;
    }
    *in = next;
    return out;
}

static char *copy_plain(char delimiter, const char **in, char *out)
{
    const char *start = out;
    const char *next = *in;
    while (*next && *next != delimiter)
        *out++ = *next++;
    *in = next;
    while (out > start) {
        char *last = (guchar)out[-1] < 0x80 ? out - 1 : g_utf8_prev_char(out);
        if (!is_space(last))
            break;
        out = last;
    }
    return out;
}

static void start_cell(CsvRow *row, const char **in, const char *out)
{
    guint start = (guint)(out - row->text->str);
    g_array_append_val(row->starts, start);
    while (**in != row->delimiter && is_space(*in))
        *in = g_utf8_next_char(*in);
    row->in_quotes = **in == '"';
    *in += row->in_quotes;
}

void csv_row_take_line(CsvRow *row, const char *line)
{
    size_t kept = row->in_quotes ? row->text->len : 0;
    if (!row->in_quotes)
        g_array_set_size(row->starts, 0);
    char *out = g_string_set_size(row->text, kept + strlen(line) + 1)->str + kept;
    if (row->in_quotes)
        *out++ = '\n';
    for (;; line++, *out++ = '\0') {
        if (!row->in_quotes)
            start_cell(row, &line, out);
        out = copy_quoted(row, &line, out);
        out = copy_plain(row->delimiter, &line, out);
        if (!*line)
            break;
    }
    g_string_truncate(row->text, (size_t)(out - row->text->str));
}

const char *csv_row_cell(const CsvRow *row, guint index)
{
    return index < row->starts->len ? row->text->str + g_array_index(row->starts, guint, index)
                                    : "";
}

guint csv_row_width(const CsvRow *row)
{
    guint width = row->starts->len;
    while (width > 0 && !*csv_row_cell(row, width - 1))
        width--;
    return width;
}

void csv_row_join(const CsvRow *row, const GArray *positions, GString *cells)
{
    char *out = g_string_set_size(cells, row->text->len + positions->len)->str;
    for (guint i = 0; i < positions->len; i++) {
        out = g_stpcpy(out, csv_row_cell(row, g_array_index(positions, guint, i)));
        *out++ = '\r'; /* which no cell holds */
    }
    g_string_truncate(cells, (size_t)(out - cells->str));
}
