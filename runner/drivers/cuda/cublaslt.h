/* cuBLASLt, loaded when a GPU is opened. Linking it would run its initialisers, which touch some
 * 200 MB, at the start of every rank, even for --help or a run on the CPU. */
#pragma once

#include "store/base/error.h"

#include <cublasLt.h>

typedef struct {
    __typeof__(cublasLtCreate) *create;
    __typeof__(cublasLtDestroy) *destroy;
    __typeof__(cublasLtGetVersion) *version;
    __typeof__(cublasLtGetStatusString) *status_text;
    __typeof__(cublasLtMatmulDescCreate) *operation_create;
    __typeof__(cublasLtMatmulDescSetAttribute) *operation_set;
    __typeof__(cublasLtMatmulDescDestroy) *operation_destroy;
    __typeof__(cublasLtMatrixLayoutCreate) *layout_create;
    __typeof__(cublasLtMatrixLayoutSetAttribute) *layout_set;
    __typeof__(cublasLtMatrixLayoutDestroy) *layout_destroy;
    __typeof__(cublasLtMatmulPreferenceCreate) *preference_create;
    __typeof__(cublasLtMatmulPreferenceSetAttribute) *preference_set;
    __typeof__(cublasLtMatmulPreferenceDestroy) *preference_destroy;
    __typeof__(cublasLtMatmulAlgoGetHeuristic) *heuristic;
    __typeof__(cublasLtMatmulAlgoConfigGetAttribute) *algorithm_get;
    __typeof__(cublasLtMatmul) *matmul;
} CublasLt;

/* The library stays loaded for the life of the process. */
bool cublaslt_load(CublasLt *lt, GError **error);

/* As in status.h, but what the library says that it cannot do is ERROR_UNSUPPORTED. */
bool cublaslt_check(const CublasLt *lt, cublasStatus_t status, const char *action, GError **error);
