#include "store/analysis/fleet/contract.h"

#include "store/analysis/launches.h"
#include "store/analysis/selection.h"
#include "store/analysis/subsets.h"
#include "store/base/text.h"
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

/* Spaces around a sign belong to no word, and "and" between conditions means nothing. */
static GStrv words_of(const char *text, GError **error)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "≥", ">=", 0);
    g_string_replace(plain, "≤", "<=", 0);
    g_autoptr(GRegex) spaces = g_regex_new("\\s*([<>]=?|=|,)\\s*|(\\s)and(?=\\s)",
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

Requirement *requirement_parse(const char *text, GError **error)
{
    g_auto(GStrv) words = words_of(text, error);
    Requirement own = {0};
    if (!words || !parse_limit(&own, words[0], error))
        return NULL;
    if (words[1] && (g_ascii_strcasecmp(words[1], "where") != 0 || !words[2])) {
        error_set(error, ERROR_INPUT, "only 'where' and its conditions may follow '%s'", words[0]);
        return NULL;
    }
    own.filter = filter_parse(words[1] ? (const char *const *)&words[2] : NULL, error);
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

static GPtrArray *matching_runs(const GPtrArray *runs, const Filter *filter)
{
    GPtrArray *matching = selected_runs_new();
    for (guint r = 0; r < runs->len; r++) {
        const SelectedRun *selected = runs->pdata[r];
        g_autoptr(GPtrArray) cases = g_ptr_array_new();
        for (guint i = 0; i < selected->cases->len; i++)
            if (filter_holds(filter, selected->run, selected->cases->pdata[i]))
                g_ptr_array_add(cases, selected->cases->pdata[i]);
        if (cases->len)
            selected_runs_add(matching, selected->run, cases);
    }
    return matching;
}

static void read_case(Expectation *expectation, const FleetCase *fleet_case)
{
    const Requirement *requirement = expectation->requirement;
    bool applies =
        !isnan(requirement->metric->of(&fleet_case->key, 1)) || case_is_whole_job(&fleet_case->key);
    for (guint first = 0, end = 0; applies && first < fleet_case->sightings->len; first = end) {
        end = sightings_end(fleet_case, first);
        Team *team = sighting_at(fleet_case, first)->team;
        Delivered own = {fleet_case->key, team,
                         .value = requirement->metric->of(
                             &fleet_case->key, sightings_time_us(fleet_case, first, end))};
        own.key.place = fleet_case->is_placed ? team->name : NULL;
        for (guint i = first; i < end; i++)
            if (sighting_at(fleet_case, i)->failure &&
                (isnan(own.value) || sighting_at(fleet_case, i)->is_wrong))
                own.failure = sighting_at(fleet_case, i)->failure;
        if (isnan(own.value) && !own.failure)
            continue;
        own.value = own.failure ? NAN : own.value;
        own.is_missed = !(requirement->is_floor ? own.value >= requirement->limit
                                                : own.value <= requirement->limit);
        team->is_slow |= own.is_missed;
        team->cases++;
        expectation->misses += own.is_missed;
        g_array_append_val(expectation->readings, own);
    }
}

/* A miss points at a host only where most teams like its own met the rule. */
static bool stands_out(const Suspect *suspect, const GPtrArray *teams)
{
    int lead = 0;
    for (guint i = 0; i < teams->len; i++) {
        const Team *team = teams->pdata[i];
        if (team->cases && team->trial == ((const Team *)suspect->bad->pdata[0])->trial)
            lead += team->is_slow ? -1 : 1;
    }
    return lead > 0;
}

static int worst_first(gconstpointer a, gconstpointer b, gpointer requirement)
{
    double sign = ((const Requirement *)requirement)->is_floor ? 1 : -1;
    double first = fmax(sign * ((const Delivered *)a)->value, -INFINITY);
    double second = fmax(sign * ((const Delivered *)b)->value, -INFINITY);
    return (first > second) - (first < second);
}

Expectation *expectation_new(const Requirement *requirement, const GPtrArray *runs)
{
    Expectation *expectation = g_new(Expectation, 1);
    *expectation =
        (Expectation){requirement, g_ptr_array_new_with_free_func((GDestroyNotify)teams_free),
                      g_array_new(FALSE, FALSE, sizeof(Delivered)), 0, g_ptr_array_new()};
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GPtrArray) matching = matching_runs(runs, requirement->filter);
    g_autoptr(GPtrArray) clusters = subsets_by(matching, "cluster");
    for (guint c = 0; c < clusters->len; c++) {
        Teams *all = teams_new(((const Subset *)clusters->pdata[c])->runs, "host",
                               &(Rules){.ignored = none});
        g_ptr_array_add(expectation->clusters, all);
        for (guint i = 0; i < all->cases->len; i++)
            read_case(expectation, all->cases->pdata[i]);
        g_auto(Blame) blame = blame_teams(all->teams, none);
        for (guint i = 0; i < blame.suspects->len; i++)
            if (((const Suspect *)blame.suspects->pdata[i])->hosts->len == 1 &&
                stands_out(blame.suspects->pdata[i], all->teams))
                g_ptr_array_add(expectation->hosts,
                                ((const Suspect *)blame.suspects->pdata[i])->hosts->pdata[0]);
    }
    texts_sort_unique(expectation->hosts);
    g_array_sort_with_data(expectation->readings, worst_first, (gpointer)requirement);
    return expectation;
}

void expectation_free(Expectation *expectation)
{
    g_ptr_array_unref(expectation->clusters);
    g_array_unref(expectation->readings);
    g_ptr_array_unref(expectation->hosts);
    g_free(expectation);
}
