#include "runner/sweep/sweep.h"

#include "store/workload/impl_name.h"
#include "store/workload/params.h"
#include "store/workload/query.h"

#include <inttypes.h>
#include <string.h>

#define FACT_REQUESTED_IMPL "requested_impl"
#define FACT_TEST_ID "test_id"

typedef struct {
    Sweep *sweep;
    Notes *notes;
    const Axes *axes;
    const Family *family;
} Expansion;

static Run *draft_run(const Sweep *sweep)
{
    return sweep->draft->runs->pdata[0];
}

static void add_fact(Run *run, const RunCase *run_case, const char *name, const char *text)
{
    Fact fact = fact_new(FACT_REQUESTED, name, text);
    fact.run_case = run_case;
    run_add_fact(run, &fact);
}

static void add_number_fact(Run *run, const RunCase *run_case, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    add_fact(run, run_case, name, text);
}

static bool effort_equal(const Effort *a, const Effort *b)
{
    return a->iterations == b->iterations && a->warmups == b->warmups && a->validate == b->validate;
}

/* A case that two tests ask for is measured once, as thoroughly as either wants. */
static void merge_effort(Effort *effort, const Effort *other, Notes *notes)
{
    if (effort_equal(effort, other))
        return;
    notes_add(notes, "tests that share a case differ in iterations, warm-ups or validation; it is "
                     "measured once, with the most of each");
    effort->iterations = MAX(effort->iterations, other->iterations);
    effort->warmups = MAX(effort->warmups, other->warmups);
    effort->validate |= other->validate;
}

static void add_case(const Expansion *expansion, const CaseKey *key, const ImplChoice *choice)
{
    const Axes *axes = expansion->axes;
    Run *run = draft_run(expansion->sweep);
    const RunCase *run_case = run_plan_case(run, key);
    SweepCase *entry = g_hash_table_lookup(expansion->sweep->all_cases, run_case);
    if (!entry) {
        entry = g_new(SweepCase, 1);
        *entry = (SweepCase){.key = run_case->key, .effort = axes->effort};
        g_hash_table_insert(expansion->sweep->all_cases, (gpointer)run_case, entry);
    }
    merge_effort(&entry->effort, &axes->effort, expansion->notes);
    if (choice->names_gpu_backend)
        entry->gpu_spelling = choice->requested;

    add_fact(run, run_case, FACT_REQUESTED_IMPL, choice->requested);
    if (axes->request->is_cloudai_test)
        add_fact(run, run_case, FACT_TEST_ID, axes->request->id);
    if (expansion->family->model_gemm) {
        add_fact(run, run_case, FACT_MODEL_GEMM, expansion->family->model_gemm);
        add_number_fact(run, run_case, FACT_MODEL_TOKENS, key->m);
        if (param_value(key, "routing"))
            add_fact(run, NULL, FACT_MODEL_ROUTING, param_value(key, "routing"));
    }
}

static void expand_shape(const Expansion *expansion, size_t shape)
{
    const Family *family = expansion->family;
    CaseKey key = {
        .primitive = family->primitive,
        .device = family->target.device,
        .ranks = family->target.ranks,
        .nodes = family->target.nodes,
        .method = expansion->axes->method,
        .params = family->params->pdata[shape % family->params->len],
    };
    shape /= family->params->len;
    int64_t *const sizes[] = {&key.m, &key.n, &key.k, &key.bytes};
    for (size_t axis = 0; axis < G_N_ELEMENTS(sizes); axis++) {
        *sizes[axis] =
            g_array_index(family->sizes[axis], int64_t, shape % family->sizes[axis]->len);
        shape /= family->sizes[axis]->len;
    }
    for (guint type = 0; type < expansion->axes->dtypes->len; type++) {
        for (guint i = 0; i < family->impls->len; i++) {
            const ImplChoice *choice = &g_array_index(family->impls, ImplChoice, i);
            key.dtype = expansion->axes->dtypes->pdata[type];
            key.impl = choice->impl;
            add_case(expansion, &key, choice);
        }
    }
}

static bool expand(Sweep *sweep, const Axes *axes, Notes *notes, GError **error)
{
    const char *model = layer_model(draft_run(sweep));
    if (model && axes->model && model != axes->model)
        return error_false(error, ERROR_INPUT,
                           "one run holds one model, and the tests name both '%s' and '%s'; "
                           "choose with --test",
                           model, axes->model);
    if (axes->model)
        add_fact(draft_run(sweep), NULL, FACT_MODEL, axes->model);
    for (guint i = 0; i < axes->omissions->len; i++)
        add_fact(draft_run(sweep), NULL, FACT_MODEL_OMITS, axes->omissions->pdata[i]);
    g_autofree char *omissions = layer_omissions(draft_run(sweep));
    if (omissions)
        notes_add(notes, "'%s' has more than these GEMMs. %s", axes->model, omissions);
    for (guint i = 0; i < axes->families->len; i++) {
        const Expansion expansion = {sweep, notes, axes, axes->families->pdata[i]};
        size_t shapes = (size_t)family_shapes(expansion.family);
        for (size_t shape = 0; shape < shapes; shape++)
            expand_shape(&expansion, shape);
    }
    return true;
}

static bool expand_all(Sweep *sweep, const Config *config, const Target *target, Notes *notes,
                       GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)axes_free);
    double combinations = 0;
    for (guint i = 0; i < config->tests->len; i++) {
        int64_t span = ((const Request *)config->tests->pdata[i])->group_span;
        if (span && target->ranks % span) {
            notes_add(
                notes,
                "--workload: groups that span %" PRId64
                " ranks do not divide this job, so they are unsupported, and are not measured",
                span);
            continue;
        }
        Axes *axes = axes_read(config->tests->pdata[i], target, notes, error);
        if (!axes)
            return false;
        g_ptr_array_add(all, axes);
        combinations += axes_combinations(axes);
        if (combinations > MAX_COMBINATIONS)
            return error_false(error, ERROR_INPUT,
                               "the sweep has %s%.0f combinations, and the limit is %d; shorten "
                               "its lists or split it",
                               i + 1 < config->tests->len ? "over " : "", combinations,
                               MAX_COMBINATIONS);
    }
    if (all->len == 0)
        return error_false(error, ERROR_INPUT,
                           "every collective of the workload is unsupported here; start as many "
                           "ranks as its groups have");
    sweep->combinations = (int64_t)combinations;
    for (guint i = 0; i < all->len; i++)
        if (!expand(sweep, all->pdata[i], notes, error))
            return false;
    return true;
}

static GPtrArray *matching_cases(const Sweep *sweep, const Setting *where, GError **error)
{
    if (!where)
        return g_ptr_array_ref(draft_run(sweep)->cases);
    g_autofree const char **conditions = g_new0(const char *, where->values->len + 1);
    for (guint i = 0; i < where->values->len; i++)
        conditions[i] = setting_value(where, i);
    g_autoptr(Filter) filter = filter_parse(conditions, error);
    const Dataset *draft = sweep->draft;
    return filter && filter_check(filter, &draft, 1, error) ? filter_cases(filter, draft_run(sweep))
                                                            : NULL;
}

static bool select_cases(Sweep *sweep, const Setting *where, GError **error)
{
    run_sort(draft_run(sweep));
    g_autoptr(GPtrArray) matching = matching_cases(sweep, where, error);
    if (!matching)
        return false;
    if (matching->len == 0)
        return error_false(error, ERROR_INPUT,
                           "no case meets all the conditions of --where; --dry-run without it "
                           "shows the cases");
    sweep->filtered_out = draft_run(sweep)->cases->len - matching->len;
    for (guint i = 0; i < matching->len; i++) {
        SweepCase *entry = g_hash_table_lookup(sweep->all_cases, matching->pdata[i]);
        g_autoptr(GError) problem = NULL;
        if (!catalog_check_case(&entry->key, &problem) && !error_is(problem, ERROR_UNSUPPORTED)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        g_ptr_array_add(sweep->cases, entry);
    }
    return true;
}

Sweep *sweep_new(const Config *config, const Target *target, Notes *notes, GError **error)
{
    g_autoptr(Sweep) sweep = g_new0(Sweep, 1);
    sweep->cases = g_ptr_array_new();
    sweep->all_cases = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    sweep->draft = dataset_new();
    dataset_add_run(sweep->draft, run_new("draft", "ddlb-run"));
    bool ok = expand_all(sweep, config, target, notes, error) &&
              select_cases(sweep, request_find(config->job, "where"), error);
    return ok ? g_steal_pointer(&sweep) : NULL;
}

void sweep_free(Sweep *sweep)
{
    g_ptr_array_unref(sweep->cases);
    g_hash_table_unref(sweep->all_cases);
    dataset_free(sweep->draft);
    g_free(sweep);
}

static void add_effort_facts(Run *run, const RunCase *run_case, const Effort *effort)
{
    add_number_fact(run, run_case, FACT_NUM_ITERATIONS, effort->iterations);
    add_number_fact(run, run_case, FACT_NUM_WARMUPS, effort->warmups);
    add_fact(run, run_case, FACT_VALIDATE, effort->validate ? "true" : "false");
}

void sweep_plan(const Sweep *sweep, Run *run)
{
    const Effort *first = &sweep_case(sweep, 0)->effort;
    bool uniform = true;
    for (guint i = 0; i < sweep->cases->len; i++)
        uniform &= effort_equal(first, &sweep_case(sweep, i)->effort);
    if (uniform)
        add_effort_facts(run, NULL, first);
    for (guint i = 0; i < sweep->cases->len; i++) {
        const RunCase *run_case = run_plan_case(run, &sweep_case(sweep, i)->key);
        if (!uniform)
            add_effort_facts(run, run_case, &sweep_case(sweep, i)->effort);
    }

    const GPtrArray *facts = draft_run(sweep)->facts;
    for (guint i = 0; i < facts->len; i++) {
        Fact fact = *(const Fact *)facts->pdata[i];
        const RunCase *drafted = fact.run_case;
        fact.run_case = drafted ? run_find_case(run, &drafted->key) : NULL;
        if (!drafted || fact.run_case)
            run_add_fact(run, &fact);
    }
}

void sweep_note_translations(const Sweep *sweep, Notes *notes)
{
    for (guint i = 0; i < sweep->cases->len; i++) {
        const RunCase *run_case = run_find_case(draft_run(sweep), &sweep_case(sweep, i)->key);
        const char *impl = run_case->key.impl;
        g_autoptr(GPtrArray) facts =
            run_facts_named(draft_run(sweep), run_case, FACT_REQUESTED_IMPL);
        for (guint j = 0; j < facts->len; j++) {
            const char *requested = ((const Fact *)facts->pdata[j])->text;
            if (!impl_includes(impl, requested))
                notes_add(notes, "'%s' runs as '%s'", requested, impl);
        }
    }
}

char *sweep_checksum(const Sweep *sweep)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    for (guint i = 0; i < sweep->cases->len; i++) {
        const SweepCase *entry = sweep_case(sweep, i);
        g_autofree char *name = case_key_describe(&entry->key);
        g_autofree char *line =
            g_strdup_printf("%s %" PRId64 " %s %" PRId64 " %" PRId64 " %d\n", name,
                            entry->key.bytes, entry->key.method, entry->effort.iterations,
                            entry->effort.warmups, entry->effort.validate);
        g_checksum_update(sum, (const guchar *)line, -1);
    }
    return g_strdup(g_checksum_get_string(sum));
}
