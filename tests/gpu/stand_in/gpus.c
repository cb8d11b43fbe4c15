/* The GPUs that a process sees, and the rest of the runtime that needs neither memory nor streams.
 */
#include "tests/gpu/stand_in/stand_in.h"

#include "tests/gpu/stand_in/mpi-ext.h"

#include <cuda_profiler_api.h>

static int current = -1;
static bool profiling;

/* The host's number for a visible GPU, or -1. */
static int host_number(int ordinal)
{
    int present = setting("STAND_IN_GPUS", 8);
    const char *visible = g_getenv("CUDA_VISIBLE_DEVICES");
    if (!visible)
        return ordinal < present ? ordinal : -1;
    g_auto(GStrv) numbers = g_strsplit(visible, ",", -1);
    if (ordinal >= (int)g_strv_length(numbers))
        return -1;
    int number = (int)g_ascii_strtoll(numbers[ordinal], NULL, 10);
    return number < present ? number : -1;
}

int current_gpu(void)
{
    require(current >= 0, "no GPU was chosen, so every rank would take the first");
    return current;
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    *driverVersion = setting("STAND_IN_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    FAIL_IF_ASKED(cudaErrorSystemNotReady);
    if (setting("STAND_IN_DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000)
        return cudaErrorInsufficientDriver;
    for (*count = 0; host_number(*count) >= 0;)
        ++*count;
    return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    FAIL_IF_ASKED(cudaErrorUnknown);
    require(host_number(device) >= 0, "no such GPU");
    int capability = setting("STAND_IN_CAPABILITY", 90);
    *prop = (struct cudaDeviceProp){
        .name = "Stand-in (no GPU)",
        .major = capability / 10,
        .minor = capability % 10,
        .multiProcessorCount = setting("STAND_IN_SMS", 16),
        .memPitch = INT32_MAX,
        .pciBusID = 0x1b + host_number(device),
        .l2CacheSize = 1 << 18,
    };
    prop->uuid.bytes[0] = (char)0xab;
    prop->uuid.bytes[15] = (char)host_number(device);
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    FAIL_IF_ASKED(cudaErrorDevicesUnavailable);
    current = host_number(device);
    require(current >= 0, "no such GPU");
    return cudaSuccess;
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

cudaError_t cudaProfilerStart(void)
{
    FAIL_IF_ASKED(cudaErrorUnknown);
    require(!profiling, "the window is open already");
    profiling = true;
    return cudaSuccess;
}

cudaError_t cudaProfilerStop(void)
{
    FAIL_IF_ASKED(cudaErrorUnknown);
    require(profiling, "the window is not open");
    profiling = false;
    return cudaSuccess;
}

int MPIX_Query_cuda_support(void)
{
    return setting("STAND_IN_AWARE_MPI", 0);
}
