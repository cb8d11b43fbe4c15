/* The values of the `backend` option, and the transport behind each. */
#pragma once

#include "runner/drivers/pair.h"
#include "runner/drivers/transport.h"

/* Where the cases will run, which decides defaults and translations. */
typedef struct {
    const char *device; /* "cpu" or "cuda" */
    int64_t ranks;
    int64_t nodes;
    const int *nodes_by_rank; /* NULL in a preview, which fills one node after another */
} Target;

/* The rows that other code names. */
enum { BACKEND_MPI, BACKEND_NCCL, BACKEND_CUDA };

typedef struct {
    const char *name;
    const char *summary;
    const TransportClass *transport; /* NULL if this build lacks it */
    const char *library;             /* what the build would need */
    const char *layer;
    bool needs_gpu;
    bool one_node;
    const PairClass *pair; /* of a device's default back end, for a scan */
} Backend;

/* Ends with a row that has no name. */
extern const Backend backends[];

int backend_default(const char *device);

/* Whether `--impl all` includes it. */
bool backend_is_available(const Backend *backend, const Target *target);
