#include "runner/drivers/cuda/status.h"

bool cuda_check(cudaError_t status, const char *action, GError **error)
{
    if (status == cudaSuccess)
        return true;
    cudaGetLastError();
    return error_false(error, ERROR_SYSTEM, "cannot %s: %s (%s)", action,
                       cudaGetErrorString(status), cudaGetErrorName(status));
}

bool nccl_check(ncclResult_t status, const char *action, GError **error)
{
    if (status == ncclSuccess)
        return true;
    cudaGetLastError();
    g_autofree char *warning = g_strstrip(g_strdup(ncclGetLastError(NULL)));
    return error_false(error, ERROR_SYSTEM, "cannot %s: NCCL reports %s%s%s", action,
                       ncclGetErrorString(status), *warning ? "; its last warning was: " : "",
                       warning);
}
