/* Moves bytes between ranks. A transport is one TransportClass, plus a row in backends.c.
 *
 * The engine opens one for each distinct TransportOptions on first use, and keeps it for the job.
 * In a call marked collective, a rank that fails must still join any exchange that its peers make
 * (see world.h); the engine agrees on the result afterwards. Errors are as in device.h. */
#pragma once

#include "runner/drivers/device.h"
#include "store/workload/params.h"

typedef struct TransportClass TransportClass;

/* The first member of each transport's own struct. */
typedef struct {
    const TransportClass *class;
    bool keeps_mappings; /* of the arena, even detached: it must be closed before that is freed */
    const char *promise; /* an NCCL_EFFECT that it may silently not have; or NULL */
} Transport;

typedef enum { REGISTER_NONE, REGISTER_LOCAL, REGISTER_SYMMETRIC } Registration;

/* Those after `layer` are NCCL's. */
typedef struct {
    Grouping grouping; /* a Transfer's ranks are those of one group */
    const char *layer; /* the X of ucc/tl/X, or NULL */
    int max_ctas;      /* 0 leaves its default */
    Registration registration;
    bool copy_engines;
} TransportOptions;

/* See TransferKind for what each kind reads and writes. All memory is in the arena.
 *
 * Blocks are adjacent, except that an all-gather's `to` has them `stride` apart. An all-gather is
 * in place when `from` is this rank's block of `to`, and an all-reduce when `from` is `to`. A
 * broadcast's `from` is valid on the root only. An exchange can be with this rank itself. Float8 is
 * never summed. */
typedef struct {
    TransferKind kind;
    Element element;
    int64_t count;  /* elements in a block; it can exceed INT_MAX */
    int64_t stride; /* `count` where blocks are adjacent */
    const void *from;
    void *to;
    int peer;         /* the root, or where an exchange sends */
    int source;       /* where an exchange receives from */
    const int *parts; /* of an uneven one, whose block is a row: [UnevenPart][rank], on the host */
} Transfer;

typedef enum {
    /* transfer() enqueues on the device's queue, and can be captured in a graph. */
    TRANSPORT_QUEUED,
    /* transfer() returns when it is done. It runs through the device's call(), on any thread. */
    TRANSPORT_BLOCKING,
    /* There is no transfer(): plans are lowered to the device's copies, signal() and await(). */
    TRANSPORT_ONE_SIDED,
} TransportStyle;

struct TransportClass {
    TransportStyle style;

    /* Collective. ERROR_UNSUPPORTED if this device, job or library cannot have it. */
    Transport *(*open)(Device *device, const TransportOptions *options, GError **error);

    /* Collective, and detached, unless `broken`: then peers may be stuck, so wait for nothing. */
    void (*close)(Transport *transport, bool broken);

    /* Collective; both may be NULL. The arena is the base of one allocation, of one size on all
     * ranks. It is attached before a transport's first use and again after it has moved. The engine
     * passes a barrier before detach(), and another between that and freeing the arena. detach()
     * also follows an attach() that failed on any rank. */
    bool (*attach)(Transport *transport, void *arena, size_t bytes, GError **error);
    void (*detach)(Transport *transport);

    /* ERROR_UNSUPPORTED if it cannot make this transfer. Called once for each of a plan's, in
     * order, before any is made. May be NULL. */
    bool (*accepts)(Transport *transport, const Transfer *transfer, GError **error);

    bool (*transfer)(Transport *transport, int queue, const Transfer *transfer, GError **error);

    /* Reports an asynchronous error, without waiting. Called outside the timing. May be NULL. */
    bool (*check)(Transport *transport, GError **error);

    /* One-sided only. Where another rank's arena is mapped in this process. */
    void *(*peer_arena)(Transport *transport, int peer);

    /* Enqueues a write to a flag in a peer's arena, visible only after the queue's earlier work. */
    bool (*signal)(Transport *transport, int queue, uint32_t *flag, uint32_t value, GError **error);

    /* Holds the queue until a flag in this rank's arena is at least `value`. */
    bool (*await)(Transport *transport, int queue, uint32_t *flag, uint32_t value, GError **error);
};

extern const TransportClass mpi_transport;
extern const TransportClass ucc_transport;
extern const TransportClass nccl_transport;
extern const TransportClass cuda_ipc_transport;
