#include "store/analysis/schedules.h"

#include "store/workload/layer.h"

#include <math.h>

static int orders_by_key(gconstpointer a, gconstpointer b)
{
    return case_key_compare(&(*(CaseOrder *const *)a)->key, &(*(CaseOrder *const *)b)->key);
}

GPtrArray *schedule_orders(const View *view)
{
    GPtrArray *orders = orders_new();
    g_autoptr(GHashTable) by_work = g_hash_table_new(case_key_hash, case_key_equal);
    for (guint i = 0; i < view->cases->len; i++) {
        const CaseResult *result = view->cases->pdata[i];
        if (!case_is_schedule(&result->key) || !(result->candidate.time_us > 0) ||
            !side_newest(&result->candidate))
            continue;
        CaseKey work = result->key;
        work.impl = case_order(&result->key);
        CaseOrder *order = g_hash_table_lookup(by_work, &work);
        if (!order) {
            order = orders_add(orders, &work);
            g_hash_table_insert(by_work, &order->key, order);
        }
        case_order_enter(order, result->key.impl, result);
    }
    g_ptr_array_sort(orders, orders_by_key);
    orders_decide(orders);
    return orders;
}

static void mark_order(GHashTable *marks, const CaseOrder *order)
{
    for (guint i = 0; order->choices->len > 1 && i < order->choices->len; i++) {
        const Choice *choice = case_order_choice(order, i);
        const CaseSide *side = &choice->result->candidate;
        for (size_t j = 0; j < side->count; j++)
            g_hash_table_insert(marks, (gpointer)side->launches[j].run_case,
                                GINT_TO_POINTER(1 + choice_is_best(choice)));
    }
}

GHashTable *schedules_mark(GPtrArray *runs)
{
    GHashTable *marks = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) views = views_of_plain_runs(runs, QUESTION_SUMMARY);
    for (guint i = 0; i < views->len; i++) {
        g_autoptr(GPtrArray) orders = schedule_orders(views->pdata[i]);
        for (guint j = 0; j < orders->len; j++)
            mark_order(marks, orders->pdata[j]);
    }
    return marks;
}

static const Choice *fastest_serial(const CaseOrder *order)
{
    for (guint i = 0; i < order->choices->len; i++)
        if (impl_role(case_order_choice(order, i)->name) == ROLE_SERIAL)
            return case_order_choice(order, i);
    return NULL;
}

double case_order_serial_us(const CaseOrder *order)
{
    return fastest_serial(order) ? fastest_serial(order)->time_us : NAN;
}

Overlap choice_overlap(const View *view, const CaseOrder *order, const Choice *choice)
{
    CaseKey key = choice->result->key;
    key.impl = case_gemm_impl(&key);
    const CaseResult *gemm = overlap_applies(&choice->result->key) ? view_find(view, &key) : NULL;
    const Launch *gemm_launch = gemm ? side_newest(&gemm->candidate) : NULL;
    const Choice *serial = fastest_serial(order);
    References newest = {gemm_launch ? gemm_launch->run_case : NULL,
                         serial ? side_newest(&serial->result->candidate)->run_case : NULL};
    return overlap_from_times(newest, gemm_launch ? gemm->candidate.time_us : NAN,
                              case_order_serial_us(order), choice->time_us);
}

static void layer_free(gpointer data)
{
    Layer *layer = data;
    g_free(layer->omissions);
    g_array_unref(layer->parts);
    g_ptr_array_unref(layer->orders);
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
    wanted.orders = orders_new();
    wanted.omissions = layer_omissions(run);
    g_autoptr(GPtrArray) planned = run_fact_texts(run, NULL, FACT_MODEL_GEMM);
    for (const char *const *name = layer_gemm_names; *name; name++)
        if (g_ptr_array_find(planned, intern(*name), NULL))
            g_array_append_vals(wanted.parts,
                                &(LayerPart){intern(*name), orders_add(wanted.orders, member)}, 1);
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
            CaseOrder *order = layer->orders->pdata[j];
            if (!g_ptr_array_find(names, layer_part(layer, j)->name, NULL) ||
                !g_hash_table_add(entered, order))
                continue;
            order->key = key_without(&result->key, PART_IMPL);
            if (case_is_schedule(&result->key))
                case_order_enter(order, result->key.impl, result);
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
        orders_decide(layer->orders);
        for (guint j = 0; j < layer->parts->len; j++) {
            const CaseOrder *order = layer_part(layer, j)->order;
            layer->best_us += case_order_best_us(order);
            layer->serial_us += case_order_serial_us(order);
        }
    }
    g_ptr_array_sort(layers, compare_layers);
    return layers;
}
