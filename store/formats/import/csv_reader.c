#include "store/formats/import/csv_reader.h"

#include "store/formats/export/csv_text.h"
#include "store/formats/import/csv_number.h"

#include <inttypes.h>
#include <math.h>

#define DELIMITERS ",;\t|"
#define MAX_COLUMNS 16384

/* What the table has shown of one decimal mark. */
typedef struct {
    bool proven;
    int64_t doubtful_line; /* of the first number that was read with it on trust, or 0 */
    const char *doubtful_text;
} MarkUse;

struct CsvReader {
    Import *import;
    const char *const *columns;
    guint *positions;
    guint header_width;
    CsvRow *row;
    int64_t line;
    MarkUse point;
    MarkUse comma;
};

static char *normalise_heading(const char *heading)
{
    GString *name = g_string_new(NULL);
    bool after_gap = false;
    for (const char *next = heading; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_unichar_tolower(g_utf8_get_char(next));
        bool is_micro = character == 0xB5 || character == 0x3BC;
        bool is_gap = !g_unichar_isalnum(character);
        if (!is_gap && after_gap && name->len > 0)
            g_string_append_c(name, '_');
        if (!is_gap)
            g_string_append_unichar(name, is_micro ? 'u' : character);
        after_gap = is_gap;
    }
    return g_string_free(name, FALSE);
}

/* The index of the NULL that ends `columns` if the heading is none of them. */
static size_t column_of(const char *heading, const char *const *columns)
{
    g_autofree char *name = normalise_heading(heading);
    size_t column = 0;
    while (columns[column] && !g_str_equal(columns[column], name))
        column++;
    return column;
}

static bool is_header(const CsvRow *row, const char *const *columns)
{
    bool names_first = false;
    bool names_another = false;
    for (guint i = 0; i < MIN(row->starts->len, MAX_COLUMNS); i++) {
        size_t column = column_of(csv_row_cell(row, i), columns);
        names_first = names_first || column == 0;
        names_another = names_another || (column > 0 && columns[column]);
    }
    return names_first && names_another;
}

/* The line's cells if it is the header with some delimiter, else NULL. */
static CsvRow *split_header(const char *line, const char *const *columns)
{
    g_autofree char *whole = normalise_heading(line);
    if (!strstr(whole, columns[0]))
        return NULL;
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        g_autoptr(CsvRow) row = csv_row_new(*delimiter);
        csv_row_take_line(row, line);
        if (is_header(row, columns))
            return g_steal_pointer(&row);
    }
    return NULL;
}

/* A script that writes such a table holds its header too, but no row. */
static bool rows_can_follow(CsvRow *header, char *const *lines)
{
    guint header_width = csv_row_width(header);
    bool only_empty = true;
    for (CsvRow *row = header; *lines; lines++) {
        csv_row_take_line(row, *lines);
        only_empty = only_empty && (csv_row_width(row) == 0 || **lines == '#');
        for (guint i = 0; row->starts->len > header_width / 2 && i < row->starts->len; i++)
            if (g_ascii_isdigit(*csv_row_cell(row, i)))
                return true;
    }
    return only_empty;
}

bool csv_has_header(const char *head, const char *const *columns)
{
    g_auto(GStrv) lines = g_strsplit_set(head, "\r\n", -1);
    for (char **line = lines; *line; line++) {
        /* JSON can name the same things, between commas and quotes. */
        g_autoptr(CsvRow) header = strstr(*line, "\":") ? NULL : split_header(*line, columns);
        if (header)
            return rows_can_follow(header, line + 1);
    }
    return false;
}

/* A quoted cell may hold line ends. */
static bool finish_row(CsvReader *reader, GError **error)
{
    while (reader->row->in_quotes) {
        char *line = NULL;
        if (!stream_read_line(reader->import->stream, &line, error))
            return false;
        if (!line || reader->row->text->len > MAX_LINE_BYTES)
            return import_error(reader->import, reader->line, error,
                                "a quote opens here and is not closed");
        csv_row_take_line(reader->row, line);
    }
    if (reader->row->starts->len > MAX_COLUMNS)
        return import_error(reader->import, reader->line, error,
                            "more than %d columns, which is the limit", MAX_COLUMNS);
    return true;
}

static bool adopt_header(CsvReader *reader, GError **error)
{
    for (size_t column = 0; reader->columns[column]; column++)
        reader->positions[column] = CSV_ABSENT;
    reader->header_width = csv_row_width(reader->row);
    for (guint i = 0; i < reader->header_width; i++) {
        size_t column = column_of(csv_row_cell(reader->row, i), reader->columns);
        if (!reader->columns[column])
            continue;
        if (reader->positions[column] != CSV_ABSENT)
            return import_error(reader->import, reader->line, error,
                                "two columns are named '%s'; rename or remove one",
                                reader->columns[column]);
        reader->positions[column] = i;
    }
    return true;
}

CsvReader *csv_reader_new(Import *import, const char *const *columns, GError **error)
{
    g_autoptr(CsvReader) reader = g_new0(CsvReader, 1);
    reader->import = import;
    reader->columns = columns;
    reader->positions = g_new0(guint, g_strv_length((char **)columns));
    while (!reader->row) {
        char *line = NULL;
        if (!stream_read_line(import->stream, &line, error))
            return NULL;
        if (!line) {
            import_unrecognised(import, error);
            return NULL;
        }
        reader->row = split_header(line, columns);
    }
    reader->line = stream_line_number(import->stream);
    return finish_row(reader, error) && adopt_header(reader, error) ? g_steal_pointer(&reader)
                                                                    : NULL;
}

void csv_reader_free(CsvReader *reader)
{
    if (!reader)
        return;
    csv_row_free(reader->row);
    g_free(reader->positions);
    g_free(reader);
}

static bool refuse_doubtful(const CsvReader *reader, int64_t line, const char *text, GError **error)
{
    return import_error(reader->import, line, error,
                        "'%s' is ambiguous, since its %s may be a decimal mark or group thousands; "
                        "save numbers with a decimal point and no grouping",
                        text, strchr(text, ',') ? "comma" : "point");
}

/* A point is decimal unless the table says otherwise. Between semicolons a comma is, and a point
 * needs proof: spreadsheets write semicolons where the point groups thousands. */
static bool check_marks(const CsvReader *reader, GError **error)
{
    const MarkUse *point = &reader->point;
    const MarkUse *comma = &reader->comma;
    bool comma_is_decimal = comma->proven || reader->row->delimiter == ';';
    const MarkUse *unsure =
        comma->doubtful_line && (point->proven || point->doubtful_line || !comma_is_decimal) ? comma
        : point->doubtful_line && comma->proven                                              ? point
                                                                                             : NULL;
    if (!unsure && point->doubtful_line && !point->proven && comma_is_decimal)
        return import_error(reader->import, point->doubtful_line, error,
                            "'%s' is ambiguous, since between semicolons a point may group "
                            "thousands, and no other number shows that it is a decimal mark; save "
                            "numbers with no grouping, and with commas between cells",
                            point->doubtful_text);
    return !unsure || refuse_doubtful(reader, unsure->doubtful_line, unsure->doubtful_text, error);
}

CsvEvent csv_next(CsvReader *reader, GError **error)
{
    for (;;) {
        char *line = NULL;
        if (!stream_read_line(reader->import->stream, &line, error))
            return CSV_FAILED;
        if (!line)
            return check_marks(reader, error) ? CSV_END : CSV_FAILED;
        if (!*line)
            continue;
        reader->line = stream_line_number(reader->import->stream);
        bool starts_with_hash = line[0] == '#';
        csv_row_take_line(reader->row, line);
        if (!finish_row(reader, error))
            return CSV_FAILED;

        guint width = csv_row_width(reader->row);
        if (g_ascii_isdigit(*csv_cell(reader, 0)))
            return CSV_ROW;
        if (is_header(reader->row, reader->columns))
            return adopt_header(reader, error) ? CSV_HEADER : CSV_FAILED;
        bool is_comment = starts_with_hash && width <= reader->header_width / 2;
        if (width > 0 && !is_comment)
            return CSV_ROW;
    }
}

const CsvRow *csv_row(const CsvReader *reader)
{
    return reader->row;
}

int64_t csv_line(const CsvReader *reader)
{
    return reader->line;
}

guint csv_header_width(const CsvReader *reader)
{
    return reader->header_width;
}

guint csv_position(const CsvReader *reader, size_t column)
{
    return reader->positions[column];
}

void csv_positions(const CsvReader *reader, size_t first, size_t last, GArray *positions)
{
    g_array_set_size(positions, 0);
    for (size_t column = first; column <= last; column++)
        if (reader->positions[column] != CSV_ABSENT)
            g_array_append_val(positions, reader->positions[column]);
}

const char *csv_cell(const CsvReader *reader, size_t column)
{
    return csv_row_cell(reader->row, reader->positions[column]);
}

const char *csv_intern(const char *cell)
{
    g_autofree char *restored = csv_text_restore(cell);
    return text_intern(restored ? restored : cell);
}

static void note_mark(CsvReader *reader, const CsvNumber *number, const char *text)
{
    if (!number->mark)
        return;
    MarkUse *use = number->mark == '.' ? &reader->point : &reader->comma;
    use->proven = use->proven || !number->doubtful;
    if (number->doubtful && !use->doubtful_line) {
        use->doubtful_line = reader->line;
        use->doubtful_text = intern(text);
    }
}

static bool is_one_of(const char *cell, const char *const *words)
{
    while (*words && g_ascii_strcasecmp(cell, *words) != 0)
        words++;
    return *words != NULL;
}

/* 1,024 is whole only if its mark groups. 4,000 is whole either way, and is judged with the rest of
 * the table. In a comma-separated file, though, a point never groups and a comma is seldom decimal.
 */
static void settle_whole(const CsvReader *reader, CsvNumber *number)
{
    bool commas_delimit = reader->row->delimiter == ',';
    bool groups = number->value != floor(number->value)
                      ? !(commas_delimit && number->mark == '.')
                      : number->mark == ',' && commas_delimit && reader->point.proven;
    if (number->doubtful && groups)
        *number = (CsvNumber){.value = round(number->value * 1000),
                              .mark = number->mark == '.' ? ',' : '.'};
}

bool csv_whole_number(CsvReader *reader, size_t column, int64_t min, int64_t max, int64_t *value,
                      GError **error)
{
    static const char *const missing[] = {"", "NA", "N/A", "NaN", "None", "null", "-", NULL};
    const char *text = csv_cell(reader, column);
    const char *name = reader->columns[column];
    size_t digits = strspn(text, "0123456789");
    int64_t size = 0;
    CsvNumber number = {.value = NAN};
    if (digits > 0 && digits < 16 && !text[digits])
        number.value = (double)g_ascii_strtoll(text, NULL, 10);
    else if (is_one_of(text, missing))
        return true;
    else if (!csv_number_parse(text, &number) && size_parse(text, &size, NULL))
        number.value = (double)size;

    settle_whole(reader, &number);
    if (number.rounded)
        return import_error(reader->import, reader->line, error,
                            "%s '%s' has lost digits; format the column as a plain number and save "
                            "it again",
                            name, text);
    if (!(number.value >= (double)min && number.value <= (double)max) ||
        number.value != floor(number.value))
        return import_error(reader->import, reader->line, error,
                            "%s '%.40s' is not a whole number from %" PRId64 " to %" PRId64, name,
                            text, min, max);
    note_mark(reader, &number, text);
    *value = (int64_t)number.value;
    return true;
}

bool csv_time(CsvReader *reader, size_t column, double unit_us, double *value, GError **error)
{
    const char *text = csv_cell(reader, column);
    if (!*text)
        return true;
    CsvNumber number;
    if (!csv_number_parse(text, &number))
        number = (CsvNumber){.value = NAN};
    note_mark(reader, &number, text);
    *value = number.value * unit_us;
    return import_check_time(reader->import, reader->line, text, *value, error);
}

bool csv_boolean(const CsvReader *reader, const char *name, const char *cell, bool *value,
                 GError **error)
{
    if (is_one_of(cell, (const char *[]){"true", "yes", "1", "1.0", NULL}))
        *value = true;
    else if (is_one_of(cell, (const char *[]){"false", "no", "0", "0.0", NULL}))
        *value = false;
    else if (*cell)
        return import_error(reader->import, reader->line, error,
                            "%s '%.40s' is neither true nor false", name, cell);
    return true;
}
