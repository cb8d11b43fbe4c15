/* Vendors' statuses as GErrors. Each returns whether the call succeeded; if not, ERROR_SYSTEM says
 * "cannot ACTION: " and the library's own words. */
#pragma once

#include "store/base/error.h"

#include <cuda_runtime_api.h>
#include <nccl.h>

/* Also clears the runtime's last error, which cuBLASLt and NCCL would take for their own. */
bool cuda_check(cudaError_t status, const char *action, GError **error);

bool nccl_check(ncclResult_t status, const char *action, GError **error);

/* Makes an error that left the device usable ERROR_UNSUPPORTED. Returns false. */
static inline bool as_unsupported(GError **error)
{
    if (error && *error)
        (*error)->code = ERROR_UNSUPPORTED;
    return false;
}
