#include "store/workload/layer.h"

#include "store/base/text.h"
#include "store/workload/metrics.h"
#include "store/workload/overlap.h"
#include "store/workload/params.h"

#include <math.h>

const char *const layer_gemm_names[LAYER_GEMM_COUNT] = {"qkv", "attention_output", "mlp_up",
                                                        "mlp_down"};

typedef struct {
    const RunCase *run_case;
    LayerGemm gemm;
} Member;

const char *layer_model(const Run *run)
{
    g_autoptr(GPtrArray) names = run_fact_texts(run, NULL, FACT_MODEL);
    return names->len > 0 ? names->pdata[0] : NULL;
}

static int compare_layers(const CaseKey *a, const CaseKey *b)
{
    int order = text_compare(a->dtype, b->dtype);
    if (order == 0)
        order = text_compare(a->method, b->method);
    if (order == 0)
        order = (a->ranks > b->ranks) - (a->ranks < b->ranks);
    if (order == 0)
        order = case_grouping(a).stride - case_grouping(b).stride;
    return order != 0 ? order : (a->m > b->m) - (a->m < b->m);
}

static int compare_members(gconstpointer first, gconstpointer second)
{
    const CaseKey *a = &((const Member *)first)->run_case->key;
    const CaseKey *b = &((const Member *)second)->run_case->key;
    int order = compare_layers(a, b);
    return order != 0 ? order : case_key_compare(a, b);
}

static GArray *find_members(const Run *run)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(Member));
    for (guint i = 0; i < run->facts->len; i++) {
        const Fact *fact = run->facts->pdata[i];
        if (!fact->run_case || g_strcmp0(fact->name, FACT_MODEL_GEMM) != 0)
            continue;
        for (LayerGemm gemm = 0; gemm < LAYER_GEMM_COUNT; gemm++)
            if (g_strcmp0(fact->text, layer_gemm_names[gemm]) == 0)
                g_array_append_vals(members, &(Member){fact->run_case, gemm}, 1);
    }
    g_array_sort(members, compare_members);
    return members;
}

static void compete(LayerPart *part, const RunCase *run_case)
{
    double time_us = run_case_time_us(run_case);
    if (!overlap_applies(&run_case->key) || isnan(time_us))
        return;
    part->contenders++;
    if (!part->best || time_us < part->best_us) {
        part->best = run_case;
        part->best_us = time_us;
    }
    if (impl_role(run_case->key.impl) == ROLE_SERIAL)
        part->serial_us = fmin(part->serial_us, time_us);
}

static Layer total(const Member *members, size_t count)
{
    const CaseKey *key = &members[0].run_case->key;
    Layer layer = {
        .tokens = key->m, .ranks = key->ranks, .dtype = key->dtype, .method = key->method};
    for (LayerGemm gemm = 0; gemm < LAYER_GEMM_COUNT; gemm++)
        layer.parts[gemm] = (LayerPart){.best_us = NAN, .serial_us = NAN};
    for (size_t i = 0; i < count; i++)
        compete(&layer.parts[members[i].gemm], members[i].run_case);
    for (LayerGemm gemm = 0; gemm < LAYER_GEMM_COUNT; gemm++) {
        layer.best_us += layer.parts[gemm].best_us;
        layer.serial_us += layer.parts[gemm].serial_us;
    }
    return layer;
}

GArray *layer_totals(const Run *run)
{
    g_autoptr(GArray) found = find_members(run);
    const Member *members = (const Member *)found->data;
    GArray *layers = g_array_new(FALSE, FALSE, sizeof(Layer));
    for (size_t first = 0, end = 0; first < found->len; first = end) {
        while (end < found->len &&
               compare_layers(&members[first].run_case->key, &members[end].run_case->key) == 0)
            end++;
        Layer layer = total(&members[first], end - first);
        g_array_append_val(layers, layer);
    }
    return layers;
}
