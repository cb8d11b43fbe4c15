#include "store/base/units.h"

#include <inttypes.h>
#include <math.h>

static const char size_prefixes[] = "KMGT";

/* The power of two that "", "B", "K", "MB" or "GiB" stands for; negative for any other text. */
static int suffix_shift(const char *suffix)
{
    const char *prefix = *suffix ? strchr(size_prefixes, g_ascii_toupper(*suffix)) : NULL;
    const char *unit = prefix ? suffix + 1 : suffix;
    if (*unit && g_ascii_strcasecmp(unit, "B") != 0 &&
        (!prefix || g_ascii_strcasecmp(unit, "iB") != 0))
        return -1;
    return prefix ? 10 * (int)(prefix - size_prefixes + 1) : 0;
}

bool size_parse(const char *text, int64_t *size, GError **error)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    size_t length = strspn(digits, "0123456789");
    int shift = suffix_shift(digits + length + strspn(digits + length, " "));
    if (digits[0] == '-')
        return error_false(error, ERROR_INPUT, "size '%s' is negative", text);
    if (length == 0 || shift < 0)
        return error_false(error, ERROR_INPUT,
                           "'%s' is not a size; write a whole number such as 4096 or 4K", text);

    digits[length] = '\0';
    gint64 number = 0;
    if (!g_ascii_string_to_signed(digits, 10, 0, INT64_MAX >> shift, &number, NULL))
        return error_false(error, ERROR_INPUT, "size '%s' is too large", text);
    *size = number << shift;
    return true;
}

static char *three_digits(double value, const char *unit)
{
    double size = fabs(value);
    const char *format = size >= 99.95 ? "%.0f" : size >= 9.995 ? "%.1f" : "%.2f";
    if (size > 0 && size < 0.9995)
        format = "%.3f";
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strconcat(g_ascii_formatd(number, sizeof number, format, value), " ", unit, NULL);
}

char *bytes_format(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t power = 0;
    int64_t unit = 1;
    for (; power + 1 < G_N_ELEMENTS(units) && bytes / unit >= 1024; power++)
        unit *= 1024;
    if (bytes % unit == 0)
        return g_strdup_printf("%" PRId64 " %s", bytes / unit, units[power]);
    return three_digits((double)bytes / (double)unit, units[power]);
}

void units_note_duration(Units *units, double microseconds)
{
    double size = fabs(microseconds);
    if (size > 0 && (units->least_us == 0 || size < units->least_us))
        units->least_us = size;
    units->most_us = fmax(units->most_us, size);
}

/* The shortest keeps its three digits, unless the longest would then need seven. */
char *units_duration(const Units *units, double microseconds)
{
    double size = CLAMP(10 * units->least_us, units->most_us / 1e3, units->most_us);
    if (isnan(microseconds))
        return g_strdup("-");
    if (size >= 999500)
        return three_digits(microseconds / 1e6, "s");
    if (size >= 999.5)
        return three_digits(microseconds / 1e3, "ms");
    return three_digits(microseconds, "µs");
}

char *duration_format(double microseconds)
{
    return units_duration(&(Units){fabs(microseconds), fabs(microseconds), 0}, microseconds);
}

bool instant_parse(const char *text, int64_t *instant, GError **error)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) date = NULL;
    static const char *const omitted[] = {"", ":00", "T00:00:00"};
    for (size_t i = 0; !date && i < G_N_ELEMENTS(omitted); i++) {
        g_autofree char *whole = g_strconcat(text, omitted[i], NULL);
        date = g_date_time_new_from_iso8601(g_strstrip(whole), utc);
    }

    /* 9999-12-31T23:59:59Z; a zone can push a later-looking date past what can be written. */
    const int64_t last_second = 253402300799;
    int64_t seconds = date ? g_date_time_to_unix(date) : -1;
    if (seconds < 0 || seconds > last_second)
        return error_false(error, ERROR_INPUT,
                           "'%s' is not a date from 1970 on; write 2026-03-31 or "
                           "2026-03-31T14:05:00Z",
                           text);

    /* GLib can lose a microsecond when it reads a fraction through a double. */
    const char *fraction = strpbrk(text, ".,");
    g_autofree char *decimal = g_strconcat("0.", fraction ? fraction + 1 : "", NULL);
    int64_t microseconds = llround(g_ascii_strtod(decimal, NULL) * G_USEC_PER_SEC);
    *instant = seconds * G_USEC_PER_SEC + MIN(microseconds, G_USEC_PER_SEC - 1);
    return true;
}

char *instant_format(int64_t instant)
{
    if (instant < 0)
        return NULL;
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc(instant / G_USEC_PER_SEC);
    g_autoptr(GDateTime) date = second ? g_date_time_add(second, instant % G_USEC_PER_SEC) : NULL;
    return date ? g_date_time_format_iso8601(date) : NULL;
}

char *date_format(int64_t instant, const char *format)
{
    g_autoptr(GDateTime) date =
        instant == NO_VALUE ? NULL : g_date_time_new_from_unix_utc(instant / G_USEC_PER_SEC);
    return date ? g_date_time_format(date, format) : g_strdup("undated");
}

void units_note_ratio(Units *units, double ratio)
{
    if (isfinite(ratio))
        units->greatest_ratio = fmax(units->greatest_ratio, ratio);
}

char *units_ratio(const Units *units, double ratio)
{
    if (!isfinite(ratio))
        return g_strdup("-");
    if (units->greatest_ratio >= 2)
        return g_strdup_printf(ratio < 9.995 ? "%.2fx" : ratio < 99.95 ? "%.1fx" : "%.0fx", ratio);
    double percent = round(1000 * (ratio - 1)) / 10;
    return g_strdup_printf("%+.1f%%", percent == 0 ? 0 : percent);
}

char *ratio_format(double ratio)
{
    return units_ratio(&(Units){.greatest_ratio = ratio}, ratio);
}

char *units_interval(const Units *units, double low, double high)
{
    g_autofree char *from = units_ratio(units, low);
    g_autofree char *to = units_ratio(units, high);
    return isnan(low) || isnan(high) ? NULL : g_strconcat(from, " to ", to, NULL);
}

char *percent_format(double fraction)
{
    double percent = 100 * fraction;
    return g_strdup_printf(percent < 9.95 ? "%.2g%%" : "%.0f%%", percent);
}

char *count_format(size_t count, const char *noun)
{
    const char *ending = g_str_has_suffix(noun, "ch") ? "es" : "s";
    return g_strdup_printf("%zu %s%s", count, noun, count == 1 ? "" : ending);
}

char *span_format(double seconds)
{
    long whole = lround(seconds);
    if (seconds < 9.95)
        return g_strdup_printf("%.1f s", seconds);
    if (whole < 100)
        return g_strdup_printf("%ld s", whole);
    if (whole < 3600)
        return g_strdup_printf("%ld min %02ld s", whole / 60, whole % 60);
    return g_strdup_printf("%ld h %02ld min", whole / 3600, whole / 60 % 60);
}

bool span_parse(const char *text, double *seconds, GError **error)
{
    static const char units[] = "smhd";
    static const double lengths[] = {1, 60, 3600, 86400};
    if (!g_regex_match_simple("^\\d{1,7}(\\.\\d+)?[smhd]\\z", text, G_REGEX_CASELESS | G_REGEX_RAW,
                              0))
        return error_false(error, ERROR_INPUT, "'%s' is no duration; write it like 90s, 30m or 8h",
                           text);
    *seconds = g_ascii_strtod(text, NULL) *
               lengths[strchr(units, g_ascii_tolower(text[strlen(text) - 1])) - units];
    return true;
}
