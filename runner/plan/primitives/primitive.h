/* How a problem is divided among the ranks. A primitive is one const Primitive, plus a row in the
 * table in primitive.c and another in store/workload/primitives.c. */
#pragma once

#include "runner/plan/work.h"
#include "store/base/error.h"
#include "store/workload/primitives.h"

typedef struct {
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t bytes;
    const Dtype *dtype;
    int rank;
    int ranks;
    bool gather_first; /* the order AG_before */
    RoutingRule routing;
} Problem;

typedef struct Primitive Primitive;
struct Primitive {
    const char *name;
    const char *summary;
    TransferKind transfer;

    /* ERROR_UNSUPPORTED if it does not divide. No size may overflow. */
    bool (*divide)(const Primitive *primitive, const Problem *problem, Work *work, GError **error);
};

/* NULL-terminated. */
extern const Primitive *const primitives[];

/* For the primitives themselves: this rank's equal share of the dimension called `name`. */
bool problem_share(const Problem *problem, const char *name, int64_t size, Range *share,
                   GError **error);

/* The whole product on this rank with no transfer, for a primitive to narrow down. */
Work problem_undivided(const Problem *problem);
