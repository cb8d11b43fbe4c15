#include "store/analysis/schedules.h"

#include "store/workload/layer.h"

#include <math.h>

static int contests_by_key(gconstpointer a, gconstpointer b)
{
    return case_key_compare(&(*(Contest *const *)a)->key, &(*(Contest *const *)b)->key);
}

GPtrArray *schedule_contests(const View *view)
{
    GPtrArray *contests = contests_new();
    g_autoptr(GHashTable) by_work = g_hash_table_new(case_key_hash, case_key_equal);
    for (guint i = 0; i < view->cases->len; i++) {
        const CaseResult *result = view->cases->pdata[i];
        if (!case_is_schedule(&result->key) || !(result->candidate.time_us > 0) ||
            !side_newest(&result->candidate))
            continue;
        CaseKey work = result->key;
        work.impl = case_order(&result->key);
        Contest *contest = g_hash_table_lookup(by_work, &work);
        if (!contest) {
            contest = contests_add(contests, &work);
            g_hash_table_insert(by_work, &contest->key, contest);
        }
        contest_enter(contest, result->key.impl, result);
    }
    g_ptr_array_sort(contests, contests_by_key);
    contests_decide(contests);
    return contests;
}

static void mark_contest(GHashTable *marks, const Contest *contest)
{
    for (guint i = 0; contest->entrants->len > 1 && i < contest->entrants->len; i++) {
        const Entrant *entrant = contest_entrant(contest, i);
        const CaseSide *side = &entrant->result->candidate;
        for (size_t j = 0; j < side->count; j++)
            g_hash_table_insert(marks, (gpointer)side->launches[j].run_case,
                                GINT_TO_POINTER(1 + entrant_is_best(entrant)));
    }
}

GHashTable *schedules_mark(GPtrArray *runs)
{
    GHashTable *marks = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) views = views_of_plain_runs(runs, QUESTION_SUMMARY);
    for (guint i = 0; i < views->len; i++) {
        g_autoptr(GPtrArray) contests = schedule_contests(views->pdata[i]);
        for (guint j = 0; j < contests->len; j++)
            mark_contest(marks, contests->pdata[j]);
    }
    return marks;
}

static const Entrant *fastest_serial(const Contest *contest)
{
    for (guint i = 0; i < contest->entrants->len; i++)
        if (impl_role(contest_entrant(contest, i)->name) == ROLE_SERIAL)
            return contest_entrant(contest, i);
    return NULL;
}

double contest_serial_us(const Contest *contest)
{
    return fastest_serial(contest) ? fastest_serial(contest)->time_us : NAN;
}

Overlap entrant_overlap(const View *view, const Contest *contest, const Entrant *entrant)
{
    CaseKey key = entrant->result->key;
    key.impl = case_gemm_impl(&key);
    const CaseResult *gemm = overlap_applies(&entrant->result->key) ? view_find(view, &key) : NULL;
    const Launch *gemm_launch = gemm ? side_newest(&gemm->candidate) : NULL;
    const Entrant *serial = fastest_serial(contest);
    References newest = {gemm_launch ? gemm_launch->run_case : NULL,
                         serial ? side_newest(&serial->result->candidate)->run_case : NULL};
    return overlap_from_times(newest, gemm_launch ? gemm->candidate.time_us : NAN,
                              contest_serial_us(contest), entrant->time_us);
}

static void layer_free(gpointer data)
{
    Layer *layer = data;
    g_free(layer->omissions);
    g_array_unref(layer->parts);
    g_ptr_array_unref(layer->contests);
    g_free(layer);
}

static int compare_layers(gconstpointer first, gconstpointer second)
{
    const Layer *a = *(Layer *const *)first;
    const Layer *b = *(Layer *const *)second;
    int order = text_compare(a->model, b->model);
    order = order ? order : (a->key.m > b->key.m) - (a->key.m < b->key.m);
    return order ? order : case_key_compare(&a->key, &b->key);
}

/* A new one has every part that its run planned, so that one without a time spoils the total. */
static Layer *layer_for(GPtrArray *layers, const Run *run, const CaseKey *member)
{
    Layer wanted = {layer_model(run), .key = layer_key(run, member)};
    for (guint i = layers->len; i-- > 0;)
        if (compare_layers(&layers->pdata[i], &(Layer *){&wanted}) == 0)
            return layers->pdata[i];
    wanted.parts = g_array_new(FALSE, FALSE, sizeof(LayerPart));
    wanted.contests = contests_new();
    wanted.omissions = layer_omissions(run);
    g_autoptr(GPtrArray) planned = run_fact_texts(run, NULL, FACT_MODEL_GEMM);
    for (const char *const *name = layer_gemm_names; *name; name++)
        if (g_ptr_array_find(planned, intern(*name), NULL))
            g_array_append_vals(wanted.parts,
                                &(LayerPart){intern(*name), contests_add(wanted.contests, member)},
                                1);
    g_ptr_array_add(layers, g_memdup2(&wanted, sizeof wanted));
    return layers->pdata[layers->len - 1];
}

static void enter_layers(GPtrArray *layers, const CaseResult *result)
{
    g_autoptr(GHashTable) entered = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < result->candidate.count; i++) {
        const Launch *launch = &result->candidate.launches[i];
        g_autoptr(GPtrArray) names = query_values(launch->run, launch->run_case, FACT_MODEL_GEMM);
        if (!names->len || launch->use == USE_FOR_SHOW)
            continue;
        const Layer *layer = layer_for(layers, launch->run, &result->key);
        for (guint j = 0; j < layer->parts->len; j++) {
            Contest *contest = layer->contests->pdata[j];
            if (!g_ptr_array_find(names, layer_part(layer, j)->name, NULL) ||
                !g_hash_table_add(entered, contest))
                continue;
            contest->key = key_without(&result->key, PART_IMPL);
            if (case_is_schedule(&result->key))
                contest_enter(contest, result->key.impl, result);
        }
    }
}

GPtrArray *model_layers(const View *view)
{
    GPtrArray *layers = g_ptr_array_new_with_free_func(layer_free);
    for (guint i = 0; i < view->cases->len; i++)
        enter_layers(layers, view->cases->pdata[i]);
    for (guint i = 0; i < layers->len; i++) {
        Layer *layer = layers->pdata[i];
        contests_decide(layer->contests);
        for (guint j = 0; j < layer->parts->len; j++) {
            const Contest *contest = layer_part(layer, j)->contest;
            layer->best_us += contest_best_us(contest);
            layer->serial_us += contest_serial_us(contest);
        }
    }
    g_ptr_array_sort(layers, compare_layers);
    return layers;
}
