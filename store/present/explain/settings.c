/* The environments: what differs, and what was asked for but not seen to happen. */
#include "store/present/digest.h"
#include "store/present/explain/explain.h"
#include "store/present/findings.h"
#include "store/present/wording.h"
#include "store/workload/known_facts.h"

#define MAX_CHANGES_NAMED 6
#define MAX_WARNINGS_QUOTED 3
#define MAX_VALUES_NAMED 3

/* A variable, and the fact that would show it took effect. */
typedef struct {
    const char *variable;
    const char *fact;
    /* What the fact must be for a request of that value, as a pattern that ignores case; NULL if
     * that value asks for nothing that a fact could show. The caller frees it. */
    char *(*expect)(const char *value);
} Request;

static char *expect_switch(const char *value)
{
    return g_str_equal(value, "1") ? g_strdup("^on$") : NULL;
}

static char *expect_gpudirect(const char *value)
{
    bool is_off = g_str_equal(value, "0") || g_ascii_strcasecmp(value, "LOC") == 0;
    return is_off ? NULL : g_strdup("^on$");
}

static char *expect_infiniband(const char *value)
{
    return g_str_equal(value, "0") ? g_strdup("^(?!Socket$)") : NULL;
}

/* Any of a plain list such as "Ring,Tree". NCCL's log writes CollnetDirect as COLLNET_DIRECT. */
static char *expect_named(const char *value)
{
    if (!g_regex_match_simple("^[\\w ,]+$", value, 0, 0))
        return NULL;
    GString *pattern = g_string_new("^(");
    for (; *value; value++)
        g_string_append_printf(pattern, *value == ',' ? "|" : "%c_?", *value);
    return g_string_free(g_string_append(pattern, ")"), FALSE);
}

static const Request requests[] = {
    {"NCCL_COLLNET_ENABLE", "collnet", expect_switch},
    {"NCCL_NVLS_ENABLE", "nvls", expect_switch},
    {"NCCL_NET_GDR_LEVEL", "gdr", expect_gpudirect},
    {"NCCL_IB_DISABLE", "network", expect_infiniband},
    {"NCCL_NET", "network", expect_named},
    {"NCCL_ALGO", "nccl_algorithm", expect_named},
    {"NCCL_PROTO", "nccl_protocol", expect_named},
};

/* The clause on a run in which the request was made but not seen to take effect, or NULL. */
static char *unmet_in(const Run *run, const Request *request)
{
    g_autoptr(GPtrArray) asked = run_fact_texts(run, FACT_REQUESTED, request->variable);
    g_autofree char *pattern =
        asked->len && asked->pdata[0] ? request->expect(asked->pdata[0]) : NULL;
    if (!pattern)
        return NULL;
    g_autoptr(GPtrArray) seen = run_fact_texts(run, FACT_OBSERVED, request->fact);
    g_ptr_array_remove(seen, NULL);
    for (guint i = 0; i < seen->len; i++)
        if (g_regex_match_simple(pattern, seen->pdata[i], G_REGEX_CASELESS, 0))
            return NULL;
    g_autofree char *list = text_list(seen, MAX_VALUES_NAMED);
    return g_strdup_printf("%s=%s, but it was not observed to take effect: %s was %s",
                           request->variable, (const char *)asked->pdata[0], request->fact,
                           seen->len ? list : "not recorded");
}

static void explain_requests(GPtrArray *findings, const Side *side, const char *side_name)
{
    for (const Request *request = requests; request < requests + G_N_ELEMENTS(requests);
         request++) {
        g_autofree char *first = NULL;
        guint unmet = 0;
        for (guint i = 0; i < side->runs->len; i++) {
            g_autofree char *clause = unmet_in(side->runs->pdata[i], request);
            unmet += clause != NULL;
            if (!first)
                first = g_steal_pointer(&clause);
        }
        if (unmet && unmet == side->runs->len)
            findings_add(findings, FINDING_NOT_OBSERVED, "The %s asked for %s.", side_name, first);
        else if (unmet)
            findings_add(findings, FINDING_NOT_OBSERVED, "%u of the %s's %u runs asked for %s.",
                         unmet, side_name, side->runs->len, first);
    }
}

/* The runner's own warnings about the set-up, where only the candidate drew them. */
static void explain_new_warnings(Comparison *comparison)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    const Side *const sides[] = {&comparison->baseline, &comparison->candidate};
    size_t quoted = 0;
    for (size_t s = 0; s < G_N_ELEMENTS(sides); s++)
        for (guint i = 0; i < sides[s]->runs->len; i++) {
            const Run *run = sides[s]->runs->pdata[i];
            for (guint j = 0; j < run->facts->len; j++) {
                const Fact *fact = run->facts->pdata[j];
                if (fact->text && g_str_equal(fact->kind, FACT_WARNING) &&
                    g_hash_table_add(known, (gpointer)fact->name) && s > 0 &&
                    quoted++ < MAX_WARNINGS_QUOTED)
                    findings_add(comparison->findings, FINDING_ENVIRONMENT,
                                 "Only the candidate drew this warning: %s", fact->text);
            }
        }
}

static bool records_environment(const Side *side)
{
    for (guint i = 0; i < side->runs->len; i++) {
        const GPtrArray *facts = ((const Run *)side->runs->pdata[i])->facts;
        for (guint j = 0; j < facts->len; j++)
            if (!g_str_equal(((const Fact *)facts->pdata[j])->name, FACT_SOURCE))
                return true;
    }
    return false;
}

static bool is_unconfirmed(const Comparison *comparison, const char *name)
{
    g_autoptr(GPtrArray) names =
        runs_fact_texts(comparison->baseline.runs, FACT_EVENT, FACT_UNCONFIRMED);
    g_ptr_array_extend_and_steal(
        names, runs_fact_texts(comparison->candidate.runs, FACT_EVENT, FACT_UNCONFIRMED));
    return g_ptr_array_find(names, intern(name), NULL);
}

/* An experiment of several variables has sides such as "side=NCCL_ALGO=Tree NCCL_PROTO=LL". */
static bool names_the_sides(const Comparison *comparison, const Rules *rules,
                            const EnvironmentChange *change)
{
    g_autofree char *escaped = g_regex_escape_string(change->key, -1);
    g_autofree char *pattern = g_strconcat("(^|[= ,])", escaped, "=", NULL);
    return change_is_varied(comparison, change) ||
           (rules->by && g_regex_match_simple(pattern, comparison->candidate.name, G_REGEX_RAW, 0));
}

static void explain_changes(Comparison *comparison, const Rules *rules)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    for (guint i = 0; i < comparison->environment_changes->len; i++) {
        EnvironmentChange *change = comparison->environment_changes->pdata[i];
        g_autofree char *text = environment_change_describe(change);
        if (change->requested && is_unconfirmed(comparison, change->key))
            findings_add(comparison->findings, FINDING_ENVIRONMENT,
                         "What was asked for: %s. The logs cannot show that it arrived.", text);
        else if (!names_the_sides(comparison, rules, change))
            g_ptr_array_add(changes, change);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    guint shown = changes->len <= MAX_CHANGES_NAMED + 1 ? changes->len : MAX_CHANGES_NAMED;
    for (guint i = 0; i < shown; i++) {
        g_autofree char *change = environment_change_describe(changes->pdata[i]);
        g_string_append_printf(text, "%s%s", i ? "; " : "", change);
    }
    if (shown < changes->len)
        g_string_append_printf(text, "; and %u more", changes->len - shown);

    if (changes->len)
        findings_add(comparison->findings, FINDING_ENVIRONMENT, "What changed: %s.", text->str);
    else if (comparison->environment_changes->len == 0 &&
             records_environment(&comparison->baseline) &&
             records_environment(&comparison->candidate))
        findings_add(
            comparison->findings, FINDING_ENVIRONMENT,
            comparison->reruns[RERUN_DISTURBED]
                ? "Versions and settings are the same, but other processes were in the way."
                : "Nothing that both sides recorded has changed.");
}

void explain_settings(Comparison *comparison, const Rules *rules)
{
    GPtrArray *changes = environment_changes(comparison->baseline.runs, comparison->candidate.runs);
    for (guint i = changes->len; i-- > 0;)
        if (rules_ignore(rules, ((const EnvironmentChange *)changes->pdata[i])->key))
            g_ptr_array_remove_index(changes, i);
    comparison->environment_changes = changes;

    explain_changes(comparison, rules);
    if (comparison->baseline.runs->len)
        explain_new_warnings(comparison);
    explain_requests(comparison->findings, &comparison->baseline, "baseline");
    explain_requests(comparison->findings, &comparison->candidate, "candidate");
}
