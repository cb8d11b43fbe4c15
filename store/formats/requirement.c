#include "store/formats/requirement.h"

#include "store/formats/text_file.h"
#include "store/workload/metrics.h"

#include <math.h>

#define MAX_REQUIREMENTS 1000

static double time_itself(const CaseKey *key G_GNUC_UNUSED, double time_us)
{
    return time_us;
}

static const Metric metrics[] = {
    {"time_us", time_itself},
    {"tflops", metric_tflops},
    {"algbw_gbs", metric_algbw_gbs},
    {"busbw_gbs", metric_busbw_gbs},
};

static const Metric *metric_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(metrics) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        if (g_ascii_strcasecmp(metrics[i].name, name) == 0)
            return &metrics[i];
        names[i] = metrics[i].name;
    }
    text_set_unknown(error, "metric", name, names);
    return NULL;
}

GStrv rule_words(const char *text, GError **error)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "≥", ">=", 0);
    g_string_replace(plain, "≠", "!=", 0);
    g_string_replace(plain, "≤", "<=", 0);
    g_autoptr(GRegex) spaces = g_regex_new("\\s*([<>!]=|[<>=,])\\s*|(\\s)and(?=\\s)",
                                           G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *tight = g_regex_replace(spaces, plain->str, -1, 0, "\\1\\2", 0, NULL);
    GStrv words = NULL;
    if (!g_shell_parse_argv(tight, NULL, &words, NULL))
        error_set(error, ERROR_INPUT, "it is empty, or has an unpaired quote");
    return words;
}

static bool parse_limit(Requirement *requirement, const char *word, GError **error)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "<>="));
    const char *sign = word + strlen(name);
    char *end = NULL;
    bool has_sign = g_str_has_prefix(sign, ">=") || g_str_has_prefix(sign, "<=");
    requirement->is_floor = *sign == '>';
    requirement->limit = has_sign ? g_ascii_strtod(sign + 2, &end) : NAN;
    if (!isfinite(requirement->limit) || !end || *end || end == sign + 2)
        return error_false(error, ERROR_INPUT,
                           "'%s' is not METRIC>=N or METRIC<=N, with a plain number such as 450.5",
                           word);
    requirement->metric = metric_find(name, error);
    return requirement->metric != NULL;
}

Filter *rule_conditions(char *const *words, GError **error)
{
    if (words[1] && (g_ascii_strcasecmp(words[1], "where") != 0 || !words[2])) {
        error_set(error, ERROR_INPUT, "only 'where' and its conditions may follow '%s'", words[0]);
        return NULL;
    }
    return filter_parse(words[1] ? (const char *const *)&words[2] : NULL, error);
}

Requirement *requirement_parse(const char *text, GError **error)
{
    g_auto(GStrv) words = rule_words(text, error);
    Requirement own = {0};
    if (!words || !parse_limit(&own, words[0], error))
        return NULL;
    own.filter = rule_conditions(words, error);
    own.text = own.filter ? g_strstrip(g_utf8_make_valid(text, -1)) : NULL;
    return own.filter ? g_memdup2(&own, sizeof own) : NULL;
}

void requirement_free(Requirement *requirement)
{
    g_free(requirement->text);
    filter_free(requirement->filter);
    g_free(requirement);
}

bool requirements_read(const char *path, GPtrArray *requirements, GError **error)
{
    g_auto(GStrv) lines = text_file_lines(path, FALSE, error);
    guint before = requirements->len;
    for (size_t i = 0; lines && lines[i]; i++) {
        if (!*lines[i])
            continue;
        if (requirements->len == MAX_REQUIREMENTS)
            return error_false(error, ERROR_INPUT, "'%s' has over %d rules", path,
                               MAX_REQUIREMENTS);
        Requirement *requirement = requirement_parse(lines[i], error);
        if (!requirement) {
            g_prefix_error(error, "'%s', line %zu: ", path, i + 1);
            return false;
        }
        g_ptr_array_add(requirements, requirement);
    }
    return lines && (requirements->len > before ||
                     error_false(error, ERROR_INPUT, "'%s' has no rule", path));
}
