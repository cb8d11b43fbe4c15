#include "store/analysis/scaling.h"

#include "store/analysis/group.h"
#include "store/analysis/links.h"
#include "store/analysis/schedules.h"
#include "store/workload/metrics.h"

#include <math.h>

static void scaling_free(void *data)
{
    Scaling *scaling = data;
    g_array_unref(scaling->stages);
    g_free(scaling);
}

static Scaling *scaling_new(const char *model, CaseKey key, Ideal ideal)
{
    Scaling *scaling = g_new(Scaling, 1);
    *scaling = (Scaling){model, key, ideal, true, g_array_new(false, false, sizeof(Stage))};
    return scaling;
}

/* The first stage at a size stands. */
static void add_stage(Scaling *scaling, Stage stage)
{
    guint place = 0;
    for (; place < scaling->stages->len; place++) {
        const Stage *other = scaling_stage(scaling, place);
        if (other->ranks == stage.ranks && other->nodes == stage.nodes)
            return;
        if (other->ranks != stage.ranks ? other->ranks > stage.ranks : other->nodes > stage.nodes)
            break;
    }
    if (stage.ranks > 0 && stage.value > 0)
        g_array_insert_val(scaling->stages, place, stage);
}

static void set_ideals(Scaling *scaling)
{
    const Stage *reference = NULL;
    for (guint i = scaling->stages->len; i-- > 0;)
        if (!scaling_stage(scaling, i)->exceeds_links)
            reference = scaling_stage(scaling, i);
    for (guint i = 0; i < scaling->stages->len; i++) {
        Stage *stage = scaling_stage(scaling, i);
        stage->ideal = reference ? reference->value : NAN;
        if (reference && scaling->ideal == IDEAL_DIVIDED_TIME)
            stage->ideal *= (double)reference->ranks / (double)stage->ranks;
    }
}

static double work_of(const Scaling *scaling)
{
    return case_key_magnitude(&scaling->key);
}

static Stage stage_of(const CaseResult *result, Ideal ideal)
{
    const Launch *launch = side_newest(&result->candidate);
    const CaseKey *key = launch ? &launch->run_case->key : &result->key; /* with nothing ignored */
    Stage stage = {key->ranks, key->nodes, .value = launch ? result->candidate.time_us : NAN,
                   .baseline = result->baseline.time_us};
    if (launch && ideal == IDEAL_SAME_BANDWIDTH) {
        stage.value = metric_busbw_gbs(key, stage.value);
        stage.baseline = metric_busbw_gbs(key, stage.baseline);
        stage.exceeds_links = links_can_be_exceeded(launch->run, key);
    }
    return stage;
}

static void add_family(GPtrArray *scalings, const Group *family)
{
    g_autoptr(GPtrArray) sizes = groups_new(family->cases, PART_RANKS | PART_NODES);
    Scaling *largest = NULL;
    for (guint i = 0; i < sizes->len; i++) {
        const Group *size = sizes->pdata[i];
        Ideal ideal = metric_ideal(&size->key);
        if (size->cases->len < 2 || ideal == IDEAL_UNKNOWN)
            continue;
        Scaling *scaling = scaling_new(NULL, size->key, ideal);
        for (guint j = 0; j < size->cases->len; j++)
            add_stage(scaling, stage_of(group_case(size, j), ideal));
        g_ptr_array_add(scalings, scaling);

        scaling->is_largest = false;
        if (scaling->stages->len > 1 && (!largest || work_of(scaling) > work_of(largest)))
            largest = scaling;
    }
    if (largest)
        largest->is_largest = true;
}

static void add_layers(GPtrArray *scalings, const View *view)
{
    g_autoptr(GPtrArray) layers = model_layers(view);
    for (guint i = 0; i < layers->len; i++) {
        const Layer *model = layers->pdata[i];
        CaseKey key = key_without(&model->key, PART_RANKS | PART_NODES);
        Scaling *last = scalings->len ? scalings->pdata[scalings->len - 1] : NULL;
        if (!last || last->model != model->model || !case_key_equal(&last->key, &key))
            g_ptr_array_add(scalings, last = scaling_new(model->model, key, IDEAL_DIVIDED_TIME));
        add_stage(last, (Stage){model->key.ranks, model->key.nodes, .value = model->best_us,
                                .baseline = NAN});
    }
}

static int largest_first(const void *first, const void *second)
{
    const Scaling *a = *(Scaling *const *)first;
    const Scaling *b = *(Scaling *const *)second;
    if (a->is_largest || b->is_largest)
        return b->is_largest - a->is_largest;
    return (work_of(a) < work_of(b)) - (work_of(a) > work_of(b));
}

GPtrArray *scalings_new(const View *view)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    add_layers(all, view);
    g_autoptr(GPtrArray) families = groups_new(view->cases, PARTS_SIZE | PART_RANKS | PART_NODES);
    for (guint i = 0; i < families->len; i++)
        add_family(all, families->pdata[i]);

    GPtrArray *scalings = g_ptr_array_new_with_free_func(scaling_free);
    for (guint i = 0; i < all->len; i++) {
        Scaling *scaling = all->pdata[i];
        set_ideals(scaling);
        if (scaling->stages->len > 1)
            g_ptr_array_add(scalings, scaling);
        else
            scaling_free(scaling);
    }
    g_ptr_array_sort(scalings, largest_first);
    return scalings;
}

double stage_efficiency(const Scaling *scaling, const Stage *stage)
{
    return scaling->ideal == IDEAL_SAME_BANDWIDTH ? stage->value / stage->ideal
                                                  : stage->ideal / stage->value;
}

const Stage *scaling_stall(const Scaling *scaling, double threshold, const Stage **rival)
{
    guint count = scaling->ideal == IDEAL_DIVIDED_TIME ? scaling->stages->len : 0;
    const Stage *by_ranks = NULL;
    for (guint i = 1; i < count; i++) {
        const Stage *stage = scaling_stage(scaling, i);
        for (guint j = i; j-- > 0;) {
            const Stage *smaller = scaling_stage(scaling, j);
            if (stage->value * (1 + threshold) < smaller->value)
                continue;
            if (smaller->nodes != NO_VALUE && smaller->nodes < stage->nodes) {
                *rival = smaller;
                return stage;
            }
            if (!by_ranks && smaller->ranks < stage->ranks) {
                *rival = smaller;
                by_ranks = stage;
            }
        }
    }
    return by_ranks;
}
