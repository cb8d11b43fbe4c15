/* The primitives, measured or imported. A new one is a row in primitives.c, from which its
 * metrics, options and pages follow. */
#pragma once

#include <stdbool.h>

typedef enum {
    GEMM_NONE,       /* a plain collective, sized by bytes */
    GEMM_DIVIDED,    /* each rank does its share of the product, which is then moved */
    GEMM_BY_ORDER,   /* each does all of it after gathering A, or its share before gathering that */
    GEMM_DISPATCHED, /* tokens go to their experts, which multiply them */
    GEMM_COMBINED,   /* experts multiply, and the products go home to be summed */
} GemmShare;

/* Which links a collective can spread over between hosts. */
typedef enum {
    REACH_RING,      /* all of a host's */
    REACH_NEIGHBOUR, /* a rank's own, for all of its data */
    REACH_EVERYONE,  /* a rank's own, for the part that is remote */
} Reach;

typedef struct {
    const char *name;
    GemmShare gemm;
    const char *collective; /* of a GEMM: the row that has the rest */

    int passes; /* over the (n - 1) / n of the data that is remote; 0 for a bus factor of 1 */
    Reach reach;
    bool algbw_is_busbw; /* nccl-tests applies the bus factor to both */
    bool has_shortcuts;  /* two nodes, or switches that sum, send less than that factor assumes */
} PrimitiveSpec;

/* Ends with a row that has no name. */
extern const PrimitiveSpec primitive_specs[];

/* The row of what moves the primitive's data; NULL if that is not known. */
const PrimitiveSpec *primitive_collective(const char *name);

GemmShare primitive_gemm(const char *name);
#define primitive_multiplies(name) (primitive_gemm(name) != GEMM_NONE)
#define primitive_has_experts(name) (primitive_gemm(name) >= GEMM_DISPATCHED)
#define primitive_has_orders(name) (primitive_gemm(name) == GEMM_BY_ORDER)

/* Ours for "AllReduce", "alltoall_perf", "All-to-All" or "bcast", interned; or NULL. */
const char *known_primitive(const char *text);

/* Whether MPI's benchmarks give its size as one rank's share, where ours is the whole. */
bool size_is_per_rank(const char *primitive);
