/* Any text must come back from a CSV cell as it went in, and be no formula on the way. If it reads
 * as a number, that agrees with the C library wherever the C library reads it too. */
#include "store/formats/export/csv_text.h"
#include "store/formats/export/csv_writer.h"
#include "store/formats/import/csv_number.h"
#include "store/formats/import/csv_row.h"
#include "tests/fuzz/fuzz.h"

static char *write_row(const char *text)
{
    char *row = NULL;
    size_t size = 0;
    CsvWriter writer = {.stream = open_memstream(&row, &size)};
    g_assert_nonnull(writer.stream);
    csv_write_texts(&writer, (const char *[]){text, "end", NULL});
    g_assert_true(fclose(writer.stream) == 0);
    return row;
}

static void check_round_trip(const char *text)
{
    g_autofree char *written = write_row(text);
    g_assert_null(strpbrk(written, "\r\033\a\b\177"));
    g_auto(GStrv) lines = g_strsplit(written, "\n", -1);
    g_autoptr(CsvRow) row = csv_row_new(',');
    for (char **line = lines; *line; line++)
        csv_row_take_line(row, *line);
    g_assert_cmpstr(csv_row_cell(row, 1), ==, "end");

    const char *cell = csv_row_cell(row, 0);
    g_assert_true(!*cell || !strchr("=+-@", *cell));
    g_autofree char *restored = csv_text_restore(cell);
    g_assert_cmpstr(restored ? restored : cell, ==, text);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_utf8_make_valid(size ? (const char *)data : "", (gssize)size);
    check_round_trip(text);
    CsvNumber number;
    char *end = NULL;
    double plain = g_ascii_strtod(text, &end);
    if (csv_number_parse(text, &number) && !*end)
        g_assert_cmpfloat(number.value, ==, plain);
    return true;
}
