#include "store/workload/layer.h"

#include "store/workload/params.h"

const char *const layer_gemm_names[LAYER_GEMM_COUNT + 1] = {
    "qkv",       "attention_output", "mlp_up",    "mlp_down",
    "expert_up", "expert_down",      "shared_up", "shared_down"};

const char *layer_model(const Run *run)
{
    g_autoptr(GPtrArray) names = run_fact_texts(run, NULL, FACT_MODEL);
    return names->len > 0 ? names->pdata[0] : NULL;
}

CaseKey layer_key(const Run *run, const CaseKey *member)
{
    CaseKey key = key_without(member, PART_PRIMITIVE | PART_IMPL | PART_N | PART_K);
    g_autoptr(GPtrArray) routings = run_fact_texts(run, NULL, FACT_MODEL_ROUTING);
    param_set(&key, "experts", NULL);
    param_set(&key, "top_k", NULL);
    param_set(&key, "routing", routings->len ? routings->pdata[0] : NULL);
    return key;
}

char *layer_omissions(const Run *run)
{
    g_autoptr(GPtrArray) parts = run_fact_texts(run, NULL, FACT_MODEL_OMITS);
    g_autofree char *list = text_list(parts, parts->len);
    return parts->len ? g_strdup_printf("Left out: %s.", list) : NULL;
}
