/* No thread here waits for another, so tests/gpu can also run this file on the host, one thread
 * after the other. */
#include "runner/drivers/cuda/kernels.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

namespace
{

constexpr int64_t BLOCK_THREADS = 256;
constexpr int64_t MAX_BLOCKS = 4096;
constexpr size_t WIDEST_LOAD = 16;

/* What an element is added and compared in. */
template <typename T> struct Arithmetic {
    using Type = float;
};
template <> struct Arithmetic<double> {
    using Type = double;
};
template <typename T> using Wide = typename Arithmetic<T>::Type;

template <typename T, int WIDTH> struct alignas(sizeof(T) * WIDTH) Pack {
    T elements[WIDTH];
};

__device__ int64_t first_item()
{
    return int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ int64_t item_step()
{
    return int64_t(gridDim.x) * blockDim.x;
}

template <typename T> __global__ void fill(T *to, Pattern pattern)
{
    for (int64_t i = first_item(); i < pattern.rows * pattern.columns; i += item_step()) {
        int64_t position = pattern_position(&pattern, i / pattern.columns, i % pattern.columns);
        if constexpr (sizeof(T) == sizeof(double))
            to[i] = pattern_double(&pattern, position);
        else
            to[i] = T(pattern_float(&pattern, position));
    }
}

template <typename T, int WIDTH>
__global__ void sum(Pack<T, WIDTH> *__restrict__ to, const Pack<T, WIDTH> *__restrict__ from,
                    int64_t packs, int64_t terms, int64_t stride)
{
    for (int64_t i = first_item(); i < packs; i += item_step()) {
        Wide<T> totals[WIDTH] = {};
        Pack<T, WIDTH> pack;
        for (int64_t term = 0; term < terms; term++) {
            pack = from[term * stride + i];
            for (int lane = 0; lane < WIDTH; lane++)
                totals[lane] += Wide<T>(pack.elements[lane]);
        }
        for (int lane = 0; lane < WIDTH; lane++)
            pack.elements[lane] = T(totals[lane]);
        to[i] = pack;
    }
}

template <typename T, int WIDTH>
__global__ void gather(Pack<T, WIDTH> *__restrict__ to, const Pack<T, WIDTH> *__restrict__ from,
                       const int32_t *sources, int64_t rows, int64_t packs, int64_t terms)
{
    for (int64_t i = first_item(); i < rows * packs; i += item_step()) {
        const int32_t *own = sources + i / packs * terms;
        Pack<T, WIDTH> pack = from[own[0] * packs + i % packs];
        Wide<T> totals[WIDTH] = {};
        for (int64_t term = 0; terms > 1 && term < terms; term++) {
            Pack<T, WIDTH> addend = from[own[term] * packs + i % packs];
            for (int lane = 0; lane < WIDTH; lane++)
                totals[lane] += Wide<T>(addend.elements[lane]);
        }
        for (int lane = 0; terms > 1 && lane < WIDTH; lane++)
            pack.elements[lane] = T(totals[lane]);
        to[i] = pack;
    }
}

template <typename T>
__global__ void compare(const T *actual, const Wide<T> *expected, int64_t count, double absolute,
                        double relative, MismatchCount *tally)
{
    MismatchCount mine = {0, 0};
    for (int64_t i = first_item(); i < count; i += item_step()) {
        double wanted = expected[i];
        bool right = fabs(Wide<T>(actual[i]) - wanted) <= absolute + relative * fabs(wanted);
        if (!right && mine.count++ == 0)
            mine.first = (unsigned long long)i;
    }
    if (mine.count > 0) {
        atomicAdd(&tally->count, mine.count);
        atomicMin(&tally->first, mine.first);
    }
}

template <typename... Parameters, typename... Arguments>
cudaError_t launch(cudaStream_t stream, int64_t items, void (*kernel)(Parameters...),
                   Arguments... arguments)
{
    if (items == 0)
        return cudaSuccess;
    int64_t blocks = (items + BLOCK_THREADS - 1) / BLOCK_THREADS;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(unsigned(blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS));
    config.blockDim = dim3(BLOCK_THREADS);
    config.stream = stream;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

/* Calls `function` with a value of the element's type. */
template <typename Function> cudaError_t with_type(Element element, Function function)
{
    switch (element) {
    case ELEMENT_FLOAT8:
        return function(__nv_fp8_e4m3());
    case ELEMENT_FLOAT16:
        return function(__half());
    case ELEMENT_BFLOAT16:
        return function(__nv_bfloat16());
    case ELEMENT_FLOAT32:
        return function(float());
    default:
        return function(double());
    }
}

template <typename T, int WIDTH>
cudaError_t sum_in_packs(cudaStream_t stream, void *to, const void *from, int64_t count,
                         int64_t terms, int64_t stride)
{
    return launch(stream, count / WIDTH, sum<T, WIDTH>, static_cast<Pack<T, WIDTH> *>(to),
                  static_cast<const Pack<T, WIDTH> *>(from), count / WIDTH, terms, stride / WIDTH);
}

template <typename T, int WIDTH>
cudaError_t gather_in_packs(cudaStream_t stream, void *to, const void *from, const int32_t *sources,
                            int64_t rows, int64_t width, int64_t terms)
{
    return launch(stream, rows * width / WIDTH, gather<T, WIDTH>, static_cast<Pack<T, WIDTH> *>(to),
                  static_cast<const Pack<T, WIDTH> *>(from), sources, rows, width / WIDTH, terms);
}

} // namespace

cudaError_t launch_fill(cudaStream_t stream, Element element, void *to, const Pattern *pattern)
{
    return with_type(element, [&](auto sample) {
        using T = decltype(sample);
        return launch(stream, pattern->rows * pattern->columns, fill<T>, static_cast<T *>(to),
                      *pattern);
    });
}

cudaError_t launch_sum(cudaStream_t stream, Element element, void *to, const void *from,
                       int64_t count, int64_t terms, int64_t stride)
{
    return with_type(element, [&](auto sample) {
        using T = decltype(sample);
        if constexpr (sizeof(T) == 1) {
            return cudaErrorInvalidValue;
        } else {
            uintptr_t offsets =
                uintptr_t(to) | uintptr_t(from) | uintptr_t(count | stride) * sizeof(T);
            auto run = offsets % WIDEST_LOAD == 0 ? sum_in_packs<T, WIDEST_LOAD / sizeof(T)>
                                                  : sum_in_packs<T, 1>;
            return run(stream, to, from, count, terms, stride);
        }
    });
}

cudaError_t launch_gather(cudaStream_t stream, Element element, void *to, const void *from,
                          const int32_t *sources, int64_t rows, int64_t width, int64_t terms)
{
    return with_type(element, [&](auto sample) {
        using T = decltype(sample);
        uintptr_t offsets = uintptr_t(to) | uintptr_t(from) | uintptr_t(width) * sizeof(T);
        auto run = offsets % WIDEST_LOAD == 0 ? gather_in_packs<T, WIDEST_LOAD / sizeof(T)>
                                              : gather_in_packs<T, 1>;
        return run(stream, to, from, sources, rows, width, terms);
    });
}

cudaError_t launch_compare(cudaStream_t stream, Element element, const void *actual,
                           const void *expected, int64_t count, double absolute, double relative,
                           MismatchCount *tally)
{
    return with_type(element, [&](auto sample) {
        using T = decltype(sample);
        return launch(stream, count, compare<T>, static_cast<const T *>(actual),
                      static_cast<const Wide<T> *>(expected), count, absolute, relative, tally);
    });
}
