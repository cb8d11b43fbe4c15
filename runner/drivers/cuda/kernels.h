/* The kernels, with the meanings that device.h gives to fill, Sum, Gather and ElementCheck. Each
 * call only enqueues. Free of GLib, which nvcc does not compile cleanly. */
#pragma once

#include "runner/plan/element.h"
#include "runner/plan/pattern.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In device memory. It must start as {0, ULLONG_MAX}. */
typedef struct {
    unsigned long long count;
    unsigned long long first;
} MismatchCount;

cudaError_t launch_fill(cudaStream_t stream, Element element, void *to, const Pattern *pattern);
cudaError_t launch_sum(cudaStream_t stream, Element element, void *to, const void *from,
                       int64_t count, int64_t terms, int64_t stride);
cudaError_t launch_gather(cudaStream_t stream, Element element, void *to, const void *from,
                          const int32_t *sources, int64_t rows, int64_t width, int64_t terms);
cudaError_t launch_compare(cudaStream_t stream, Element element, const void *actual,
                           const void *expected, int64_t count, double absolute, double relative,
                           MismatchCount *tally);

#ifdef __cplusplus
}
#endif
