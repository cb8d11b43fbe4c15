#include "store/commands/experiment/ledger.h"

#include "store/base/program.h"
#include "store/base/secrets.h"
#include "store/file/store_file.h"
#include "store/model/launch_time.h"
#include "store/model/merge.h"
#include "store/workload/known_facts.h"

/* Events of a run. */
#define FACT_SIDE_COMMAND "side_command"
#define FACT_SIDE_DIGEST "side_digest"
#define FACT_LAUNCH_FAILED "launch_failed"

#define run_at(ledger, index) ((Run *)(ledger)->dataset->runs->pdata[index])

static const char *event_of(const Run *run, const char *name)
{
    g_autoptr(GPtrArray) texts = run_fact_texts(run, FACT_EVENT, name);
    return texts->len ? texts->pdata[0] : NULL;
}

/* Tells commands apart that differ only in a secret. It is salted and slow, against guessing. */
static const char *digest_of(const Arm *arm, const Run *run)
{
    const int rounds = 20000;
    g_autofree char *digest = g_strdup(run->id);
    for (int i = 0; i < rounds; i++) {
        g_autofree char *last = digest;
        digest = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)last, strlen(last),
                                           arm->as_typed, -1);
    }
    return intern(digest);
}

static bool has_secret(const Arm *arm)
{
    return strstr(arm->definition, SECRET_HIDDEN) != NULL;
}

static bool check_resumable(const Run *run, const GPtrArray *arms, GHashTable *checked,
                            GError **error)
{
    const char *side = run_label(run, LABEL_SIDE);
    const char *definition = event_of(run, FACT_SIDE_COMMAND);
    if (!side || !definition)
        return error_false(error, ERROR_INPUT, "its run '%s' is not from an experiment",
                           run_title(run));
    for (guint i = 0; i < arms->len; i++) {
        const Arm *arm = arms->pdata[i];
        if (arm->name == side && g_str_equal(arm->definition, definition))
            return !has_secret(arm) || !g_hash_table_add(checked, (gpointer)side) ||
                   event_of(run, FACT_SIDE_DIGEST) == digest_of(arm, run) ||
                   error_false(error, ERROR_INPUT,
                               "a hidden value of its side '%s' was another, or is not known",
                               side);
    }
    return error_false(error, ERROR_INPUT, "it has the side '%s', which was: %s", side, definition);
}

bool ledger_open(Ledger *ledger, const char *path, const GPtrArray *arms, bool resume, bool force,
                 GError **error)
{
    ledger->cluster = cluster_of_job(error);
    ledger->lock = ledger->cluster ? lock_acquire(path, force, error) : NULL;
    if (!ledger->lock)
        return false;
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if (exists && !resume && !force)
        return error_false(error, ERROR_INPUT,
                           "'%s' exists; go on with --resume, or replace it with --force", path);
    ledger->dataset =
        exists && resume ? store_file_read_locked(ledger->lock, error) : dataset_new();
    g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; ledger->dataset && i < ledger->dataset->runs->len; i++) {
        if (!check_resumable(run_at(ledger, i), arms, checked, error)) {
            g_prefix_error(error, "cannot resume '%s' as another experiment: ", path);
            return false;
        }
    }
    return ledger->dataset && store_file_check_extras(ledger->lock, ledger->dataset, error);
}

void ledger_clear(Ledger *ledger)
{
    g_clear_pointer(&ledger->dataset, dataset_free);
    g_clear_pointer(&ledger->lock, lock_release);
}

guint ledger_launches(const Ledger *ledger, const Arm *arm)
{
    guint count = 0;
    for (guint i = 0; i < ledger->dataset->runs->len; i++)
        count += run_label(run_at(ledger, i), LABEL_SIDE) == arm->name;
    return count;
}

bool ledger_has_cases(const Ledger *ledger)
{
    for (guint i = 0; i < ledger->dataset->runs->len; i++)
        if (run_at(ledger, i)->cases->len)
            return true;
    return false;
}

bool ledger_has_times(const Ledger *ledger, const Arm *arm)
{
    for (guint i = 0; i < ledger->dataset->runs->len; i++) {
        const Run *run = run_at(ledger, i);
        for (guint j = 0; run_label(run, LABEL_SIDE) == arm->name && j < run->cases->len; j++)
            if (launch_succeeded(run->cases->pdata[j]))
                return true;
    }
    return false;
}

static Dataset *read_launch(const Ledger *ledger, const Child *child, GError **error)
{
    g_autofree char *store = child_path(child, CHILD_STORE);
    g_autofree char *output = child_path(child, CHILD_OUTPUT);
    bool has_store = g_file_test(store, G_FILE_TEST_EXISTS);
    g_autoptr(Lock) lock = has_store ? lock_acquire(store, true, error) : NULL;
    if (has_store && !lock)
        return NULL;
    return input_read(NAMES(has_store ? store : output), &(InputPlan){ledger->hints, .lock = lock},
                      error);
}

/* Two logs with equal times are still two launches, so an import gets a new id, name and start. */
static Run *make_one_run(const Ledger *ledger, Dataset *launch, const Child *child)
{
    Run *run = launch->runs->len == 1 ? launch->runs->pdata[0] : NULL;
    if (!run || g_str_equal(run->state, RUN_IMPORTED) ||
        dataset_find_run(ledger->dataset, run->id)) {
        g_autofree char *id = g_uuid_string_random();
        if (launch->runs->len == 0)
            dataset_add_run(launch, run_new(id, g_get_prgname()));
        run = dataset_fuse(launch, id);
        run->started = child->started;
        run->cluster = g_str_equal(run->cluster, DEFAULT_CLUSTER) ? ledger->cluster : run->cluster;
    }
    g_autofree char *name =
        g_strdup_printf("%s #%u", child->arm->name, ledger_launches(ledger, child->arm) + 1);
    run->name = run->name ? run->name : text_intern(name);
    run_set_label(run, LABEL_SIDE, child->arm->name);
    return run;
}

static void add_event(Run *run, const char *name, const char *text)
{
    Fact fact = fact_new(FACT_EVENT, name, text);
    run_add_fact(run, &fact);
}

static bool check_effect(const Run *run, const char *name, GError **error)
{
    g_autoptr(GPtrArray) ignored = run_fact_texts(run, FACT_WARNING, WARNING_SETTING_IGNORED);
    g_autofree char *claim = g_strconcat(name, " has no effect", NULL);
    for (guint i = 0; i < ignored->len; i++)
        if (strstr(ignored->pdata[i], claim))
            return error_false(error, ERROR_INPUT, "%s", (const char *)ignored->pdata[i]);
    return true;
}

/* ddlb-run records what each host has. Another benchmark's log seldom says. */
static bool check_arrival(Run *run, const ArmVariable *variable, GError **error)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, variable->name);
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        if (g_strcmp0(fact->text, secrets_hide(variable->value)) != 0)
            return error_false(error, ERROR_INPUT,
                               "it ran with %s=%s; stop the command or its configuration from "
                               "setting that",
                               fact->name, fact->text);
        g_hash_table_add(reached, (gpointer)fact->host);
    }
    if (variable->value && facts->len == 0 && g_str_equal(run->state, RUN_IMPORTED))
        add_event(run, FACT_UNCONFIRMED, variable->name);
    if (!variable->value || g_str_equal(run->state, RUN_IMPORTED) ||
        g_hash_table_contains(reached, NULL))
        return true;
    g_autoptr(GPtrArray) hosts = run_fact_texts(run, FACT_OBSERVED, "host");
    for (guint i = 0; i < hosts->len; i++)
        if (!g_hash_table_contains(reached, hosts->pdata[i]))
            return error_false(error, ERROR_INPUT,
                               "%s did not reach the ranks on %s; have the launcher or the "
                               "container pass it on, with " VARIED_VARIABLE,
                               variable->name, (const char *)hosts->pdata[i]);
    return true;
}

static bool add_variables(Run *run, const Arm *arm, bool is_checked, GError **error)
{
    for (guint i = 0; i < arm->variables->len; i++) {
        const ArmVariable *variable = &g_array_index(arm->variables, ArmVariable, i);
        if (secret_is_named(variable->name))
            continue;
        if (is_checked &&
            !(check_arrival(run, variable, error) && check_effect(run, variable->name, error)))
            return false;
        Fact fact = fact_new(FACT_REQUESTED, variable->name, variable->value);
        if (variable->value)
            run_add_fact(run, &fact);
    }
    return true;
}

static bool shows_failure(const Run *run)
{
    for (guint i = 0; i < run->cases->len; i++) {
        const RunCase *run_case = run->cases->pdata[i];
        for (guint j = 0; j < run_case->measurements->len; j++) {
            const Measurement *measurement = run_case_at(run_case, j);
            if (!measurement_is(measurement, STATUS_OK) &&
                !measurement_is(measurement, STATUS_UNSUPPORTED) &&
                !measurement_is_cut_short(measurement))
                return true;
        }
    }
    return false;
}

/* Those of its side's other launches, or failing that, of any. */
static void plan_usual_cases(const Ledger *ledger, Run *run)
{
    for (int pass = 0; pass == 0 || (pass == 1 && run->cases->len == 0); pass++) {
        for (guint i = 0; i < ledger->dataset->runs->len; i++) {
            const Run *other = run_at(ledger, i);
            if (pass == 0 && run_label(other, LABEL_SIDE) != run_label(run, LABEL_SIDE))
                continue;
            for (guint j = 0; other != run && j < other->cases->len; j++)
                run_plan_interned_case(run, &((const RunCase *)other->cases->pdata[j])->key);
        }
    }
}

static void fail_case(Run *run, RunCase *run_case, const char *reason)
{
    guint count = run_case->measurements->len;
    Measurement failed = measurement_new(count ? run_case_at(run_case, count - 1)->round + 1 : 0,
                                         STATUS_FAILED, reason);
    run->rounds = MAX(run->rounds, failed.round + 1);
    run_case_add(run_case, &failed);
}

/* The failure goes to the cases that the launch did not reach, or else to its last. One that died
 * before any case was known gets them when a later launch has shown what they are. */
static void spread_failure(const Ledger *ledger, Run *run)
{
    const char *reason = event_of(run, FACT_LAUNCH_FAILED);
    if (!reason || shows_failure(run))
        return;
    plan_usual_cases(ledger, run);
    for (guint i = 0; i < run->cases->len; i++)
        if (((const RunCase *)run->cases->pdata[i])->measurements->len == 0)
            fail_case(run, run->cases->pdata[i], reason);
    if (run->cases->len && !shows_failure(run))
        fail_case(run, run->cases->pdata[run->cases->len - 1], reason);
}

bool ledger_record(Ledger *ledger, const Child *child, const char *failure, GError **error)
{
    g_autoptr(Dataset) launch = read_launch(ledger, child, failure ? NULL : error);
    if (!launch && !failure) {
        g_prefix_error(error, "it wrote no $" OUTPUT_VARIABLE " or output that can be read (leave "
                              "out ddlb-run's -o): ");
        return false;
    }
    launch = launch ? launch : dataset_new();
    for (guint i = 0; !ledger_launches(ledger, child->arm) && i < launch->warnings->len; i++)
        program_warn("%s", (const char *)launch->warnings->pdata[i]);
    Run *run = make_one_run(ledger, launch, child);
    if (!add_variables(run, child->arm, !failure, error))
        return false;
    add_event(run, FACT_SIDE_COMMAND, child->arm->definition);
    if (has_secret(child->arm))
        add_event(run, FACT_SIDE_DIGEST, digest_of(child->arm, run));
    if (failure) {
        g_autofree char *reason = g_strconcat("the launch ", failure, NULL);
        add_event(run, FACT_LAUNCH_FAILED, reason);
    }
    if (!dataset_merge(ledger->dataset, g_steal_pointer(&launch), error))
        return false;
    for (guint i = 0; i < ledger->dataset->runs->len; i++)
        spread_failure(ledger, run_at(ledger, i));
    if (!store_file_write(ledger->lock, ledger->dataset, error))
        return false;
    /* So that no samples stay in the launch's own files. */
    dataset_free(ledger->dataset);
    ledger->dataset = store_file_read_locked(ledger->lock, error);
    return ledger->dataset != NULL;
}
