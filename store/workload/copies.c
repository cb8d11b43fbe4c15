#include "store/workload/copies.h"

#include "store/workload/metrics.h"

#include <math.h>

/* Fewer printed times can agree by chance. */
#define LEAST_TIMES_TO_IDENTIFY 4

/* A run is held against so many earlier ones for each of so many of its times. */
#define PROBES 8
#define RUNS_PER_PROBE 32

/* What a table does not say once it is cut out of its log. */
#define CONTEXT_PARTS ((Parts)(PART_DEVICE | PART_NODES | PART_METHOD))

typedef struct {
    Run *run;
    GArray *marks; /* gpointer: a hash of each ok measurement */
    int64_t iterations;
    int64_t failures_by_cut;
} Copy;

/* As its benchmark printed it, where that differs. */
static double time_of(const Run *run, const RunCase *run_case, const Measurement *measurement)
{
    double time_us = measurement->summary.mean_us;
    if (!measurement_has_samples(measurement))
        return isnan(time_us) ? measurement->summary.median_us : time_us;
    g_autoptr(GPtrArray) printed = run_facts_named(run, run_case, FACT_PRINTED_TIME);
    for (guint i = 0; i < printed->len; i++)
        if (((const Fact *)printed->pdata[i])->round == measurement->round)
            time_us = g_ascii_strtod(((const Fact *)printed->pdata[i])->text, NULL);
    return time_us;
}

static Copy copy_of(Run *run)
{
    Copy copy = {run, g_array_new(FALSE, FALSE, sizeof(gpointer)), 0, 0};
    for (guint i = 0; i < run->cases->len; i++) {
        const RunCase *run_case = run->cases->pdata[i];
        for (guint j = 0; j < run_case->measurements->len; j++) {
            const Measurement *measurement = run_case_at(run_case, j);
            copy.failures_by_cut += measurement_is_cut_short(measurement);
            if (!measurement_is(measurement, STATUS_OK))
                continue;
            double time_us = time_of(run, run_case, measurement);
            double step = fmax(2 * metric_rounding_us(&run_case->key, time_us), 1e-3);
            gint64 nanoseconds = llround(1e3 * step * round(time_us / step));
            CaseKey bare = key_without(&run_case->key, CONTEXT_PARTS);
            gpointer mark =
                GUINT_TO_POINTER(case_key_hash(&bare) * 31 + g_int64_hash(&nanoseconds));
            g_array_append_val(copy.marks, mark);
            copy.iterations += measurement_has_samples(measurement) ? measurement->iterations : 0;
        }
    }
    return copy;
}

static void copy_clear(gpointer copy)
{
    g_array_unref(((Copy *)copy)->marks);
}

static bool was_measured_here(const Run *run)
{
    return !g_str_equal(run->state, RUN_IMPORTED);
}

static bool is_excerpt(const Run *run)
{
    return !was_measured_here(run) && run->cases->len &&
           ((const RunCase *)run->cases->pdata[0])->key.nodes == NO_VALUE;
}

static const RunCase *find_original_case(const Run *whole, const Run *part, const CaseKey *key)
{
    const RunCase *found = run_find_case(whole, key);
    for (guint i = 0; !found && is_excerpt(part) && i < whole->cases->len; i++) {
        const RunCase *other = whole->cases->pdata[i];
        found = key_differences(&other->key, key) & ~CONTEXT_PARTS ? NULL : other;
    }
    return found;
}

static int fullest_first(gconstpointer first, gconstpointer second)
{
    const Copy *a = first;
    const Copy *b = second;
    const int64_t leads[] = {
        (int64_t)a->marks->len - b->marks->len,
        b->failures_by_cut - a->failures_by_cut,
        (int64_t)was_measured_here(a->run) - was_measured_here(b->run),
        a->iterations - b->iterations,
        (int64_t)a->run->cases->len - b->run->cases->len,
        (int64_t)is_excerpt(b->run) - is_excerpt(a->run),
        a->run->revision - b->run->revision,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(leads); i++)
        if (leads[i])
            return leads[i] > 0 ? -1 : 1;
    return text_compare(a->run->id, b->run->id);
}

static bool samples_begin_alike(const Measurement *part, const Measurement *whole)
{
    if (!measurement_has_samples(part) || part->sample_ranks != whole->sample_ranks ||
        part->iterations >= whole->iterations)
        return false;
    g_autofree int64_t *few = measurement_read_samples(part, NULL);
    g_autofree int64_t *all = measurement_read_samples(whole, NULL);
    return few && all && memcmp(few, all, measurement_sample_count(part) * sizeof *few) == 0;
}

typedef struct {
    size_t times;
    bool has_exact_time;   /* one that was not rounded for print */
    bool has_rounded_time; /* one that agrees only when rounded, so the formats differ */
} Agreement;

static bool holds_all_of(const Run *whole, const Run *part, Agreement *agreement)
{
    for (guint i = part->cases->len; i-- > 0;) {
        const RunCase *own = part->cases->pdata[i];
        const RunCase *other = find_original_case(whole, part, &own->key);
        for (guint j = 0; j < own->measurements->len; j++) {
            const Measurement *a = run_case_at(own, j);
            const Measurement *b = other ? run_case_find(other, a->round) : NULL;
            if (measurement_is_cut_short(a))
                continue;
            if (!b || a->status != b->status)
                return false;
            if (!measurement_is(a, STATUS_OK))
                continue;
            double time_us = time_of(part, own, a);
            double distance = fabs(time_us - time_of(whole, other, b));
            double rounding = metric_rounding_us(&own->key, time_us);
            if (!(distance <= rounding + 1e-12 * time_us) && !samples_begin_alike(a, b))
                return false;
            agreement->times++;
            agreement->has_exact_time |= rounding == 0 && time_us != round(time_us * 100) / 100;
            agreement->has_rounded_time |= distance > 0 && distance <= rounding;
        }
    }
    return true;
}

/* Whether both runs have the fact, and no value of it in common. Of hosts, it is enough that each
 * has one that the other lacks. */
static bool facts_conflict(const Run *a, const Run *b, const char *name)
{
    g_autoptr(GPtrArray) own = run_fact_texts(a, NULL, name);
    g_autoptr(GPtrArray) others = run_fact_texts(b, NULL, name);
    guint both = own->len && others->len ? own->len + others->len : 0;
    guint more = MAX(own->len, others->len);
    g_ptr_array_extend(own, others, NULL, NULL);
    texts_sort_unique(own);
    return both && (own->len == both || (g_str_equal(name, "host") && own->len > more));
}

static bool has_cluster(const Run *run)
{
    return !g_str_equal(run->cluster, DEFAULT_CLUSTER);
}

static bool are_told_apart(const Run *a, const Run *b)
{
    if ((a->name && b->name && a->name != b->name) ||
        (has_cluster(a) && has_cluster(b) && a->cluster != b->cluster))
        return true;
    for (guint i = 0; i < a->labels->len; i++) {
        const Label *label = &g_array_index(a->labels, Label, i);
        if (run_label(b, label->key) && run_label(b, label->key) != label->value)
            return true;
    }
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < a->facts->len; i++) {
        const Fact *fact = a->facts->pdata[i];
        if (!g_str_equal(fact->name, FACT_SOURCE) && !g_str_equal(fact->kind, FACT_EVENT) &&
            g_hash_table_add(asked, (gpointer)fact->name) && facts_conflict(a, b, fact->name))
            return true;
    }
    return false;
}

static bool is_copy_of(const Run *part, const Run *whole)
{
    Agreement agreement = {0};
    if (part->id == whole->id)
        return holds_all_of(whole, part, &agreement);
    if ((was_measured_here(part) && was_measured_here(whole)) ||
        !holds_all_of(whole, part, &agreement) || are_told_apart(part, whole))
        return false;
    /* A log is dated by its job, and a test's JSON by the test. */
    if (part->started != NO_VALUE && whole->started != NO_VALUE &&
        part->started != whole->started && !agreement.has_rounded_time)
        return false;
    return agreement.times >= LEAST_TIMES_TO_IDENTIFY || agreement.has_exact_time ||
           agreement.has_rounded_time ||
           (part->input != whole->input && !facts_conflict(part, whole, FACT_SOURCE));
}

/* `marked` maps a mark to a list of the Runs that have it. */
static Run *find_original(const Copy *copy, GHashTable *marked)
{
    guint probes = MIN(copy->marks->len, PROBES);
    for (guint i = 0; i < probes; i++) {
        size_t index = copy->marks->len - 1 - (size_t)i * copy->marks->len / probes;
        GSList *at = g_hash_table_lookup(marked, g_array_index(copy->marks, gpointer, index));
        for (int tried = 0; at && tried < RUNS_PER_PROBE; at = at->next, tried++)
            if (is_copy_of(copy->run, at->data))
                return at->data;
    }
    return NULL;
}

static void add_marks(const Copy *copy, GHashTable *marked)
{
    for (guint i = 0; i < copy->marks->len; i++) {
        gpointer mark = g_array_index(copy->marks, gpointer, i);
        gpointer runs = NULL;
        g_hash_table_steal_extended(marked, mark, NULL, &runs);
        g_hash_table_insert(marked, mark, g_slist_prepend(runs, copy->run));
    }
}

GHashTable *copies_find(const GPtrArray *runs)
{
    bool any_imported = false;
    for (guint i = 0; i < runs->len; i++)
        any_imported = any_imported || !was_measured_here(runs->pdata[i]);
    GHashTable *originals = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < runs->len; i++)
        g_hash_table_add(by_id, (gpointer)((const Run *)runs->pdata[i])->id);
    if (runs->len < 2 || (!any_imported && g_hash_table_size(by_id) == runs->len))
        return originals;

    g_autoptr(GArray) copies = g_array_new(FALSE, FALSE, sizeof(Copy));
    g_array_set_clear_func(copies, copy_clear);
    for (guint i = 0; i < runs->len; i++) {
        Copy copy = copy_of(runs->pdata[i]);
        g_array_append_val(copies, copy);
    }
    g_array_sort(copies, fullest_first);
    g_hash_table_remove_all(by_id);
    g_autoptr(GHashTable) marked =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
    for (guint i = 0; i < copies->len; i++) {
        const Copy *copy = &g_array_index(copies, Copy, i);
        Run *original = g_hash_table_lookup(by_id, copy->run->id);
        if (!original || !is_copy_of(copy->run, original))
            original = find_original(copy, marked);
        if (original) {
            g_hash_table_insert(originals, copy->run, original);
        } else {
            g_hash_table_insert(by_id, (gpointer)copy->run->id, copy->run);
            add_marks(copy, marked);
        }
    }
    return originals;
}

static void absorb(Run *whole, const Run *part)
{
    whole->name = whole->name ? whole->name : part->name;
    whole->cluster = has_cluster(whole) ? whole->cluster : part->cluster;
    whole->started = whole->started == NO_VALUE ? part->started : whole->started;
    for (guint i = 0; i < part->labels->len; i++) {
        const Label *label = &g_array_index(part->labels, Label, i);
        run_set_label(whole, label->key, label->value);
    }
    for (guint i = 0; i < part->cases->len; i++) {
        const RunCase *own = part->cases->pdata[i];
        const RunCase *other = run_find_case(whole, &own->key);
        for (guint j = 0; other && j < own->measurements->len; j++) {
            Measurement *kept = run_case_find(other, run_case_at(own, j)->round);
            if (kept && !measurement_has_samples(kept) &&
                measurement_has_samples(run_case_at(own, j)))
                *kept = *run_case_at(own, j);
        }
    }
    run_copy_facts(whole, part);
}

void dataset_drop_copies(Dataset *dataset)
{
    g_autoptr(GHashTable) originals = copies_find(dataset->runs);
    guint kept = 0;
    for (guint i = 0; i < dataset->runs->len; i++) {
        Run *run = g_steal_pointer(&dataset->runs->pdata[i]);
        Run *original = g_hash_table_lookup(originals, run);
        if (!original) {
            dataset->runs->pdata[kept++] = run;
            continue;
        }
        if (kept == i)
            dataset_warn(dataset,
                         "%u launch%s more than once, as in '%s' and '%s'; each counts once",
                         g_hash_table_size(originals),
                         g_hash_table_size(originals) == 1 ? " is given" : "es are given",
                         run->input, original->input);
        absorb(original, run);
        g_hash_table_remove(dataset->run_index, run->id);
        run_free(run);
    }
    g_ptr_array_set_size(dataset->runs, (gint)kept);
}
