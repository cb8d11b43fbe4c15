#include "store/formats/import/nccl_rows.h"

#include "store/workload/dtypes.h"

#include <math.h>

#define DIGITS "0123456789"
#define US_PER_MS 1000.0
#define SPREAD_COLUMNS 4
#define MAX_NAME_LENGTH 12

/* Each placement repeats these, so one of a wrapped header's pieces has them whole. */
static void read_figure_columns(NcclLayout *layout, const LogLine *line)
{
    layout->counts_wrong |= log_has_word(line, "wrong");
    layout->has_side_work |= log_has_word(line, "copybw");
    layout->has_spread |= log_has_word(line, "i_min");
    layout->launch_time |= log_has_word(line, "cputime");
    if (log_has_word(line, "res"))
        layout->unit_us = US_PER_MS;
}

bool nccl_layout_read(NcclLayout *layout, const LogLine *line)
{
    bool has_time = log_has_word(line, "time") || log_has_word(line, "cputime");
    bool has_size = log_has_word(line, "size") && log_has_word(line, "count");
    const char *after_algbw = log_after(line, "algbw");
    if (log_has_word(line, "type") &&
        ((after_algbw && log_after(line, "busbw")) || (has_time && (has_size || after_algbw)))) {
        *layout = (NcclLayout){
            .has_header = true,
            .has_root = log_has_word(line, "root"),
            .names_out_of_place = layout->names_out_of_place,
            .in_place_only =
                layout->in_place_only && !(after_algbw && strcasestr(after_algbw, "algbw")),
            .one_placement = !after_algbw || !strcasestr(after_algbw, "algbw"),
            .unit_us = 1,
            .iterations = layout->iterations,
            .row_is_open = layout->row_is_open,
        };
        read_figure_columns(layout, line);
        return true;
    }
    if (log_after(line, "(elements)") && log_after(line, "(GB/s)")) {
        layout->unit_us = log_has_word(line, "(ms)") ? US_PER_MS : 1;
        return true;
    }
    const char *last = log_word(line, line->words->len - 1);
    bool names_in = log_has_word(line, "in-place");
    bool names_out = log_has_word(line, "out-of-place");
    guint first = log_find_word(line, names_out ? "out-of-place" : "in-place");
    const char *before = log_word(line, first - 1);
    bool stands_alone =
        !*before || !g_ascii_isalpha(before[strlen(before) - 1]) || g_str_has_suffix(before, "Z");
    if (!(names_in || names_out) || !stands_alone ||
        !(g_str_has_suffix(last, "place") || g_str_has_suffix(last, "per-iteration)")))
        return false;
    layout->names_out_of_place |= names_out;
    layout->in_place_only = !layout->names_out_of_place;
    return true;
}

static const char *known_redop(const char *text)
{
    static const char *const names[] = {"sum", "prod", "max", "min", "avg", "mulsum", "none"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(text, names[i]) == 0)
            return intern(names[i]);
    return NULL;
}

/* The longest known name that starts the word, if the rest looks like another program's output. */
static const char *leading_name(const char *word, const char *(*known)(const char *))
{
    char name[MAX_NAME_LENGTH + 1];
    size_t length = 0;
    for (; length < MAX_NAME_LENGTH && (g_ascii_isalnum(word[length]) || word[length] == '_');
         length++)
        name[length] = word[length];
    size_t shortest = strpbrk(word, ":[") ? 1 : MAX(strlen(word), 1);
    for (; length >= shortest; length--) {
        name[length] = '\0';
        if (known(name))
            return known(name);
    }
    return NULL;
}

/* Returns the index of the word after the key, or 0 if none starts at `first`. */
static guint read_key(const LogLine *line, guint first, NcclRow *row)
{
    int64_t count = word_as_count(log_word(line, first + 1));
    int64_t bytes = count == NO_VALUE ? NO_VALUE : word_as_first_count(log_word(line, first));
    const char *type = log_word(line, first + 2);
    if (bytes < count || bytes == NO_VALUE || !g_ascii_isalpha(*type))
        return 0;
    const char *redop = leading_name(log_word(line, first + 3), known_redop);
    const char *dtype = leading_name(type, known_dtype);
    if ((!dtype && !redop) ||
        (count == 0 && bytes > 0 && !(dtype && redop))) /* alltoallv has no count */
        return 0;
    *row = (NcclRow){line->number, bytes,           count, dtype ? dtype : dtype_of(type),
                     redop,        .root = NO_VALUE};
    return first + (redop ? 4 : 3);
}

/* "0", "N/A", "12", "2e-07" or "1.04858e+06", perhaps with other output stuck to its end. */
static bool read_check(const char *word, double *check)
{
    size_t digits = strspn(word, DIGITS);
    *check = 0;
    if (g_ascii_strncasecmp(word, "N/A", 3) == 0)
        return true;
    if (digits == 0)
        return word_as_number(word, check) && !isfinite(*check);
    if (word[digits] == '.')
        return strchr(word, 'e') && word_as_number(word, check);
    if (word[0] != '0')
        *check = g_ascii_strtod(word, NULL);
    return true;
}

static size_t decimals_of(const char *word)
{
    const char *point = strchr(word, '.');
    return point ? strspn(point + 1, DIGITS) : 0;
}

static double rounding_of(const char *word)
{
    return strpbrk(word, "eE") ? INFINITY : 0.501 * pow(10, -(double)decimals_of(word));
}

/* Old all-gathers printed as little as half of size over time, and a long time has two digits. */
static bool agrees_with_size(const NcclRow *row, const NcclResult *result)
{
    double expected = (double)row->bytes / result->measurement.summary.mean_us / 1e3;
    return result->algbw <= 1.1 * expected + 0.06 && result->algbw >= 0.45 * expected - 0.06;
}

/* Large ones lose their decimals. */
static bool could_be_rate(const char *word)
{
    return strchr(word, '.') || strlen(word) > 4;
}

/* A time of ten seconds or more has two digits, and the bandwidth may have more. */
static void sharpen_time(const NcclRow *row, NcclResult *result)
{
    double *time_us = &result->measurement.summary.mean_us;
    double rounding = 0.05 * pow(10, floor(log10(*time_us)));
    double implied = (double)row->bytes / result->algbw / 1e3;
    double error = implied * result->bandwidth_error / result->algbw;
    if (error < rounding && fabs(implied - *time_us) <= rounding + error)
        *time_us = implied;
}

static guint figure_columns(const NcclLayout *layout)
{
    return layout->has_side_work ? 5 : 4;
}

/* Returns the index of the word after the figures, or 0 if none start at `first`. Unless they are
 * `expected` there, they must prove that they belong to the row. */
static guint read_figures(const NcclLayout *layout, const LogLine *line, guint first, bool expected,
                          const NcclRow *row, NcclResult *result)
{
    const char *time_text = log_word(line, first);
    const char *algbw = log_word(line, first + 1);
    const char *busbw = log_word(line, first + 2);
    guint next = first + figure_columns(layout);
    double time = 0;
    if (!word_as_number(time_text, &time) || !word_as_number(algbw, &result->algbw) ||
        !word_as_number(busbw, &result->busbw) ||
        !read_check(log_word(line, next - 1), &result->check))
        return 0;

    /* Only the layout in milliseconds has three decimals. */
    double unit_us = layout->unit_us > 0           ? layout->unit_us
                     : decimals_of(time_text) == 3 ? US_PER_MS
                                                   : 1;
    result->measurement = import_mean(time * unit_us, "unknown", layout->iterations);
    result->bandwidth_error = fmax(rounding_of(algbw), rounding_of(busbw));
    if (strpbrk(time_text, "eE"))
        sharpen_time(row, result);
    if (!expected && !(could_be_rate(algbw) && could_be_rate(busbw) &&
                       (layout->launch_time || agrees_with_size(row, result))))
        return 0;

    double min_us = 0;
    double max_us = 0;
    if (!layout->has_spread || !word_as_number(log_word(line, next), &min_us) ||
        !word_as_number(log_word(line, next + 1), &max_us))
        return next;
    if (min_us >= 0 && min_us <= max_us && max_us <= MAX_TIME_US) {
        result->measurement.summary.min_us = fabs(min_us);
        result->measurement.summary.max_us = fabs(max_us);
    }
    return next + SPREAD_COLUMNS;
}

/* Returns `next`, or one more if a root is there. */
static guint read_root(const NcclLayout *layout, const LogLine *line, guint next, NcclRow *row)
{
    const char *word = log_word(line, next);
    bool is_absent = g_str_has_prefix(word, "-1") && word[2] != '.';
    size_t digits = strspn(word, DIGITS);
    NcclResult unused;
    bool has_root = layout->has_header ? layout->has_root
                                       : !read_figures(layout, line, next, false, row, &unused);
    row->counts_wrong =
        layout->has_header ? layout->counts_wrong : is_absent || g_strcmp0(row->redop, "none") == 0;
    if (!has_root || (!is_absent && (digits == 0 || digits > 9 || word[digits] == '.')))
        return next;
    if (!is_absent)
        row->root = word[0] == '0' ? 0 : g_ascii_strtoll(word, NULL, 10);
    return next + 1;
}

bool nccl_line_has_row(const LogLine *line)
{
    const NcclLayout unknown = {0};
    for (guint i = 0; i < line->words->len; i++) {
        NcclRow row;
        NcclResult result;
        guint next = read_key(line, i, &row);
        if (next && read_figures(&unknown, line, read_root(&unknown, line, next, &row), false, &row,
                                 &result))
            return true;
    }
    return false;
}

static void add_result(NcclLayout *layout, NcclRow *row, const NcclResult *result)
{
    bool in_place = layout->in_place_only || nccl_result_exists(&row->results[OUT_OF_PLACE]);
    row->results[in_place ? IN_PLACE : OUT_OF_PLACE] = *result;
    layout->row_is_open = !in_place && !layout->one_placement;
}

/* Or the end of one, such as ".25". */
static bool is_figure(const char *word)
{
    g_autofree char *completed = g_strconcat("0", word, NULL);
    double number = 0;
    return *word && (word_as_number(word, &number) || word_as_number(completed, &number) ||
                     g_str_has_suffix("N/A", word));
}

static bool could_be_leftover(const NcclLayout *layout, const char *rest)
{
    return !rest[strspn(rest, DIGITS ".e+-N/A ")] && strlen(rest) < sizeof layout->leftover;
}

/* Whether the line ends, from `first` on, part of the way through one placement's figures. */
static bool is_cut_short(const NcclLayout *layout, const LogLine *line, guint first)
{
    guint columns = figure_columns(layout) + (layout->has_spread ? SPREAD_COLUMNS : 0);
    guint words = line->words->len - first;
    const char *last = log_word(line, line->words->len - 1);
    bool error_is_cut = words == columns && layout->has_header && !layout->counts_wrong &&
                        g_ascii_digit_value(*last) > 0 && strlen(last) < strlen("2e-07");
    return (words < columns || error_is_cut) &&
           could_be_leftover(layout, log_text_from(line, first));
}

/* The line as if the figures that ended the last had been in front of its own. */
static LogLine *rejoin(const NcclLayout *layout, const LogLine *line)
{
    guint first = 0;
    while (first < line->words->len && !is_figure(log_word(line, first)))
        first++;
    g_autofree char *text = g_strconcat(layout->leftover, " ", log_text_from(line, first), NULL);
    LogLine *joined = log_line_new();
    log_line_set(joined, line->number, text);
    return joined;
}

/* Gives the open row the figures from word `*next` on, and moves past them. `expected` is as in
 * read_figures(). */
static bool take_figures(const Import *import, NcclLayout *layout, const LogLine *line,
                         bool expected, GArray *rows, guint *next, GError **error)
{
    while (layout->row_is_open && *next < line->words->len) {
        if (expected && is_cut_short(layout, line, *next))
            break;
        NcclRow *row = &g_array_index(rows, NcclRow, rows->len - 1);
        NcclResult result;
        guint end = read_figures(layout, line, *next, expected && layout->has_header, row, &result);
        if (!end)
            break;
        if (!import_check_time(import, line->number, log_word(line, *next),
                               result.measurement.summary.mean_us, error))
            return false;
        add_result(layout, row, &result);
        *next = MIN(end, line->words->len);
        expected = true;
    }
    return true;
}

static void keep_leftover(NcclLayout *layout, const LogLine *line, guint first)
{
    const char *rest = log_text_from(line, first);
    bool goes_on = layout->row_is_open && could_be_leftover(layout, rest);
    g_strlcpy(layout->leftover, goes_on ? rest : "", sizeof layout->leftover);
}

/* A break inside a number, or a number in front of each line, would shift the columns. Both show as
 * a figure too many, and the row is then left with none. */
static bool finish_wrapped_row(const Import *import, NcclLayout *layout, const LogLine *line,
                               GArray *rows, GError **error)
{
    g_autoptr(LogLine) joined = rejoin(layout, line);
    guint next = 0;
    if (!take_figures(import, layout, joined, true, rows, &next, error))
        return false;
    keep_leftover(layout, joined, next);
    bool goes_on = *layout->leftover && is_cut_short(layout, joined, next);
    if (!goes_on && (next == 0 || is_figure(log_word(joined, next)))) {
        NcclRow *row = &g_array_index(rows, NcclRow, rows->len - 1);
        memset(row->results, 0, sizeof row->results);
        layout->row_is_open = false;
    }
    return true;
}

static bool has_key(const LogLine *line)
{
    NcclRow row;
    for (guint i = 0; i < line->words->len; i++)
        if (read_key(line, i, &row))
            return true;
    return false;
}

bool nccl_rows_read(const Import *import, NcclLayout *layout, const LogLine *line, GArray *rows,
                    bool *used, GError **error)
{
    if (layout->has_header && rows->len == 0 && log_has_word(line, "busbw")) {
        read_figure_columns(layout, line);
        layout->one_placement = false;
    }
    *used = layout->row_is_open && *layout->leftover && !has_key(line);
    if (*used)
        return finish_wrapped_row(import, layout, line, rows, error);

    *layout->leftover = '\0';
    for (guint i = 0; i < line->words->len;) {
        guint next = i;
        if (!take_figures(import, layout, line, false, rows, &next, error))
            return false;
        NcclRow row;
        guint after_key = next == i ? read_key(line, i, &row) : 0;
        if (after_key) {
            next = read_root(layout, line, after_key, &row);
            g_array_append_val(rows, row);
            layout->row_is_open = true;
            if (!take_figures(import, layout, line, true, rows, &next, error))
                return false;
        }
        if (next > i) {
            *used = true;
            keep_leftover(layout, line, next);
            if (is_cut_short(layout, line, next))
                break;
        }
        i = MAX(next, i + 1);
    }
    return true;
}
