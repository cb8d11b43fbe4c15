/* The NCCL that this process loaded. Users swap it to compare releases, so it may be older or newer
 * than the one of the build, and whatever came after 2.14 is looked up, not linked. */
#pragma once

#include <nccl.h>
#include <stdbool.h>

/* ncclBfloat16, which older headers show to C++ only. */
#define NCCL_BFLOAT16 ((ncclDataType_t)9)

/* In the form of NCCL_VERSION(). */
int nccl_loaded_version(void);

/* "2.28.9". Interned. */
const char *nccl_loaded_version_text(void);

typedef struct {
    ncclResult_t (*allocate)(void **memory, size_t bytes);
    ncclResult_t (*release)(void *memory);
    ncclResult_t (*enrol)(ncclComm_t communicator, void *memory, size_t bytes, void **handle);
    ncclResult_t (*withdraw)(ncclComm_t communicator, void *handle);
} NcclRegistration;

/* The functions for registered buffers. False before NCCL 2.19. */
bool nccl_find_registration(NcclRegistration *functions);

typedef struct {
    ncclResult_t (*enrol)(ncclComm_t communicator, void *memory, size_t bytes, void **window,
                          int flags);
    ncclResult_t (*withdraw)(ncclComm_t communicator, void *window);
    ncclResult_t (*all_to_all)(const void *from, void *to, size_t count, ncclDataType_t type,
                               ncclComm_t communicator, cudaStream_t stream); /* from 2.28 */
} NcclWindows;

/* NCCL_WIN_COLL_SYMMETRIC, which older headers lack. */
#define SYMMETRIC_WINDOW 1

/* False before NCCL 2.27. */
bool nccl_find_windows(NcclWindows *functions);
