/* A stand-in for the CUDA runtime, cuBLASLt and NCCL, so that runner/drivers/cuda runs without a
 * GPU. It knows their documented contracts and nothing of real hardware.
 *
 * It takes every liberty that the contracts allow: work runs only when the host waits for it, in a
 * random order that respects streams and events alone, and device addresses fault on the host. What
 * a contract forbids ends the process, with a line that starts "stand-in:". One thread may call it.
 *
 *   STAND_IN_GPUS=N             GPUs on the host (8); CUDA_VISIBLE_DEVICES picks among them
 *   STAND_IN_CAPABILITY=N       their compute capability (90)
 *   STAND_IN_DRIVER=N           the newest CUDA that the driver supports, such as 11080
 *   STAND_IN_NCCL=N             NCCL's version, such as 21602
 *   STAND_IN_SMS=N              multiprocessors (16)
 *   STAND_IN_CUBLAS=N           cuBLASLt's, such as 120803
 *   STAND_IN_NVLINK=0           no peer access, so NCCL uses no window
 *   STAND_IN_WIRING=KIND        several hosts, for a scan: nvswitch, pcie, or racks of NVLink
 *   STAND_IN_BAD_ADAPTER=RANK   among those, that rank's adapter has half its rate
 *   STAND_IN_ROOT=FOLDER        files there hide those of /sys and /proc
 *   STAND_IN_AWARE_MPI=1        MPI claims to take device addresses, and the host can use them
 *   STAND_IN_FAIL=NAME:RANK:N   on that rank, that function fails from its Nth call on
 *   STAND_IN_DROP=NAME[:N]      that function reports success and does nothing, from call N on
 *   STAND_IN_FLIP=RANK:N        on that rank, every Nth GEMM has a wrong first element
 *   STAND_IN_CALLS=FILE         each rank appends "RANK NAME COUNT" lines as it exits
 *   CUDA_DEVICE_MAX_CONNECTIONS=1   all streams share one queue, as they may on a GPU */
#pragma once

#include <cuda_runtime_api.h>
#include <glib.h>
#include <library_types.h>
#include <stdbool.h>
#include <stdint.h>

G_BEGIN_DECLS

/* process.c */
G_NORETURN void violation(const char *function, const char *rule);
#define require(condition, rule) ((condition) ? (void)0 : violation(__func__, rule))

int setting(const char *variable, int otherwise);
int launcher_rank(void);

/* Counts a call, and says whether it must fail. */
bool call_fails(const char *name);
bool call_is_dropped(const char *name);
bool product_is_flipped(void);
#define FAIL_IF_ASKED(status)                                                                      \
    if (call_fails(__func__))                                                                      \
    return status

/* Things that must be given back before the process exits. */
void *resource_new(size_t size);
void resource_free(void *resource);
bool resource_is_live(const void *resource);

/* For a loop that waits on other ranks since `start`, in g_get_monotonic_time()'s units. */
void wait_for_peers(int64_t start);

/* gpus.c: the host's number for the current GPU. */
int current_gpu(void);

/* wiring.c. A peer is a rank of the whole job. */
const char *host_name(void);
void log_route(int peer);
void spend_on_transfer(int peer);
void spend_on_gemm(void);

/* memory.c: where the host finds device memory, all of which must lie in one allocation. */
void *resolve(const void *address, size_t bytes);
bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes);
cudaError_t allocate_virtual(void **address, size_t bytes);
void release_virtual(void *address);
void count_registration(const void *address, size_t bytes, int change);

/* The same for a graph's reference, which any allocation can have. Gives its base. */
const void *count_capture(const void *address, int change);

/* streams.c. A piece of work returns false if it is blocked, and is tried again later. */
typedef bool (*Work)(const void *arguments);

/* A place in the order of work. Zero is before everything. */
typedef struct {
    int capture; /* or 0 */
    unsigned step;
} Mark;

/* Copies the arguments. The work follows the stream's earlier work, and `after` too. */
Mark enqueue(cudaStream_t stream, Mark after, Work work, const void *arguments, size_t size);

/* The number of the capture that the stream is in, or 0. */
int capture_of(cudaStream_t stream);
bool graph_is_live(int capture);

/* As allocating, freeing and loading a kernel may. */
void synchronise_device(void);
void load_kernel(uintptr_t kernel);

/* kernels.cpp */
size_t type_size(cudaDataType type);
double load_value(cudaDataType type, const void *values, size_t index);
void store_value(cudaDataType type, void *values, size_t index, double value);

G_END_DECLS
