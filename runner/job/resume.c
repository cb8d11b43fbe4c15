#include "runner/job/resume.h"

#include "runner/sweep/sweep.h"
#include "store/base/text.h"
#include "store/workload/checks.h"
#include "store/workload/query.h"
#include "store/workload/stack.h"

#include <inttypes.h>

#define MAX_CHANGES_NAMED 4

Run *resume_find(const Dataset *dataset, const char *name)
{
    Run *newest = NULL;
    for (guint i = 0; i < dataset->runs->len; i++) {
        Run *run = dataset->runs->pdata[i];
        if ((!name || run->name == name) && (!newest || run->started >= newest->started))
            newest = run;
    }
    return newest;
}

static bool G_GNUC_PRINTF(3, 4) refuse(const Run *stored, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *difference = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_false(error, ERROR_INPUT,
                       "cannot resume the run '%s': %s; launch it as before, or start a new run "
                       "with another --run name",
                       run_title(stored), difference);
}

static char *join_texts(GPtrArray *texts)
{
    g_ptr_array_add(texts, NULL);
    return texts->len > 1 ? g_strjoinv(", ", (char **)texts->pdata) : g_strdup("absent");
}

/* Takes over both arrays of texts. */
static bool check_texts(const Run *stored, const char *what, GPtrArray *before, GPtrArray *now,
                        GError **error)
{
    g_autofree char *old = join_texts(before);
    g_autofree char *new = join_texts(now);
    g_ptr_array_unref(before);
    g_ptr_array_unref(now);
    return strcmp(old, new) == 0 ||
           refuse(stored, error, "%s was %s and is now %s", what, old, new);
}

static bool check_cases_in(const Run *stored, const Run *some, const Run *others, const char *verb,
                           GError **error)
{
    const CaseKey *example = NULL;
    int64_t count = 0;
    for (guint i = 0; i < some->cases->len; i++) {
        const CaseKey *key = &((const RunCase *)some->cases->pdata[i])->key;
        if (!run_find_case(others, key) && count++ == 0)
            example = key;
    }
    if (!example)
        return true;
    g_autofree char *name = case_key_describe(example);
    return refuse(stored, error, "this sweep %s %" PRId64 " case%s, such as %s", verb, count,
                  text_plural(count), name);
}

static bool check_efforts(const Run *stored, const Run *wanted, GError **error)
{
    static const char *const names[] = {"fact." FACT_NUM_ITERATIONS, "fact." FACT_NUM_WARMUPS,
                                        "fact." FACT_VALIDATE};
    for (guint i = 0; i < wanted->cases->len; i++) {
        const RunCase *now = wanted->cases->pdata[i];
        const RunCase *before = run_find_case(stored, &now->key);
        for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
            if (!check_texts(stored, names[j] + strlen("fact."),
                             query_values(stored, before, names[j]),
                             query_values(wanted, now, names[j]), error))
                return false;
    }
    return true;
}

bool resume_check_sweep(const Run *stored, const Run *wanted, GError **error)
{
    if (stored->origin != wanted->origin || g_str_equal(stored->state, RUN_IMPORTED))
        return refuse(stored, error, "it was imported");
    if (!check_texts(stored, "the scan", run_fact_texts(stored, NULL, FACT_SCAN),
                     run_fact_texts(wanted, NULL, FACT_SCAN), error) ||
        !check_texts(stored, "the soak's length in seconds",
                     run_fact_texts(stored, NULL, FACT_SOAK),
                     run_fact_texts(wanted, NULL, FACT_SOAK), error))
        return false;
    static const char *const keys[] = {"ranks", "nodes", "device", "method"};
    for (size_t i = 0; !run_is_scan(stored) && i < G_N_ELEMENTS(keys); i++)
        if (!check_texts(stored, keys[i], query_values(stored, NULL, keys[i]),
                         query_values(wanted, NULL, keys[i]), error))
            return false;
    if (stored->rounds != wanted->rounds)
        return refuse(stored, error, "rounds was %" PRId64 " and is now %" PRId64, stored->rounds,
                      wanted->rounds);
    if (stored->shared_gpu != wanted->shared_gpu)
        return refuse(stored, error, "it began %s --share-gpu",
                      stored->shared_gpu ? "with" : "without");
    return check_cases_in(stored, wanted, stored, "adds", error) &&
           (run_is_scan(stored) || check_cases_in(stored, stored, wanted, "lacks", error)) &&
           check_efforts(stored, wanted, error) &&
           check_texts(stored, FACT_EXTRA_ENV_VARS,
                       run_fact_texts(stored, NULL, FACT_EXTRA_ENV_VARS),
                       run_fact_texts(wanted, NULL, FACT_EXTRA_ENV_VARS), error);
}

bool resume_check_stack(const Run *stored, const Run *now, GError **error)
{
    /* The hosts may change, and a later release may finish what an earlier one began. */
    static const char *const tolerated[] = {"kernel", "ddlb_version", FACT_SOAK, NULL};
    g_autoptr(GPtrArray) changes = stack_changes(stored, now, tolerated);
    g_autofree char *list = text_list(changes, MAX_CHANGES_NAMED);
    return changes->len == 0 || refuse(stored, error, "%s", list);
}
