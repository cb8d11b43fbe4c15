#include "store/base/host_list.h"

#include "store/base/intern.h"

#include <string.h>

#define MAX_NAME_LENGTH 4096
#define MAX_DIGITS 9

/* "r[1-2]n[01,03-04]" gives six names. */
static bool expand_name(const char *name, size_t limit, GPtrArray *names, GError **error)
{
    const char *open = strchr(name, '[');
    const char *close = open ? strchr(open, ']') : NULL;
    if (names->len >= limit || strlen(name) > MAX_NAME_LENGTH)
        return error_false(error, ERROR_INPUT, "it lists too many names, or one that is too long");
    if (!close) {
        g_ptr_array_add(names, (gpointer)intern(name));
        return !strpbrk(name, "[]") ||
               error_false(error, ERROR_INPUT, "'%s' has an unpaired bracket", name);
    }
    g_autofree char *inside = g_strndup(open + 1, (size_t)(close - open - 1));
    g_auto(GStrv) ranges = g_strsplit(*inside ? inside : "-", ",", -1);
    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = g_strsplit(**range ? *range : "-", "-", 2);
        guint64 first = 0;
        guint64 last = 0;
        if (!g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXINT, &first, NULL) ||
            !g_ascii_string_to_unsigned(ends[ends[1] != NULL], 10, first, G_MAXINT, &last, NULL))
            return error_false(error, ERROR_INPUT, "'%s' in '%s' is not a range", *range, name);
        for (guint64 number = first; number <= last; number++) {
            g_autofree char *one =
                g_strdup_printf("%.*s%0*" G_GUINT64_FORMAT "%s", (int)(open - name), name,
                                (int)strlen(ends[0]), number, close + 1);
            if (!expand_name(one, limit, names, error))
                return false;
        }
    }
    return true;
}

bool host_list_expand(const char *list, size_t limit, GPtrArray *names, GError **error)
{
    for (const char *start = list, *at = list; *start; at++) {
        at = *at == '[' && strchr(at, ']') ? strchr(at, ']') : at;
        if (*at && *at != ',')
            continue;
        g_autofree char *name = g_strndup(start, (size_t)(at - start));
        if (*name && !expand_name(name, limit, names, error))
            return false;
        start = *at ? at + 1 : at;
    }
    return true;
}

/* The length of what stands before the name's last digits; all of it if it cannot be folded. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    size_t stem = length;
    while (stem > 0 && g_ascii_isdigit(name[stem - 1]))
        stem--;
    return length - stem > MAX_DIGITS || strpbrk(name, "[],") ? length : stem;
}

static bool shares_stem(const char *name, const char *other)
{
    size_t stem = stem_length(name);
    return name[stem] && stem == stem_length(other) && other[stem] &&
           strncmp(name, other, stem) == 0;
}

static bool follows(const char *digits, const char *first, const char *previous)
{
    g_autofree char *next = g_strdup_printf("%0*" G_GUINT64_FORMAT, (int)strlen(first),
                                            g_ascii_strtoull(previous, NULL, 10) + 1);
    return g_str_equal(digits, next);
}

char *host_list_fold(const GPtrArray *names)
{
    const char *const *all = (const char *const *)names->pdata;
    GString *text = g_string_new(NULL);
    for (guint first = 0, end = 1; first < names->len; first = end++) {
        while (end < names->len && shares_stem(all[first], all[end]))
            end++;
        size_t stem = end - first > 1 ? stem_length(all[first]) : strlen(all[first]);
        g_string_append_printf(text, "%s%.*s", first ? "," : "", (int)stem, all[first]);
        for (guint from = first, to = first; end - first > 1 && from < end; from = ++to) {
            while (to + 1 < end && follows(all[to + 1] + stem, all[from] + stem, all[to] + stem))
                to++;
            g_string_append_printf(text, "%c%s%s%s%s", from == first ? '[' : ',', all[from] + stem,
                                   to > from ? "-" : "", to > from ? all[to] + stem : "",
                                   to + 1 == end ? "]" : "");
        }
    }
    return g_string_free(text, FALSE);
}
