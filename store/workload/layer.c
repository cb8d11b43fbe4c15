#include "store/workload/layer.h"

const char *const layer_gemm_names[LAYER_GEMM_COUNT + 1] = {"qkv", "attention_output", "mlp_up",
                                                            "mlp_down"};

const char *layer_model(const Run *run)
{
    g_autoptr(GPtrArray) names = run_fact_texts(run, NULL, FACT_MODEL);
    return names->len > 0 ? names->pdata[0] : NULL;
}

CaseKey layer_key(const CaseKey *member)
{
    return key_without(member, PART_PRIMITIVE | PART_IMPL | PART_N | PART_K);
}
