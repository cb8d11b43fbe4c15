/* The tensor-parallel GEMMs of one transformer layer, as `ddlb-run --model` measures them. They are
 * found by their facts, and a case may stand for several GEMMs of equal shape. */
#pragma once

#include "store/model/run.h"

#define FACT_MODEL "model"               /* of the run: the preset's name or the user's file */
#define FACT_MODEL_GEMM "model_gemm"     /* of a case: one of layer_gemm_names */
#define FACT_MODEL_TOKENS "model_tokens" /* of a case; it equals the case's m */

typedef enum {
    LAYER_QKV,
    LAYER_ATTENTION_OUTPUT,
    LAYER_MLP_UP,
    LAYER_MLP_DOWN,
    LAYER_GEMM_COUNT,
} LayerGemm;

/* "qkv", "attention_output", "mlp_up" and "mlp_down". */
extern const char *const layer_gemm_names[LAYER_GEMM_COUNT];

/* Only schedules that both multiply and communicate compete. An unknown time is NAN. */
typedef struct {
    const RunCase *best; /* NULL when no schedule has a time */
    double best_us;
    double serial_us; /* the fastest `serial` */
    size_t contenders;
} LayerPart;

/* One layer at one token count, type and method. A total is NAN unless all four parts are known. */
typedef struct {
    int64_t tokens;
    int64_t ranks;
    const char *dtype;
    const char *method;
    LayerPart parts[LAYER_GEMM_COUNT];
    double best_us;
    double serial_us;
} Layer;

/* The run's model, or NULL. */
const char *layer_model(const Run *run);

/* Layer, by type, method and tokens; empty for a run without a model. It points into the run. */
GArray *layer_totals(const Run *run);
