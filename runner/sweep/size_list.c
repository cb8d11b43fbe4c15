#include "runner/sweep/size_list.h"

#include "store/base/units.h"

#include <string.h>

typedef struct {
    int64_t first;
    int64_t last;
    int64_t step;
    bool multiplies;
} Range;

GStrv list_split(const char *text)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item))
            g_strv_builder_add(kept, *item);
    return g_strv_builder_end(kept);
}

static bool parse_size(const char *text, int64_t *size, GError **error)
{
    /* "1,024" must not become the two sizes 1 and 24. */
    if (text[0] == '0' && g_ascii_isdigit(text[1]))
        return error_false(error, ERROR_INPUT,
                           "the size '%s' starts with a zero; commas separate sizes, so write "
                           "1024 and not 1,024",
                           text);
    if (!size_parse(text, size, error))
        return false;
    return *size > 0 || error_false(error, ERROR_INPUT, "the size '%s' must be at least 1", text);
}

static bool parse_range(const char *text, Range *range, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 4);
    guint count = g_strv_length(parts);
    if (count > 3)
        return error_false(error, ERROR_INPUT,
                           "'%s' is no range; write one like 512:16384:x2 or 1K:4K:+1K", text);
    const char *step = count == 3 ? g_strstrip(parts[2]) : "x2";
    range->multiplies = *step == 'x' || *step == 'X' || *step == '*';
    if (!parse_size(g_strstrip(parts[0]), &range->first, error) ||
        !parse_size(g_strstrip(parts[count > 1]), &range->last, error) ||
        !parse_size(step + (range->multiplies || *step == '+'), &range->step, error))
        return false;
    if (range->last < range->first)
        return error_false(error, ERROR_INPUT, "the range '%s' ends before it starts", text);
    if (range->multiplies && range->step == 1)
        return error_false(error, ERROR_INPUT, "the range '%s' needs a factor of at least 2", text);
    return true;
}

static bool append_range(const Range *range, GArray *sizes, GError **error)
{
    int64_t steps = range->multiplies ? 0 : (range->last - range->first) / range->step;
    if (steps >= MAX_LIST_LENGTH - (int64_t)sizes->len)
        return error_false(error, ERROR_INPUT,
                           "the list has more than %d sizes; take a larger step", MAX_LIST_LENGTH);
    for (int64_t size = range->first; size <= range->last;) {
        g_array_append_val(sizes, size);
        if (range->multiplies ? __builtin_mul_overflow(size, range->step, &size)
                              : __builtin_add_overflow(size, range->step, &size))
            break;
    }
    return true;
}

static bool size_list_parse(const char *text, GArray *sizes, GError **error)
{
    g_auto(GStrv) items = list_split(text);
    if (!*items)
        return error_false(error, ERROR_INPUT, "'%s' holds no size", text);
    for (char **item = items; *item; item++) {
        Range range;
        if (!parse_range(*item, &range, error) || !append_range(&range, sizes, error))
            return false;
    }
    return true;
}

bool size_list_read(const Setting *setting, GArray *sizes, GError **error)
{
    for (guint i = 0; i < setting->values->len; i++)
        if (!size_list_parse(setting_value(setting, i), sizes, error))
            return error_blame(error, setting);
    return true;
}
