#include "store/analysis/launches/stacks.h"

#include "store/analysis/launches/latest.h"
#include "store/analysis/launches/launch.h"
#include "store/analysis/launches/nights.h"
#include "store/workload/stack.h"

#define MAX_STACKS_NAMED 4

typedef struct {
    const Rules *rules;
    GHashTable *stacks; /* by Run */
    GPtrArray *names;   /* those that divide, in order */
    bool sees_crashes;  /* a job that timed nothing shares every case, and may not list variables */
} Division;

static Division division_new(const Rules *rules)
{
    return (Division){rules,
                      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
                      g_ptr_array_new(), false};
}

static void division_clear(Division *division)
{
    g_hash_table_unref(division->stacks);
    g_ptr_array_unref(division->names);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Division, division_clear)

static const Run *run_at(const GPtrArray *runs, guint index)
{
    return ((const SelectedRun *)runs->pdata[index])->run;
}

static GHashTable *stack_for(const Division *division, const Run *run)
{
    if (!g_hash_table_contains(division->stacks, run))
        g_hash_table_insert(division->stacks, (gpointer)run, stack_of_run(run));
    return g_hash_table_lookup(division->stacks, run);
}

static bool timed_nothing(const Division *division, const Run *run)
{
    return division->sees_crashes && run->cases->len == 1 &&
           case_is_whole_job(&((const RunCase *)run->cases->pdata[0])->key);
}

/* NULL if it is not known. */
static const char *value_of(const Division *division, const Run *run, const char *name)
{
    const char *value = g_hash_table_lookup(stack_for(division, run), name);
    return value || !fact_is_variable(name) || timed_nothing(division, run) ? value
                                                                            : intern(NOT_SET);
}

static guint count_values(const Division *division, const GPtrArray *runs, const char *name)
{
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < runs->len; i++)
        g_hash_table_add(values, (gpointer)value_of(division, run_at(runs, i), name));
    return g_hash_table_size(values);
}

static bool varies_in_a_case(const Division *division, const GPtrArray *runs, const char *name)
{
    if (count_values(division, runs, name) < 2)
        return false;
    g_autoptr(GHashTable) values = g_hash_table_new(case_key_hash, case_key_equal);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    bool has_crash = false;
    for (guint i = 0; i < runs->len; i++) {
        const SelectedRun *selected = runs->pdata[i];
        const char *value = value_of(division, selected->run, name);
        if (value)
            g_hash_table_add(known, (gpointer)value);
        has_crash |= value && timed_nothing(division, selected->run);
        for (guint j = 0; value && j < selected->cases->len; j++) {
            RunCase *run_case = selected->cases->pdata[j];
            const char *earlier = g_hash_table_lookup(values, &run_case->key);
            if (earlier && earlier != value)
                return true;
            g_hash_table_insert(values, &run_case->key, (gpointer)value);
        }
    }
    return has_crash && g_hash_table_size(known) > 1;
}

/* A path or an address that is new in every launch of both sides only tells them apart. */
static bool identifies_launches(const Division *division, const Pairing *whole, const char *name)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, whole->baseline, NULL, NULL);
    g_ptr_array_extend(all, whole->candidate, NULL, NULL);
    for (guint i = 0; i < all->len; i++)
        if (!fact_is_variable(name) || !value_of(division, run_at(all, i), name) ||
            !strpbrk(value_of(division, run_at(all, i), name), "/:"))
            return false;
    return whole->baseline->len != 1 && whole->candidate->len > 1 &&
           count_values(division, all, name) == all->len;
}

static void add_names(Division *division, const GPtrArray *runs, const Pairing *whole)
{
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; runs->len > 1 && i < runs->len; i++) {
        GHashTableIter names;
        g_hash_table_iter_init(&names, stack_for(division, run_at(runs, i)));
        for (gpointer name = NULL; g_hash_table_iter_next(&names, &name, NULL);)
            if (g_hash_table_add(asked, name) && !rules_ignore(division->rules, name) &&
                varies_in_a_case(division, runs, name) &&
                !identifies_launches(division, whole, name))
                g_ptr_array_add(division->names, name);
    }
    texts_sort_unique(division->names);
}

static const char *look_up(const Run *run, const RunCase *run_case G_GNUC_UNUSED,
                           const void *titles)
{
    return g_hash_table_lookup((GHashTable *)titles, run);
}

/* Subset, whose values read "NAME=VALUE, ...". */
static GPtrArray *subsets_of(const Division *division, const GPtrArray *runs)
{
    g_autoptr(GHashTable) titles = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < runs->len; i++) {
        g_autoptr(GString) title = g_string_new(NULL);
        for (guint n = 0; n < division->names->len; n++) {
            const char *name = division->names->pdata[n];
            const char *value = value_of(division, run_at(runs, i), name);
            g_string_append_printf(title, "%s%s=%s", n ? ", " : "", name,
                                   value ? value : STACK_UNKNOWN);
        }
        g_hash_table_insert(titles, (gpointer)run_at(runs, i), (gpointer)intern(title->str));
    }
    return subsets_by_value(runs, look_up, titles);
}

/* Where the baseline sweeps a setting, each of its values has its own newest runs. */
static GPtrArray *keep_latest(const Division *division, const GPtrArray *runs)
{
    g_autoptr(GPtrArray) subsets = subsets_of(division, runs);
    GPtrArray *kept = selected_runs_new();
    for (guint i = 0; i < subsets->len; i++)
        g_ptr_array_extend_and_steal(kept, latest_runs(((const Subset *)subsets->pdata[i])->runs,
                                                       division->rules,
                                                       run_at(runs, runs->len - 1)->started));
    selected_runs_sort(kept);
    return kept;
}

static GHashTable *keys_of(const Subset *subset, const Rules *rules)
{
    GHashTable *keys = g_hash_table_new_full(case_key_hash, case_key_equal, g_free, NULL);
    for (guint i = 0; i < subset->runs->len; i++) {
        const GPtrArray *cases = ((const SelectedRun *)subset->runs->pdata[i])->cases;
        for (guint j = 0; j < cases->len; j++) {
            CaseKey key = rules_mask(rules, &((const RunCase *)cases->pdata[j])->key);
            g_hash_table_add(keys, g_memdup2(&key, sizeof key));
        }
    }
    return keys;
}

static bool has_any_of(const Subset *subset, GHashTable *keys, const Rules *rules)
{
    for (guint i = 0; i < subset->runs->len; i++) {
        const GPtrArray *cases = ((const SelectedRun *)subset->runs->pdata[i])->cases;
        for (guint j = 0; j < cases->len; j++) {
            CaseKey key = rules_mask(rules, &((const RunCase *)cases->pdata[j])->key);
            if (g_hash_table_contains(keys, &key))
                return true;
        }
    }
    return false;
}

/* Its equal among `others`, or else those that share a case with it. */
static GPtrArray *partners_of(const Subset *subset, const GPtrArray *others, const Rules *rules)
{
    GPtrArray *partners = g_ptr_array_new();
    for (guint i = 0; i < others->len; i++)
        if (((const Subset *)others->pdata[i])->value == subset->value)
            g_ptr_array_add(partners, others->pdata[i]);
    g_autoptr(GHashTable) keys = partners->len ? NULL : keys_of(subset, rules);
    for (guint i = 0; keys && i < others->len; i++)
        if (has_any_of(others->pdata[i], keys, rules))
            g_ptr_array_add(partners, others->pdata[i]);
    return partners;
}

static void pair(GPtrArray *pairings, const Pairing *whole, const Subset *baseline,
                 const Subset *candidate)
{
    bool differ = baseline && candidate && baseline->value != candidate->value;
    const Subset *either = candidate ? candidate : baseline;
    g_autofree char *title = g_strconcat(either ? either->value : NULL, differ ? " against " : NULL,
                                         baseline ? baseline->value : NULL, NULL);
    pairings_add(pairings, whole, title, baseline ? baseline->runs : NULL,
                 candidate ? candidate->runs : NULL);
}

static bool refuse(const Division *division, const Subset *candidate, const GPtrArray *baselines,
                   GError **error)
{
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < baselines->len; i++)
        g_ptr_array_add(titles,
                        g_strdup_printf("'%s'", ((const Subset *)baselines->pdata[i])->value));
    g_autofree char *list = text_list(titles, MAX_STACKS_NAMED);
    g_autoptr(GString) keys = g_string_new(NULL);
    for (guint i = 0; i < division->names->len; i++)
        g_string_append_printf(keys, "%s%s", i ? "," : "", (const char *)division->names->pdata[i]);
    const char *first = division->names->pdata[0];
    return error_false(error, ERROR_INPUT,
                       "unlike launches are never pooled, and the candidate's with '%s' could be "
                       "held against the baseline's with %s; choose with --where %s=OLD,NEW, "
                       "compare them one to one with --by %s --baseline VALUE, or pool them with "
                       "--ignore %s",
                       candidate->value, list, first, first, keys->str);
}

bool stacks_divide(const Pairing *whole, const Rules *rules, GPtrArray *pairings, GError **error)
{
    g_auto(Division) division = division_new(rules);
    add_names(&division, whole->baseline, whole);
    g_autoptr(GPtrArray) runs = rules->latest == NO_VALUE
                                    ? g_ptr_array_ref(whole->candidate)
                                    : keep_latest(&division, whole->candidate);
    add_names(&division, runs, whole);
    if (division.names->len == 0) {
        pairings_add(pairings, whole, NULL, whole->baseline, runs);
        return true;
    }

    g_autoptr(GPtrArray) baselines = subsets_of(&division, whole->baseline);
    g_autoptr(GPtrArray) candidates = subsets_of(&division, runs);
    g_autoptr(GHashTable) paired = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < candidates->len; i++) {
        g_autoptr(GPtrArray) partners = partners_of(candidates->pdata[i], baselines, rules);
        if (partners->len > 1)
            return refuse(&division, candidates->pdata[i], partners, error);
        pair(pairings, whole, partners->len ? partners->pdata[0] : NULL, candidates->pdata[i]);
        g_hash_table_add(paired, partners->len ? partners->pdata[0] : NULL);
    }
    for (guint i = 0; i < baselines->len; i++) {
        if (g_hash_table_contains(paired, baselines->pdata[i]))
            continue;
        g_autoptr(GPtrArray) partners = partners_of(baselines->pdata[i], candidates, rules);
        pair(pairings, whole, baselines->pdata[i], partners->len == 1 ? partners->pdata[0] : NULL);
    }
    return true;
}

/* Keeps the names that varied within two nights or more, and are not new in every launch. */
static void keep_nightly_names(Division *division, const GPtrArray *runs)
{
    g_autoptr(GPtrArray) plain = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_add(plain, (gpointer)run_at(runs, i));
    g_autoptr(GPtrArray) nights = nights_of(plain);
    for (guint n = division->names->len; n-- > 0;) {
        const char *name = division->names->pdata[n];
        guint varied = 0;
        for (guint night = 0, first = 0; night < nights->len; night++) {
            guint count = ((const GPtrArray *)nights->pdata[night])->len;
            g_autoptr(GPtrArray) own = g_ptr_array_new();
            while (own->len < count)
                g_ptr_array_add(own, runs->pdata[first++]);
            varied += varies_in_a_case(division, own, name);
        }
        if (varied < 2 || 2 * count_values(division, runs, name) > runs->len)
            g_ptr_array_remove_index(division->names, n);
    }
}

static void stacks_separate(const Pairing *whole, const Rules *rules, StackRule rule,
                            GPtrArray *pairings)
{
    g_auto(Division) division = division_new(rules);
    division.sees_crashes = rule == STACKS_OF_TEAMS;
    if (rule != STACKS_TOGETHER)
        add_names(&division, whole->candidate, whole);
    if (rule == STACKS_APART_IF_NIGHTLY)
        keep_nightly_names(&division, whole->candidate);
    g_autoptr(GPtrArray) subsets =
        division.names->len ? subsets_of(&division, whole->candidate) : NULL;
    for (guint i = 0; subsets && i < subsets->len; i++)
        pair(pairings, whole, NULL, subsets->pdata[i]);
    if (!subsets)
        pairings_add(pairings, whole, NULL, NULL, whole->candidate);
}

GPtrArray *split_runs(GPtrArray *runs, const Rules *rules, Question question)
{
    g_autoptr(GPtrArray) wholes = pairings_new(NULL, runs, rules, NULL);
    GPtrArray *parts = pairing_array_new();
    for (guint i = 0; i < wholes->len; i++)
        stacks_separate(wholes->pdata[i], rules, treatment_of(question)->stacks, parts);
    return parts;
}

GPtrArray *stacks_of(GPtrArray *runs, const Rules *rules)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    GPtrArray *stacks = pairing_array_new();
    stacks_separate(&(Pairing){.baseline = none, .candidate = runs}, rules, STACKS_OF_TEAMS,
                    stacks);
    return stacks;
}
