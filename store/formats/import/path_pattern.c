#include "store/formats/import/path_pattern.h"

#include "store/base/text.h"
#include "store/formats/import/importer.h"
#include "store/workload/primitives.h"

#include <string.h>

#define MAX_PATTERN_FIELDS 16

static bool is_special(const char *name)
{
    return g_strv_contains(
        NAMES("cluster", "primitive", "ranks", "nodes", "ranks_per_node", "started"), name);
}

/* Appends the fields' names. */
static GRegex *compile(const char *pattern, GPtrArray *names, GError **error)
{
    g_autoptr(GString) expression = g_string_new("(?:^|/)");
    size_t wildcards = 0;
    for (const char *at = pattern; *at; at++) {
        size_t length = strcspn(at + 1, "{}");
        wildcards += *at == '{' || *at == '*';
        if (wildcards > MAX_PATTERN_FIELDS || *at == '}' ||
            (*at == '{' && (length == 0 || at[length + 1] != '}'))) {
            error_set(error, ERROR_INPUT,
                      "--from-path: '%s' is no pattern; write it like '{cluster}/{nodes}/*'",
                      pattern);
            return NULL;
        }
        if (*at == '{') {
            g_ptr_array_add(names, g_strndup(at + 1, length));
            bool is_count = g_strv_contains(NAMES("ranks", "nodes", "ranks_per_node"),
                                            names->pdata[names->len - 1]);
            g_string_append(expression, is_count ? "(?<!\\d)(\\d+)" : "([^/]+?)");
            at += length + 1;
        } else if (*at == '*') {
            g_string_append(expression, "[^/]*?");
        } else {
            g_string_append_printf(expression, "\\x%02x", (guchar)*at);
        }
    }
    return g_regex_new(g_string_append_c(expression, '$')->str, G_REGEX_RAW, 0, error);
}

bool path_pattern_check(const char *pattern, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) regex = compile(pattern, names, error);
    for (guint i = 0; regex && i < names->len; i++) {
        g_autofree char *assignment = g_strconcat(names->pdata[i], "=x", NULL);
        for (guint before = 0; before < i; before++)
            if (g_str_equal(names->pdata[before], names->pdata[i]) &&
                !g_str_equal(names->pdata[i], "host"))
                return error_false(error, ERROR_INPUT,
                                   "--from-path: '%s' has {%s} twice; only {host} may repeat",
                                   pattern, (const char *)names->pdata[i]);
        Label label;
        if (!is_special(names->pdata[i]) && !label_parse(assignment, &label, error))
            return false;
    }
    return regex && (names->len > 0 ||
                     error_false(error, ERROR_INPUT, "--from-path: '%s' has no {name}", pattern));
}

static bool take_count(const char *name, const char *value, int64_t *hint, const char **conflict,
                       GError **error)
{
    gint64 count = 0;
    if (!g_ascii_string_to_signed(value, 10, 1, MAX_RANKS, &count, NULL))
        return error_false(error, ERROR_INPUT, "'%s' is no number of %s", value, name);
    *conflict = *hint > 0 && *hint != count ? text_intern(name) : *conflict;
    *hint = *hint > 0 ? *hint : count;
    return true;
}

static bool take_value(const char *name, const char *value, InputHints *hints, Relabelling *into,
                       const char **conflict, GError **error)
{
    if (g_str_equal(name, "ranks") || g_str_equal(name, "nodes"))
        return take_count(name, value, *name == 'r' ? &hints->ranks : &hints->nodes, conflict,
                          error);
    if (g_str_equal(name, "ranks_per_node"))
        return take_count("ranks-per-node", value, &hints->ranks_per_node, conflict, error);
    if (g_str_equal(name, "started"))
        return instant_parse(value, &into->started, error);
    if (g_str_equal(name, "cluster"))
        return (into->cluster = name_parse("the cluster", value, error)) != NULL;
    if (g_str_equal(name, "primitive")) {
        const char *primitive = known_primitive(value);
        *conflict = hints->primitive && hints->primitive != primitive ? "primitive" : *conflict;
        hints->primitive = hints->primitive ? hints->primitive : primitive;
        return primitive || error_false(error, ERROR_INPUT, "'%s' is no primitive", value);
    }
    g_autofree char *assignment = g_strconcat(name, "=", value, NULL);
    Label label;
    return label_parse(assignment, &label, error) && g_array_append_val(into->labels, label);
}

Relabelling *path_pattern_read(const char *path, InputHints *hints, const char **conflict,
                               GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) regex = compile(hints->path_pattern, names, error);
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!regex)
        return NULL;
    if (!g_regex_match(regex, whole, 0, &match)) {
        error_set(error, ERROR_UNSUPPORTED, "'%s' does not end like --from-path '%s'", path,
                  hints->path_pattern);
        return NULL;
    }
    g_autoptr(Relabelling) found = g_new(Relabelling, 1);
    *found = (Relabelling){NULL, NO_VALUE, g_array_new(FALSE, FALSE, sizeof(Label)), NULL};
    guint hosts = 0;
    for (guint i = 0; i < names->len; i++)
        hosts += g_str_equal(names->pdata[i], "host");
    found->hosts = hosts > 1 ? g_ptr_array_new() : NULL;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *value = g_match_info_fetch(match, (int)i + 1);
        if (found->hosts && g_str_equal(names->pdata[i], "host")) {
            g_ptr_array_add(found->hosts, (gpointer)text_intern(value));
        } else if (!take_value(names->pdata[i], value, hints, found, conflict, error)) {
            g_prefix_error(error, "--from-path, in '%s': ", path);
            return NULL;
        }
    }
    return g_steal_pointer(&found);
}
