/* The product's own kernels, compiled for the host and run one thread after the other. */
#include "runner/plan/pattern.h"
#include "tests/gpu/stand_in/stand_in.h"

#include <cmath>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#include <type_traits>

namespace
{

dim3 gridDim, blockDim, blockIdx, threadIdx;

void atomicAdd(unsigned long long *total, unsigned long long value)
{
    *total += value;
}

void atomicMin(unsigned long long *least, unsigned long long value)
{
    *least = MIN(*least, value);
}

template <typename T> T on_host(T argument)
{
    if constexpr (std::is_pointer_v<T>) {
        require(uintptr_t(argument) % alignof(std::remove_pointer_t<T>) == 0, "misaligned address");
        return static_cast<T>(resolve(argument, 1));
    }
    if constexpr (std::is_same_v<T, Pattern>)
        argument.row_numbers = argument.row_numbers ? on_host(argument.row_numbers) : nullptr;
    return argument;
}

template <typename Thread> bool run_grid(const void *arguments)
{
    (*static_cast<const Thread *>(arguments))();
    return true;
}

template <typename... Parameters, typename... Arguments>
cudaError_t launch_on_host(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                           Arguments... arguments)
{
    if (call_fails("cudaLaunchKernelEx"))
        return cudaErrorNoKernelImageForDevice;
    dim3 grid = config->gridDim;
    dim3 block = config->blockDim;
    require(grid.x > 0 && grid.x <= INT32_MAX && block.x > 0 && block.x <= 1024, "invalid grid");
    load_kernel(uintptr_t(kernel));

    auto all_threads = [=](auto... resolved) {
        gridDim = grid;
        blockDim = block;
        for (blockIdx.x = grid.x; blockIdx.x-- > 0;)
            for (threadIdx.x = 0; threadIdx.x < block.x; threadIdx.x++)
                kernel(resolved...);
    };
    auto work = [=] { all_threads(on_host(arguments)...); };
    enqueue(config->stream, Mark{}, run_grid<decltype(work)>, &work, sizeof work);
    return cudaSuccess;
}

} // namespace

#define cudaLaunchKernelEx launch_on_host
#include "runner/drivers/cuda/kernels.cu" // NOLINT(bugprone-suspicious-include)

static Element element_of(cudaDataType type)
{
    switch (type) {
    case CUDA_R_8F_E4M3:
        return ELEMENT_FLOAT8;
    case CUDA_R_16F:
        return ELEMENT_FLOAT16;
    case CUDA_R_16BF:
        return ELEMENT_BFLOAT16;
    case CUDA_R_32F:
        return ELEMENT_FLOAT32;
    default:
        require(type == CUDA_R_64F, "the stand-in does not know this type");
        return ELEMENT_FLOAT64;
    }
}

size_t type_size(cudaDataType type)
{
    return element_size(element_of(type));
}

double load_value(cudaDataType type, const void *values, size_t index)
{
    double value = 0;
    with_type(element_of(type), [&](auto sample) {
        using T = decltype(sample);
        value = Wide<T>(static_cast<const T *>(values)[index]);
        return cudaSuccess;
    });
    return value;
}

void store_value(cudaDataType type, void *values, size_t index, double value)
{
    with_type(element_of(type), [&](auto sample) {
        using T = decltype(sample);
        static_cast<T *>(values)[index] = T(Wide<T>(value));
        return cudaSuccess;
    });
}
