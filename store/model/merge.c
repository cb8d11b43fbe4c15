#include "store/model/merge.h"

#include "store/model/readings.h"

#include <inttypes.h>

/* Past this many open files, an input's samples are copied so that its file can close. */
#define MAX_OPEN_SOURCES 16

static const char *input_name(const char *input)
{
    return input ? input : "this run";
}

/* Of two descriptions of one thing, picks the same whichever comes first. */
static const char *either_text(const char *a, const char *b)
{
    return !a || (b && text_compare(b, a) < 0) ? b : a;
}

static bool results_agree(const Measurement *a, const Measurement *b, bool *agree, GError **error)
{
    *agree = a->status == b->status && a->sample_ranks == b->sample_ranks &&
             a->iterations == b->iterations && summaries_agree(&a->summary, &b->summary);
    if (!*agree || !measurement_has_samples(a))
        return true;
    g_autofree int64_t *first = measurement_read_samples(a, error);
    g_autofree int64_t *second = first ? measurement_read_samples(b, error) : NULL;
    if (!second)
        return false;
    *agree = memcmp(first, second, measurement_sample_count(a) * sizeof *first) == 0;
    return true;
}

static bool merge_measurement(const Run *run, RunCase *into, const Measurement *added,
                              GError **error)
{
    if (run_case_add(into, added))
        return true;
    Measurement *kept = run_case_find(into, added->round);
    bool agree = false;
    if (!results_agree(kept, added, &agree, error))
        return false;
    if (!agree) {
        g_autofree char *name = case_key_describe(&into->key);
        return error_false(error, ERROR_INPUT,
                           "'%s' and '%s' hold different results for round %" PRId64
                           " of %s in run '%s'; leave one of them out",
                           input_name(kept->input), input_name(added->input), added->round, name,
                           run_title(run));
    }
    kept->continuation = MAX(kept->continuation, added->continuation);
    kept->reason = either_text(kept->reason, added->reason);
    kept->statistic = either_text(kept->statistic, added->statistic);
    kept->rank_statistic = either_text(kept->rank_statistic, added->rank_statistic);
    return true;
}

static bool labels_equal(const GArray *a, const GArray *b)
{
    return a->len == b->len &&
           (a->len == 0 || memcmp(a->data, b->data, a->len * sizeof(Label)) == 0);
}

static bool merge_revision(Run *into, const Run *from, GError **error)
{
    if (from->revision > into->revision) {
        into->revision = from->revision;
        into->cluster = from->cluster;
        into->started = from->started;
        into->input = from->input;
        g_array_unref(into->labels);
        into->labels = g_array_copy(from->labels);
    }
    if (from->revision < into->revision)
        return true;

    const char *difference = into->cluster != from->cluster              ? "clusters"
                             : into->started != from->started            ? "start times"
                             : !labels_equal(into->labels, from->labels) ? "labels"
                                                                         : NULL;
    if (difference)
        return error_false(error, ERROR_INPUT,
                           "'%s' and '%s' give run '%s' different %s at the same revision; run "
                           "'ddlb-store relabel' on the one that is right",
                           input_name(into->input), input_name(from->input), run_title(into),
                           difference);
    return true;
}

/* A finished copy beats all others, and then the copy from later in the run's life. */
static int compare_progress(const Run *a, const Run *b)
{
    const Run *const runs[] = {a, b};
    int64_t progress[2][3];
    for (size_t i = 0; i < 2; i++) {
        progress[i][0] = g_str_equal(runs[i]->state, RUN_FINISHED)   ? 2
                         : g_str_equal(runs[i]->state, RUN_IMPORTED) ? 0
                                                                     : 1;
        progress[i][1] = runs[i]->continuations;
        progress[i][2] = !g_str_equal(runs[i]->state, RUN_OPEN);
    }
    for (size_t i = 0; i < 3; i++)
        if (progress[0][i] != progress[1][i])
            return progress[0][i] < progress[1][i] ? -1 : 1;
    return 0;
}

static void merge_header(Run *into, const Run *from)
{
    int order = compare_progress(into, from);
    if (order < 0) {
        into->state = from->state;
        into->continuations = from->continuations;
        into->origin = from->origin;
        into->has_journal = from->has_journal;
    } else if (order == 0) {
        into->has_journal = into->has_journal || from->has_journal;
        into->origin = either_text(into->origin, from->origin);
    }
    into->name = either_text(into->name, from->name);
    into->rounds = MAX(into->rounds, from->rounds);
    into->shared_gpu = into->shared_gpu || from->shared_gpu;
}

static bool merge_run(Run *into, const Run *from, GError **error)
{
    if (!merge_revision(into, from, error))
        return false;
    merge_header(into, from);

    for (guint i = 0; i < from->cases->len; i++) {
        const RunCase *added = from->cases->pdata[i];
        RunCase *kept = run_plan_interned_case(into, &added->key);
        for (guint j = 0; j < added->measurements->len; j++)
            if (!merge_measurement(into, kept, run_case_at(added, j), error))
                return false;
    }
    run_copy_facts(into, from);
    return true;
}

static bool take_samples(Dataset *into, Dataset *from, GError **error)
{
    if (into->sources->len + from->sources->len <= MAX_OPEN_SOURCES) {
        while (from->sources->len)
            dataset_add_source(into, g_ptr_array_steal_index_fast(from->sources, 0));
        return true;
    }
    for (Cursor at = {0}; dataset_next(from, &at);)
        if (measurement_has_samples(at.measurement) &&
            !dataset_copy_samples(into, at.measurement, error))
            return false;
    return true;
}

bool dataset_merge(Dataset *into, Dataset *from, GError **error)
{
    g_autoptr(Dataset) owned = from;
    if (!take_samples(into, owned, error))
        return false;
    readings_reconcile(into, owned);
    into->continues_file |= owned->continues_file;
    g_array_append_vals(into->skipped, owned->skipped->data, owned->skipped->len);
    for (guint i = 0; i < owned->warnings->len; i++)
        g_ptr_array_add(into->warnings, g_steal_pointer(&owned->warnings->pdata[i]));

    for (guint i = 0; i < owned->runs->len; i++) {
        Run *run = owned->runs->pdata[i];
        Run *kept = dataset_find_run(into, run->id);
        if (!kept)
            dataset_add_run(into, g_steal_pointer(&owned->runs->pdata[i]));
        else if (!merge_run(kept, run, error))
            return false;
    }
    return true;
}

static void append_run(Run *into, const Run *from)
{
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < from->cases->len; i++) {
        const RunCase *source = from->cases->pdata[i];
        RunCase *target = run_plan_interned_case(into, &source->key);
        guint known = target->measurements->len;
        int64_t offset = known ? run_case_at(target, known - 1)->round + 1 : 0;
        g_hash_table_insert(offsets, target, GSIZE_TO_POINTER((size_t)offset));
        for (guint j = 0; j < source->measurements->len; j++) {
            Measurement measurement = *run_case_at(source, j);
            measurement.round += offset;
            into->rounds = MAX(into->rounds, measurement.round + 1);
            run_case_add(target, &measurement);
        }
    }
    for (guint i = 0; i < from->facts->len; i++) {
        Fact fact = *(const Fact *)from->facts->pdata[i];
        fact.run_case = fact.run_case ? run_find_case(into, &fact.run_case->key) : NULL;
        if (fact.round != NO_VALUE)
            fact.round += (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(offsets, fact.run_case));
        run_add_fact(into, &fact);
    }
    for (guint i = 0; i < from->labels->len; i++) {
        const Label *label = &g_array_index(from->labels, Label, i);
        run_set_label(into, label->key, label->value);
    }
    into->shared_gpu |= from->shared_gpu;
}

Run *dataset_fuse(Dataset *dataset, const char *id)
{
    const Run *first = dataset->runs->pdata[0];
    Run *whole = run_new(id, first->origin);
    whole->cluster = first->cluster;
    for (guint i = 0; i < dataset->runs->len; i++)
        append_run(whole, dataset->runs->pdata[i]);
    g_hash_table_remove_all(dataset->run_index);
    g_ptr_array_set_size(dataset->runs, 0);
    dataset_add_run(dataset, whole);
    return whole;
}
