#include "runner/drivers/cuda/cuda_device.h"

#include "runner/drivers/clock.h"

#include <math.h>

/* The rate that counts as full power. It is about what a V100 reaches, so newer GPUs rest early
 * rather than late, while work that mostly waits for launches or transfers still counts for little.
 */
static double full_power_flops(const CudaDevice *cuda)
{
    bool on_tensor_cores = element_size(cuda->last_multiplied) < sizeof(float);
    return cuda->properties.multiProcessorCount * (on_tensor_cores ? 1e12 : 1e11);
}

void cuda_note_work(Device *device, double flops, double seconds)
{
    CudaDevice *cuda = cuda_of(device);
    heat_add(&cuda->heat, clock_seconds_since(0), seconds, flops / full_power_flops(cuda));
}

void cuda_cool_down(CudaDevice *cuda)
{
    int64_t start = clock_now();
    double needed = heat_rest_needed(&cuda->heat, (double)start / 1e9);
    if (needed > 0) {
        g_usleep((gulong)ceil(needed * G_USEC_PER_SEC));
        cuda->rested_seconds += clock_seconds_since(start);
    }
}

double cuda_rest(Device *device, const Gemm *next G_GNUC_UNUSED)
{
    CudaDevice *cuda = cuda_of(device);
    cuda_cool_down(cuda);
    double seconds = cuda->rested_seconds;
    cuda->rested_seconds = 0;
    return seconds;
}
