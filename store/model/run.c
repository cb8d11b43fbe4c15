#include "store/model/run.h"

#include "store/base/secrets.h"

#define SHORT_ID_LENGTH 8

/* The facts of one name. */
typedef struct {
    GPtrArray *all;
    GHashTable *by_case; /* RunCase, or NULL for the whole run -> GSList of Fact */
} NamedFacts;

static void named_facts_free(gpointer data)
{
    NamedFacts *named = data;
    g_ptr_array_unref(named->all);
    g_hash_table_unref(named->by_case);
    g_free(named);
}

static void free_list(gpointer list)
{
    g_slist_free(list);
}

static void run_case_free(gpointer data)
{
    RunCase *run_case = data;
    g_array_unref(run_case->measurements);
    g_free(run_case);
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_scoped_cases(const RunCase *a, const RunCase *b)
{
    if (a == b)
        return 0;
    if (!a || !b)
        return a ? 1 : -1;
    return case_key_compare(&a->key, &b->key);
}

static int compare_facts(const Fact *a, const Fact *b)
{
    int order = compare_numbers(a->continuation, b->continuation);
    order = order ? order : compare_scoped_cases(a->run_case, b->run_case);
    order = order ? order : compare_numbers(a->round, b->round);
    order = order ? order : text_compare(a->host, b->host);
    order = order ? order : compare_numbers(a->rank, b->rank);
    order = order ? order : text_compare(a->kind, b->kind);
    order = order ? order : text_compare(a->name, b->name);
    return order ? order : text_compare(a->text, b->text);
}

static guint hash_fact(gconstpointer data)
{
    const Fact *fact = data;
    const guint parts[] = {
        (guint)fact->continuation,     g_direct_hash(fact->host), (guint)fact->rank,
        g_direct_hash(fact->run_case), (guint)fact->round,        g_direct_hash(fact->name),
        g_direct_hash(fact->text),
    };
    guint hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash * 1000003U + parts[i];
    return hash;
}

static gboolean facts_equal(gconstpointer a, gconstpointer b)
{
    return compare_facts(a, b) == 0;
}

Run *run_new(const char *id, const char *origin)
{
    Run *run = g_new(Run, 1);
    *run = (Run){
        .id = intern(id),
        .origin = intern(origin),
        .state = intern(RUN_IMPORTED),
        .rounds = NO_VALUE,
        .started = NO_VALUE,
        .cluster = intern(DEFAULT_CLUSTER),
        .labels = g_array_new(FALSE, FALSE, sizeof(Label)),
        .cases = g_ptr_array_new_with_free_func(run_case_free),
        .facts = g_ptr_array_new_with_free_func(g_free),
        .case_index = g_hash_table_new(case_key_hash, case_key_equal),
        .fact_index = g_hash_table_new(hash_fact, facts_equal),
        .facts_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, named_facts_free),
    };
    return run;
}

void run_free(Run *run)
{
    if (!run)
        return;
    g_clear_pointer(&run->tainted, g_hash_table_unref);
    g_hash_table_unref(run->facts_by_name);
    g_hash_table_unref(run->fact_index);
    g_hash_table_unref(run->case_index);
    g_ptr_array_unref(run->facts);
    g_ptr_array_unref(run->cases);
    g_array_unref(run->labels);
    g_free(run);
}

const char *run_title(const Run *run)
{
    if (run->name)
        return run->name;
    g_autofree char *start =
        g_utf8_substring(run->id, 0, MIN(g_utf8_strlen(run->id, -1), SHORT_ID_LENGTH));
    return intern(start);
}

int run_compare(const Run *a, const Run *b)
{
    if (a->started != b->started)
        return compare_numbers(a->started, b->started);
    return a->name != b->name ? text_compare(a->name, b->name) : text_compare(a->id, b->id);
}

RunCase *run_find_case(const Run *run, const CaseKey *key)
{
    /* The index is a set of keys, and a RunCase starts with its key. */
    G_STATIC_ASSERT(offsetof(RunCase, key) == 0);
    return g_hash_table_lookup(run->case_index, key);
}

RunCase *run_plan_interned_case(Run *run, const CaseKey *key)
{
    RunCase *run_case = run_find_case(run, key);
    if (run_case)
        return run_case;
    run_case = g_new(RunCase, 1);
    *run_case = (RunCase){*key, g_array_new(FALSE, FALSE, sizeof(Measurement))};
    g_ptr_array_add(run->cases, run_case);
    g_hash_table_add(run->case_index, run_case);
    return run_case;
}

RunCase *run_plan_case(Run *run, const CaseKey *key)
{
    CaseKey interned = *key;
    case_key_intern(&interned);
    return run_plan_interned_case(run, &interned);
}

/* The index of the first measurement from that round on. */
static guint round_position(const RunCase *run_case, int64_t round)
{
    guint low = 0;
    guint high = run_case->measurements->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (run_case_at(run_case, middle)->round < round)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Measurement *run_case_find(const RunCase *run_case, int64_t round)
{
    guint position = round_position(run_case, round);
    if (position == run_case->measurements->len || run_case_at(run_case, position)->round != round)
        return NULL;
    return run_case_at(run_case, position);
}

bool run_case_add(RunCase *run_case, const Measurement *measurement)
{
    if (run_case_find(run_case, measurement->round))
        return false;
    g_array_insert_vals(run_case->measurements, round_position(run_case, measurement->round),
                        measurement, 1);
    return true;
}

Fact fact_new(const char *kind, const char *name, const char *text)
{
    const char *interned = text_intern(text);
    return (Fact){
        .continuation = NO_VALUE,
        .rank = NO_VALUE,
        .round = NO_VALUE,
        .kind = intern(kind),
        .name = text_intern(*name ? name : "unnamed"),
        .text = interned ? interned : intern(""),
    };
}

static void index_by_name(Run *run, Fact *fact)
{
    NamedFacts *named = g_hash_table_lookup(run->facts_by_name, fact->name);
    if (!named) {
        named = g_new(NamedFacts, 1);
        *named =
            (NamedFacts){g_ptr_array_new(), g_hash_table_new_full(NULL, NULL, NULL, free_list)};
        g_hash_table_insert(run->facts_by_name, (gpointer)fact->name, named);
    }
    g_ptr_array_add(named->all, fact);
    gpointer scoped = NULL;
    g_hash_table_steal_extended(named->by_case, fact->run_case, NULL, &scoped);
    g_hash_table_insert(named->by_case, (gpointer)fact->run_case, g_slist_prepend(scoped, fact));
}

static bool is_secret_variable(const Run *run, const char *name)
{
    return secret_is_named(name) || (run->tainted && g_hash_table_contains(run->tainted, name));
}

static const char *text_to_keep(const Run *run, const Fact *fact)
{
    const char *equals = strchr(fact->text, '=');
    if (equals && g_str_equal(fact->name, FACT_EXTRA_ENV_VARS)) {
        g_autofree char *name = g_strndup(fact->text, (size_t)(equals - fact->text));
        g_autofree char *hidden = g_strconcat(name, "=" SECRET_HIDDEN, NULL);
        if (secret_is_named(name))
            return intern(hidden);
    }
    bool is_variable = !fact->run_case && g_str_equal(fact->kind, FACT_REQUESTED);
    return is_variable && is_secret_variable(run, fact->name) ? intern(SECRET_HIDDEN)
                                                              : secrets_hide(fact->text);
}

static bool expands_a_secret(const Run *run, const char *assignment)
{
    for (const char *at = assignment; (at = strchr(at, '$'));) {
        at += 1 + (at[1] == '{');
        g_autofree char *name =
            g_strndup(at, strspn(at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"));
        if (is_secret_variable(run, name))
            return true;
    }
    return false;
}

/* Hides each variable that the configuration built from a secret, whichever fact came first. */
static void spread_taint(Run *run, const char *assignment)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, (gpointer)assignment);
    while (waiting->len) {
        const char *next = g_ptr_array_steal_index(waiting, waiting->len - 1);
        g_autofree char *name = g_strndup(next, strcspn(next, "="));
        if (!expands_a_secret(run, next) || is_secret_variable(run, name))
            continue;
        run->tainted = run->tainted ? run->tainted : g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_add(run->tainted, (gpointer)intern(name));
        g_autoptr(GPtrArray) values = run_facts_named(run, NULL, name);
        for (guint i = 0; i < values->len; i++) {
            g_hash_table_remove(run->fact_index, values->pdata[i]);
            ((Fact *)values->pdata[i])->text = intern(SECRET_HIDDEN);
            g_hash_table_add(run->fact_index, values->pdata[i]);
        }
        g_autoptr(GPtrArray) others = run_facts_named(run, NULL, FACT_EXTRA_ENV_VARS);
        for (guint i = 0; i < others->len; i++)
            if (strstr(((const Fact *)others->pdata[i])->text, name))
                g_ptr_array_add(waiting, (gpointer)((const Fact *)others->pdata[i])->text);
    }
}

const Fact *run_add_fact(Run *run, const Fact *fact)
{
    Fact copy = *fact;
    copy.host = text_intern(fact->host);
    copy.text = text_to_keep(run, fact);
    if (g_hash_table_contains(run->fact_index, &copy))
        return NULL;
    Fact *kept = g_memdup2(&copy, sizeof copy);
    g_ptr_array_add(run->facts, kept);
    g_hash_table_add(run->fact_index, kept);
    index_by_name(run, kept);
    if (g_str_equal(kept->name, FACT_EXTRA_ENV_VARS))
        spread_taint(run, fact->text);
    return kept;
}

void run_copy_facts(Run *into, const Run *from)
{
    for (guint i = 0; i < from->facts->len; i++) {
        Fact fact = *(const Fact *)from->facts->pdata[i];
        const RunCase *scope = fact.run_case;
        fact.run_case = scope ? run_find_case(into, &scope->key) : NULL;
        if (!scope || fact.run_case)
            run_add_fact(into, &fact);
    }
}

GPtrArray *run_facts_named(const Run *run, const RunCase *run_case, const char *name)
{
    GPtrArray *facts = g_ptr_array_new();
    const NamedFacts *named = g_hash_table_lookup(run->facts_by_name, name);
    if (named && !run_case)
        g_ptr_array_extend(facts, named->all, NULL, NULL);
    const RunCase *const scopes[] = {NULL, run_case};
    for (size_t i = 0; named && run_case && i < G_N_ELEMENTS(scopes); i++)
        for (GSList *at = g_hash_table_lookup(named->by_case, scopes[i]); at; at = at->next)
            g_ptr_array_add(facts, at->data);
    return facts;
}

GPtrArray *run_fact_texts(const Run *run, const char *kind, const char *name)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, name);
    GPtrArray *texts = g_ptr_array_new();
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        if (!kind || g_str_equal(fact->kind, kind))
            g_ptr_array_add(texts, (gpointer)fact->text);
    }
    texts_sort_unique(texts);
    return texts;
}

/* The index of the first label from that key on. */
static guint label_position(const Run *run, const char *key)
{
    guint low = 0;
    guint high = run->labels->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (text_compare(g_array_index(run->labels, Label, middle).key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool run_is_scan(const Run *run)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, FACT_SCAN);
    return facts->len > 0;
}

const char *run_label(const Run *run, const char *key)
{
    guint position = label_position(run, key);
    const Label *label =
        position < run->labels->len ? &g_array_index(run->labels, Label, position) : NULL;
    return label && g_str_equal(label->key, key) ? label->value : NULL;
}

void run_set_label(Run *run, const char *key, const char *value)
{
    guint position = label_position(run, key);
    if (run_label(run, key))
        g_array_remove_index(run->labels, position);
    if (value) {
        /* A label such as "pass" or "key" is no variable. */
        bool is_secret = (strchr(key, '_') || strlen(key) > strlen("pass")) && secret_is_named(key);
        Label label = {intern(key), intern(is_secret ? SECRET_HIDDEN : secrets_hide(value))};
        g_array_insert_val(run->labels, position, label);
    }
}

const char *name_parse(const char *option, const char *text, GError **error)
{
    if (!*text)
        error_set(error, ERROR_INPUT, "%s is empty", option);
    else if (!g_utf8_validate(text, -1, NULL))
        error_set(error, ERROR_INPUT, "%s '%s' is not UTF-8 text", option, text);
    else if (g_utf8_strlen(text, -1) > MAX_TEXT_LENGTH)
        error_set(error, ERROR_INPUT, "%s is longer than %d characters", option, MAX_TEXT_LENGTH);
    else
        return intern(text);
    return NULL;
}

bool label_parse(const char *assignment, Label *label, GError **error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment)
        return error_false(error, ERROR_INPUT, "--label '%s' is not KEY=VALUE", assignment);
    g_autofree char *key = g_strndup(assignment, (size_t)(equals - assignment));
    const KeyPart *part = key_part_find(key);
    if ((part && part->offset <= offsetof(CaseKey, method)) || g_str_equal(key, "cluster") ||
        g_str_equal(key, "run"))
        return error_false(
            error, ERROR_INPUT,
            "--label cannot set '%s', which already has a meaning; choose another key", key);
    label->key = name_parse("--label's key", key, error);
    label->value = label->key ? name_parse("--label's value", equals + 1, error) : NULL;
    return label->value != NULL;
}

static int compare_case_pointers(gconstpointer a, gconstpointer b)
{
    return compare_scoped_cases(*(const RunCase *const *)a, *(const RunCase *const *)b);
}

static int compare_fact_pointers(gconstpointer a, gconstpointer b)
{
    return compare_facts(*(const Fact *const *)a, *(const Fact *const *)b);
}

/* What was read from a store is in order already. */
static void sort_if_needed(GPtrArray *items, GCompareFunc compare)
{
    guint ordered = 1;
    while (ordered < items->len && compare(&items->pdata[ordered - 1], &items->pdata[ordered]) <= 0)
        ordered++;
    if (ordered < items->len)
        g_ptr_array_sort(items, compare);
}

void run_sort(Run *run)
{
    sort_if_needed(run->cases, compare_case_pointers);
    sort_if_needed(run->facts, compare_fact_pointers);
}

const char *cluster_of_job(GError **error)
{
    for (const char *const *name = NAMES("DDLB_CLUSTER", "SLURM_CLUSTER_NAME"); *name; name++)
        if (g_getenv(*name) && *g_getenv(*name))
            return name_parse(*name, g_getenv(*name), error);
    return intern(DEFAULT_CLUSTER);
}
