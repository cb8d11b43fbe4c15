/* The GEMMs of one transformer layer, as `ddlb-run --model` measures them. They are found by their
 * facts, and a case may stand for several GEMMs of equal shape. */
#pragma once

#include "store/model/run.h"

#define FACT_MODEL "model"                 /* of the run: the preset's name or the user's file */
#define FACT_MODEL_GEMM "model_gemm"       /* of a case: one of layer_gemm_names */
#define FACT_MODEL_TOKENS "model_tokens"   /* of a case; it equals the case's m */
#define FACT_MODEL_ROUTING "model_routing" /* of the run, if it has experts */
#define FACT_MODEL_OMITS "model_omits" /* of the run: a part of the layer that is not measured */

typedef enum {
    LAYER_QKV,
    LAYER_ATTENTION_OUTPUT,
    LAYER_MLP_UP,
    LAYER_MLP_DOWN,
    LAYER_EXPERT_UP,
    LAYER_EXPERT_DOWN,
    LAYER_SHARED_UP,
    LAYER_SHARED_DOWN,
    LAYER_GEMM_COUNT,
} LayerGemm;

/* "qkv" and so on, ended by NULL. */
extern const char *const layer_gemm_names[LAYER_GEMM_COUNT + 1];

/* The run's model, or NULL. */
const char *layer_model(const Run *run);

/* What a case shares with the other GEMMs of its layer. */
CaseKey layer_key(const Run *run, const CaseKey *member);

/* "Left out: a and b."; or NULL. The caller frees it. */
char *layer_omissions(const Run *run);
