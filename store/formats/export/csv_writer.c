#include "store/formats/export/csv_writer.h"

#include "store/formats/export/csv_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void start_cell(CsvWriter *writer)
{
    if (writer->cells++)
        fputc(',', writer->stream);
}

/* Readers trim cells that have no quotes. */
static bool needs_quotes(const char *cell)
{
    const char *last = g_utf8_prev_char(cell + strlen(cell));
    return strpbrk(cell, ",\"\n\t") || g_unichar_isspace(g_utf8_get_char(cell)) ||
           g_unichar_isspace(g_utf8_get_char(last));
}

void csv_write_text(CsvWriter *writer, const char *text)
{
    start_cell(writer);
    if (!text || !*text)
        return;
    g_autofree char *guarded = csv_text_guard(text);
    const char *cell = guarded ? guarded : text;
    if (!needs_quotes(cell)) {
        fputs(cell, writer->stream);
        return;
    }
    fputc('"', writer->stream);
    for (; *cell; cell++) {
        if (*cell == '"')
            fputc('"', writer->stream);
        fputc(*cell, writer->stream);
    }
    fputc('"', writer->stream);
}

void csv_write_integer(CsvWriter *writer, int64_t number)
{
    start_cell(writer);
    if (number != NO_VALUE)
        fprintf(writer->stream, "%" PRId64, number);
}

void csv_write_real(CsvWriter *writer, double number)
{
    start_cell(writer);
    if (!isfinite(number))
        return;
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], number), NULL) == number)
            break;
    fputs(text, writer->stream);
}

void csv_write_boolean(CsvWriter *writer, bool value)
{
    csv_write_text(writer, value ? "true" : "false");
}

void csv_write_texts(CsvWriter *writer, const char *const *texts)
{
    for (; *texts; texts++)
        csv_write_text(writer, *texts);
}

void csv_write_key_headings(CsvWriter *writer)
{
    for (size_t i = 0; i < KEY_PART_COUNT; i++)
        csv_write_text(writer, key_parts[i].name);
}

void csv_write_key(CsvWriter *writer, const CaseKey *key)
{
    for (const KeyPart *part = key_parts; part < key_parts + KEY_PART_COUNT; part++) {
        if (part->is_number)
            csv_write_integer(writer, key_part_number(part, key));
        else
            csv_write_text(writer, key_part_text(part, key));
    }
}

void csv_end_row(CsvWriter *writer)
{
    fputc('\n', writer->stream);
    writer->cells = 0;
}
