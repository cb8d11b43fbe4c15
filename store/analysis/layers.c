#include "store/analysis/layers.h"

#include "store/base/text.h"

static const RunCase *any_part(const Layer *layer)
{
    for (LayerGemm gemm = 0; gemm < LAYER_GEMM_COUNT; gemm++)
        if (layer->parts[gemm].best)
            return layer->parts[gemm].best;
    return NULL;
}

static int compare_layers(const void *first, const void *second)
{
    const ModelLayer *a = first;
    const ModelLayer *b = second;
    int order = text_compare(a->model, b->model);
    order = order ? order : (a->key.m > b->key.m) - (a->key.m < b->key.m);
    return order ? order : case_key_compare(&a->key, &b->key);
}

GArray *model_layers(const View *view)
{
    GArray *found = g_array_new(false, false, sizeof(ModelLayer));
    for (guint i = view->runs->len; i-- > 0;) {
        const Run *run = view->runs->pdata[i];
        g_autoptr(GArray) layers = layer_totals(run);
        for (guint j = 0; j < layers->len && !run->shared_gpu; j++) {
            ModelLayer model = {g_array_index(layers, Layer, j), .model = layer_model(run)};
            const RunCase *part = any_part(&model.layer);
            if (!part || !view_holds(view, part))
                continue;
            model.key = key_without(&part->key, PART_PRIMITIVE | PART_IMPL | PART_N | PART_K);
            g_array_append_val(found, model);
        }
    }
    g_array_sort(found, compare_layers);
    guint kept = 0;
    ModelLayer *all = (ModelLayer *)found->data;
    for (guint i = 0; i < found->len; i++)
        if (kept == 0 || compare_layers(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
    return g_array_set_size(found, kept);
}
