#include "store/workload/impl_name.h"
#include "store/workload/query.h"

#include <inttypes.h>
#include <math.h>

#define SHORTEST_ID_PREFIX 4
#define MAX_VALUES_NAMED 8

typedef struct {
    const char *key;
    GPtrArray *wanted;   /* interned texts, of which any may match */
    GPtrArray *unwanted; /* of which none may */
    double above, below; /* exclusive bounds on its number; infinite if there is none */
} Condition;

struct Filter {
    GArray *conditions;
};

static Condition *condition_for(Filter *filter, const char *key)
{
    for (guint i = 0; i < filter->conditions->len; i++)
        if (g_str_equal(g_array_index(filter->conditions, Condition, i).key, key))
            return &g_array_index(filter->conditions, Condition, i);
    Condition condition = {intern(key), g_ptr_array_new(), g_ptr_array_new(), -INFINITY, INFINITY};
    g_array_append_val(filter->conditions, condition);
    return &g_array_index(filter->conditions, Condition, filter->conditions->len - 1);
}

static bool add_values(const char *key, GPtrArray *values, const char *list, GError **error)
{
    const KeyPart *part = key_part_find(key);
    /* A label or fact may itself hold commas. */
    if (!part)
        g_ptr_array_add(values, (gpointer)intern(list));
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        int64_t size = NO_VALUE;
        if (part && part->is_number && !size_parse(*item, &size, error))
            return false;
        g_autofree char *text =
            size == NO_VALUE ? g_strdup(g_strstrip(*item)) : g_strdup_printf("%" PRId64, size);
        g_ptr_array_add(values, (gpointer)intern(text));
    }
    return true;
}

/* NAN unless the text is a number or a size. */
static double number_in(const char *text)
{
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    int64_t size = 0;
    return *text && !*end ? number : size_parse(text, &size, NULL) ? (double)size : NAN;
}

static bool add_bound(Condition *condition, char *comparison, GError **error)
{
    bool is_inclusive = comparison[1] == '=';
    const char *text = g_strstrip(comparison + 1 + is_inclusive);
    double number = number_in(text);
    if (!isfinite(number))
        return error_false(error, ERROR_INPUT, "'%s' is not a number", text);
    if (*comparison == '>')
        condition->above =
            fmax(condition->above, is_inclusive ? nextafter(number, -INFINITY) : number);
    else
        condition->below =
            fmin(condition->below, is_inclusive ? nextafter(number, INFINITY) : number);
    return true;
}

static bool add_condition(Filter *filter, const char *text, GError **error)
{
    g_autofree char *key = g_strndup(text, strcspn(text, "=<>"));
    g_autofree char *rest = g_strdup(text + strlen(key));
    bool is_negated = *rest == '=' && g_str_has_suffix(key, "!");
    key[strlen(key) - is_negated] = '\0';
    if (!*g_strstrip(key) || !*rest || !rest[1])
        return error_false(error, ERROR_INPUT,
                           "--where '%s' is not KEY=VALUE, KEY!=VALUE or KEY>=N; quote any > or <",
                           text);
    Condition *condition = condition_for(filter, key);
    if (*rest == '='
            ? add_values(condition->key, is_negated ? condition->unwanted : condition->wanted,
                         rest + 1, error)
            : add_bound(condition, rest, error))
        return true;
    g_prefix_error(error, "--where %s: ", key);
    return false;
}

/* A comma before KEY= or KEY> begins another condition, unless it is inside a setting's own list of
 * NAME=VALUE. */
static const char *find_next_condition(const char *text)
{
    static GRegex *next;
    g_autoptr(GMatchInfo) match = NULL;
    int comma = 0;
    if (!g_regex_match(regex_once(&next, ",\\s*[A-Za-z_][\\w.]*\\s*(?:[<>]|!?=)"), text, 0,
                       &match) ||
        !g_match_info_fetch_pos(match, 0, &comma, NULL))
        return NULL;
    g_autofree char *key = g_strndup(text, strcspn(text, "=<>"));
    const char *inner = strchr(text + MIN(strlen(key) + 2, (size_t)comma), '=');
    return inner && inner < text + comma && !key_part_find(key) ? NULL : text + comma;
}

Filter *filter_parse(const char *const *assignments, GError **error)
{
    g_autoptr(Filter) filter = g_new(Filter, 1);
    filter->conditions = g_array_new(FALSE, FALSE, sizeof(Condition));
    for (; assignments && *assignments; assignments++)
        for (const char *text = *assignments; text;) {
            const char *comma = find_next_condition(text);
            g_autofree char *own = comma ? g_strndup(text, (size_t)(comma - text)) : g_strdup(text);
            if (!add_condition(filter, own, error))
                return NULL;
            text = comma ? comma + 1 : NULL;
        }
    return g_steal_pointer(&filter);
}

bool filter_has_key(const Filter *filter, const char *key)
{
    for (guint i = 0; i < filter->conditions->len; i++)
        if (g_str_equal(g_array_index(filter->conditions, Condition, i).key, key))
            return true;
    return false;
}

void filter_free(Filter *filter)
{
    if (!filter)
        return;
    for (guint i = 0; i < filter->conditions->len; i++) {
        g_ptr_array_unref(g_array_index(filter->conditions, Condition, i).wanted);
        g_ptr_array_unref(g_array_index(filter->conditions, Condition, i).unwanted);
    }
    g_array_unref(filter->conditions);
    g_free(filter);
}

static bool value_matches(const Run *run, const char *key, const char *value, const char *wanted)
{
    if (g_str_equal(key, "impl"))
        return impl_includes(value, wanted);
    if (g_str_equal(key, "run") && strlen(wanted) >= SHORTEST_ID_PREFIX &&
        g_str_has_prefix(run->id, wanted))
        return true;
    return g_str_equal(value, wanted);
}

static bool any_value_matches(const Run *run, const char *key, const GPtrArray *values,
                              const char *wanted)
{
    for (guint i = 0; i < values->len; i++)
        if (value_matches(run, key, values->pdata[i], wanted))
            return true;
    return false;
}

static bool condition_holds(const Condition *condition, const Run *run, const RunCase *run_case)
{
    g_autoptr(GPtrArray) values = query_values(run, run_case, condition->key);
    bool is_bounded = isfinite(condition->above) || isfinite(condition->below);
    /* With no case, a run passes if any of its cases might. */
    bool is_final = run_case || run->cases->len == 0;
    for (guint i = 0; is_final && i < condition->unwanted->len; i++)
        if (any_value_matches(run, condition->key, values, condition->unwanted->pdata[i]))
            return false;
    if (!is_bounded && condition->wanted->len == 0)
        return true;
    for (guint i = values->len; is_bounded && i-- > 0;)
        if (!(number_in(values->pdata[i]) > condition->above &&
              number_in(values->pdata[i]) < condition->below))
            g_ptr_array_remove_index_fast(values, i);
    for (guint i = 0; i < condition->wanted->len; i++)
        if (any_value_matches(run, condition->key, values, condition->wanted->pdata[i]))
            return true;
    return condition->wanted->len == 0 && values->len > 0;
}

static bool check_condition(const Condition *condition, const GPtrArray *runs, GError **error)
{
    g_autoptr(GPtrArray) existing = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++) {
        if (condition_holds(condition, runs->pdata[i], NULL))
            return true;
        g_ptr_array_extend_and_steal(existing, query_values(runs->pdata[i], NULL, condition->key));
    }
    texts_sort_unique(existing);
    g_autofree char *list = text_list(existing, MAX_VALUES_NAMED);
    if (isfinite(condition->above) || isfinite(condition->below))
        return error_false(error, ERROR_INPUT, "no %s is in that range%s%s", condition->key,
                           *list ? "; the values are " : "", list);
    g_ptr_array_add(existing, NULL);
    return error_unknown(error, condition->key, condition->wanted->pdata[0],
                         (const char *const *)existing->pdata);
}

bool filter_check(const Filter *filter, const Dataset *const *datasets, size_t count,
                  GError **error)
{
    g_autoptr(GPtrArray) runs = query_runs(datasets, count);
    for (guint i = 0; i < filter->conditions->len; i++) {
        const Condition *condition = &g_array_index(filter->conditions, Condition, i);
        if (!query_check_key(datasets, count, condition->key, error) ||
            !check_condition(condition, runs, error)) {
            g_prefix_error(error, "--where: ");
            return false;
        }
    }
    return true;
}

bool filter_holds(const Filter *filter, const Run *run, const RunCase *run_case)
{
    for (guint i = 0; i < filter->conditions->len; i++)
        if (!condition_holds(&g_array_index(filter->conditions, Condition, i), run, run_case))
            return false;
    return true;
}

GPtrArray *filter_cases(const Filter *filter, const Run *run)
{
    GPtrArray *cases = g_ptr_array_new();
    if (!filter_holds(filter, run, NULL))
        return cases;
    for (guint i = 0; i < run->cases->len; i++)
        if (filter_holds(filter, run, run->cases->pdata[i]))
            g_ptr_array_add(cases, run->cases->pdata[i]);
    return cases;
}

bool filter_matches_run(const Filter *filter, const Run *run)
{
    g_autoptr(GPtrArray) cases = filter_cases(filter, run);
    return run->cases->len ? cases->len > 0 : filter_holds(filter, run, NULL);
}
