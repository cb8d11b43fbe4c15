/* Each allocation is a file in memory, mapped twice: at its device address, where any access
 * faults, and where the stand-in works on it. A peer opens the file through /proc. */
#include "tests/gpu/stand_in/stand_in.h"

#include <cuda.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define GPU_BYTES ((size_t)12 << 30)
#define HEADER_BYTES ((size_t)1 << 16)

/* Fresh memory is not zero: as a flag this is far in the future, and as a number it is large. */
#define FRESH_BYTE 0x5b

typedef struct {
    char *address;
    char *header; /* the count of processes that have opened it; the contents follow */
    size_t bytes;
    int file;
    bool imported;
    bool is_virtual; /* from the virtual memory interface, as ncclMemAlloc's is */
    int registrations;
} Allocation;

typedef struct {
    pid_t process;
    int file;
    ino_t inode;
    size_t bytes;
} IpcHandle;

static GSList *allocations;
static size_t used_bytes;

#define importers(allocation) ((atomic_int *)(allocation)->header)

static Allocation *find(const void *address)
{
    for (GSList *link = allocations; link; link = link->next) {
        Allocation *allocation = link->data;
        if ((uintptr_t)address - (uintptr_t)allocation->address < allocation->bytes)
            return allocation;
    }
    violation(__func__, "the address is not in device memory");
}

void *resolve(const void *address, size_t bytes)
{
    const Allocation *allocation = find(address);
    size_t offset = (size_t)((const char *)address - allocation->address);
    require(bytes <= allocation->bytes - offset, "the access runs past its allocation");
    return allocation->header + HEADER_BYTES + offset;
}

bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

static Allocation *map(int file, size_t bytes)
{
    int access = setting("STAND_IN_AWARE_MPI", 0) ? PROT_READ | PROT_WRITE : PROT_NONE;
    Allocation *allocation = resource_new(sizeof *allocation);
    *allocation = (Allocation){
        .address = mmap(NULL, bytes, access, MAP_SHARED, file, HEADER_BYTES),
        .header = mmap(NULL, HEADER_BYTES + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0),
        .bytes = bytes,
        .file = file,
    };
    require(allocation->address != MAP_FAILED && allocation->header != MAP_FAILED, "mmap failed");
    allocations = g_slist_prepend(allocations, allocation);
    return allocation;
}

static void unmap(Allocation *allocation)
{
    munmap(allocation->address, allocation->bytes);
    munmap(allocation->header, HEADER_BYTES + allocation->bytes);
    close(allocation->file);
    allocations = g_slist_remove(allocations, allocation);
    resource_free(allocation);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    FAIL_IF_ASKED(cudaErrorUnknown);
    *total = GPU_BYTES;
    *free = GPU_BYTES - used_bytes;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    FAIL_IF_ASKED(cudaErrorMemoryAllocation);
    current_gpu();
    synchronise_device();
    if (size > GPU_BYTES - used_bytes)
        return cudaErrorMemoryAllocation;
    int file = memfd_create("stand-in", MFD_CLOEXEC);
    require(file >= 0 && ftruncate(file, (off_t)(HEADER_BYTES + size)) == 0, "memfd failed");
    *devPtr = map(file, size)->address;
    memset(resolve(*devPtr, size), FRESH_BYTE, MIN(size, (size_t)4 << 20));
    used_bytes += size;
    return cudaSuccess;
}

static void release(void *address, bool is_virtual)
{
    synchronise_device();
    Allocation *allocation = find(address);
    require(allocation->address == address && !allocation->imported, "it is not an allocation");
    require(allocation->is_virtual == is_virtual, "it came from another allocator");
    require(*importers(allocation) == 0, "a peer still has it open");
    require(allocation->registrations == 0, "it is still registered with NCCL");
    used_bytes -= allocation->bytes;
    unmap(allocation);
}

cudaError_t cudaFree(void *devPtr)
{
    if (devPtr)
        release(devPtr, false);
    return cudaSuccess;
}

cudaError_t allocate_virtual(void **address, size_t bytes)
{
    cudaError_t status = cudaMalloc(address, bytes);
    if (status == cudaSuccess)
        find(*address)->is_virtual = true;
    return status;
}

void release_virtual(void *address)
{
    release(address, true);
}

void count_registration(const void *address, size_t bytes, int change)
{
    resolve(address, bytes);
    require(find(address)->is_virtual, "NCCL ignores the registration of cudaMalloc's memory");
    find(address)->registrations += change;
}

const void *count_capture(const void *address, int change)
{
    find(address)->registrations += change;
    return find(address)->address;
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *devPtr)
{
    FAIL_IF_ASKED(cudaErrorNotSupported);
    const Allocation *allocation = find(devPtr);
    require(allocation->address == devPtr && !allocation->imported && !allocation->is_virtual,
            "only the base of what cudaMalloc gave can be exported");
    struct stat file;
    require(fstat(allocation->file, &file) == 0, "fstat failed");
    IpcHandle contents = {getpid(), allocation->file, file.st_ino, allocation->bytes};
    *handle = (cudaIpcMemHandle_t){0};
    memcpy(handle, &contents, sizeof contents);
    return cudaSuccess;
}

cudaError_t cudaIpcOpenMemHandle(void **devPtr, cudaIpcMemHandle_t handle, unsigned int flags)
{
    FAIL_IF_ASKED(cudaErrorPeerAccessUnsupported);
    IpcHandle contents;
    memcpy(&contents, &handle, sizeof contents);
    require(flags == cudaIpcMemLazyEnablePeerAccess, "it takes that one flag");
    require(contents.process != getpid(), "a process cannot open its own handle");

    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", contents.process, contents.file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    struct stat found;
    require(file >= 0 && fstat(file, &found) == 0 && found.st_ino == contents.inode,
            "the handle's memory has been freed");
    Allocation *allocation = map(file, contents.bytes);
    allocation->imported = true;
    ++*importers(allocation);
    *devPtr = allocation->address;
    return cudaSuccess;
}

cudaError_t cudaIpcCloseMemHandle(void *devPtr)
{
    Allocation *allocation = find(devPtr);
    require(allocation->address == devPtr && allocation->imported, "it is not an opened handle");
    --*importers(allocation);
    unmap(allocation);
    return cudaSuccess;
}

typedef struct {
    void *to;
    const void *from;
    size_t bytes;
    enum cudaMemcpyKind kind;
    int value;
} Write;

static bool run_copy(const void *arguments)
{
    const Write *copy = arguments;
    memcpy(copy->kind == cudaMemcpyDeviceToHost ? copy->to : resolve(copy->to, copy->bytes),
           copy->kind == cudaMemcpyHostToDevice ? copy->from : resolve(copy->from, copy->bytes),
           copy->bytes);
    return true;
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    FAIL_IF_ASKED(cudaErrorInvalidValue);
    require(!overlap(dst, count, src, count), "the two must not overlap");
    Write copy = {.to = dst, .from = src, .bytes = count, .kind = kind};
    if (count > 0)
        enqueue(stream, (Mark){0}, run_copy, &copy, sizeof copy);
    return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    require(width <= MIN(dpitch, spitch) && MAX(dpitch, spitch) <= INT32_MAX, "bad pitch");
    cudaError_t status = cudaSuccess;
    for (size_t row = 0; status == cudaSuccess && row < height; row++)
        status = cudaMemcpyAsync((char *)dst + row * dpitch, (const char *)src + row * spitch,
                                 width, kind, stream);
    return status;
}

static bool run_set(const void *arguments)
{
    const Write *set = arguments;
    memset(resolve(set->to, set->bytes), set->value, set->bytes);
    return true;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    FAIL_IF_ASKED(cudaErrorInvalidValue);
    Write set = {.to = devPtr, .bytes = count, .value = value};
    if (count > 0)
        enqueue(stream, (Mark){0}, run_set, &set, sizeof set);
    return cudaSuccess;
}

typedef struct {
    const void *address;
    uint32_t value;
} Flag;

static bool run_write_flag(const void *arguments)
{
    const Flag *flag = arguments;
    *(_Atomic uint32_t *)resolve(flag->address, sizeof flag->value) = flag->value;
    return true;
}

static bool run_await_flag(const void *arguments)
{
    const Flag *flag = arguments;
    uint32_t seen = *(_Atomic uint32_t *)resolve(flag->address, sizeof flag->value);
    return (int32_t)(seen - flag->value) >= 0;
}

static CUresult enqueue_flag(const char *name, Work work, CUstream stream, CUdeviceptr address,
                             cuuint32_t value, unsigned flags)
{
    if (call_fails(name))
        return CUDA_ERROR_NOT_SUPPORTED;
    require(address % sizeof value == 0, "a flag must be aligned");
    require(flags == 0, "the stand-in knows the default flags only");
    Flag flag = {(const void *)(uintptr_t)address, value};
    if (!call_is_dropped(name))
        enqueue(stream, (Mark){0}, work, &flag, sizeof flag);
    return CUDA_SUCCESS;
}

static CUresult write_flag(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    return enqueue_flag("cuStreamWriteValue32", run_write_flag, stream, address, value, flags);
}

static CUresult await_flag(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    return enqueue_flag("cuStreamWaitValue32", run_await_flag, stream, address, value, flags);
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned int cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus)
{
    require(cudaVersion >= 11070, "before 11.7, stream flags were off by default");
#else
cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **funcPtr, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *driverStatus)
{
#endif
    require(flags == cudaEnableDefault, "the stand-in knows the default flags only");
    __typeof__(write_flag) *function = g_str_equal(symbol, "cuStreamWriteValue32")  ? write_flag
                                       : g_str_equal(symbol, "cuStreamWaitValue32") ? await_flag
                                                                                    : NULL;
    memcpy(funcPtr, &function, sizeof function);
    *driverStatus = function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return cudaSuccess;
}
