#include "store/formats/import/csv_number.h"

#include <glib.h>
#include <string.h>

#define DIGITS "0123456789"
#define MAX_NUMBER_LENGTH 64

/* The runs of digits before any exponent, and the marks between them. */
typedef struct {
    char digits[2 * MAX_NUMBER_LENGTH]; /* all runs, joined */
    size_t runs;
    size_t first_length;
    size_t last_length;
    char first_mark; /* a space for all that only ever group */
    char last_mark;
    bool regular; /* all marks but the last are alike, and three digits follow each */
} Mantissa;

static char mark_at(const char *text)
{
    gunichar character = g_utf8_get_char(text);
    if (character == '.' || character == ',')
        return (char)character;
    bool groups = g_unichar_isspace(character) || character == '\'' || character == 0x2019;
    return groups ? ' ' : '\0';
}

static const char *read_mantissa(const char *text, Mantissa *mantissa)
{
    *mantissa = (Mantissa){.regular = true};
    for (char *out = mantissa->digits;; text = g_utf8_next_char(text)) {
        size_t length = strspn(text, DIGITS);
        out = mempcpy(out, text, length);
        text += length;
        mantissa->last_length = length;
        if (mantissa->runs++ == 0)
            mantissa->first_length = length;
        char mark = mark_at(text);
        if (!mark)
            return text;
        if (mantissa->runs == 1)
            mantissa->first_mark = mark;
        else if (length != 3 || mantissa->last_mark != mantissa->first_mark)
            mantissa->regular = false;
        mantissa->last_mark = mark;
    }
}

static bool is_exponent(const char *text)
{
    if (g_ascii_tolower(*text) != 'e')
        return false;
    text += 1 + (text[1] == '+' || text[1] == '-');
    return *text && !text[strspn(text, DIGITS)];
}

static char other_mark(char mark)
{
    return (char)(mark == '.' ? ',' : mark == ',' ? '.' : '\0');
}

bool csv_number_parse(const char *text, CsvNumber *number)
{
    if (strlen(text) >= MAX_NUMBER_LENGTH)
        return false;
    bool negative = *text == '-';
    Mantissa parts;
    const char *exponent = read_mantissa(text + (negative || *text == '+'), &parts);
    if (!parts.digits[0] || (*exponent && !is_exponent(exponent)))
        return false;

    bool has_fraction = parts.runs > 1 && parts.last_mark != ' ' &&
                        (parts.runs == 2 || parts.last_mark != parts.first_mark);
    bool could_group = parts.regular && parts.first_length >= 1 && parts.first_length <= 3 &&
                       parts.digits[0] != '0' && !*exponent;
    bool grouped = parts.runs > (has_fraction ? 2U : 1U);
    if (grouped && !(could_group && (has_fraction || parts.last_length == 3)))
        return false;

    size_t fraction = has_fraction ? parts.last_length : 0;
    char *point = parts.digits + strlen(parts.digits) - fraction;
    memmove(point + 1, point, fraction);
    *point = '.';
    g_stpcpy(point + 1 + fraction, exponent);
    double size = g_ascii_strtod(parts.digits, NULL);
    *number = (CsvNumber){
        .value = negative && size != 0 ? -size : size,
        .mark = (char)(has_fraction ? parts.last_mark : other_mark(parts.last_mark)),
        .doubtful = !grouped && could_group && fraction == 3,
        .rounded = *exponent && fraction > 0 &&
                   g_ascii_strtoll(exponent + 1, NULL, 10) > (int64_t)fraction,
    };
    return true;
}
