#include "runner/drivers/cuda/cublaslt.h"

#include <dlfcn.h>
#include <string.h>

#define LIBRARY "libcublasLt.so." G_STRINGIFY(CUBLAS_VER_MAJOR)

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    {"cublasLtCreate", offsetof(CublasLt, create)},
    {"cublasLtDestroy", offsetof(CublasLt, destroy)},
    {"cublasLtGetVersion", offsetof(CublasLt, version)},
    {"cublasLtGetStatusString", offsetof(CublasLt, status_text)},
    {"cublasLtMatmulDescCreate", offsetof(CublasLt, operation_create)},
    {"cublasLtMatmulDescSetAttribute", offsetof(CublasLt, operation_set)},
    {"cublasLtMatmulDescDestroy", offsetof(CublasLt, operation_destroy)},
    {"cublasLtMatrixLayoutCreate", offsetof(CublasLt, layout_create)},
    {"cublasLtMatrixLayoutSetAttribute", offsetof(CublasLt, layout_set)},
    {"cublasLtMatrixLayoutDestroy", offsetof(CublasLt, layout_destroy)},
    {"cublasLtMatmulPreferenceCreate", offsetof(CublasLt, preference_create)},
    {"cublasLtMatmulPreferenceSetAttribute", offsetof(CublasLt, preference_set)},
    {"cublasLtMatmulPreferenceDestroy", offsetof(CublasLt, preference_destroy)},
    {"cublasLtMatmulAlgoGetHeuristic", offsetof(CublasLt, heuristic)},
    {"cublasLtMatmulAlgoConfigGetAttribute", offsetof(CublasLt, algorithm_get)},
    {"cublasLtMatmul", offsetof(CublasLt, matmul)},
};

bool cublaslt_load(CublasLt *lt, GError **error)
{
    /* The loader's path comes first, so that users can compare versions. */
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    if (!library)
        library = dlopen(CUBLASLT_FOLDER "/" LIBRARY, RTLD_LAZY);
    if (!library)
        return error_false(error, ERROR_SYSTEM,
                           "cannot load cuBLASLt: %s; add its folder to LD_LIBRARY_PATH",
                           dlerror());

    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return error_false(error, ERROR_SYSTEM, "cannot use cuBLASLt: %s", dlerror());
        memcpy((char *)lt + functions[i].offset, &address, sizeof address);
    }
    return true;
}

bool cublaslt_check(const CublasLt *lt, cublasStatus_t status, const char *action, GError **error)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return true;
    bool declined = status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
    return error_false(error, declined ? ERROR_UNSUPPORTED : ERROR_SYSTEM,
                       "cannot %s: cuBLASLt reports '%s'", action, lt->status_text(status));
}
