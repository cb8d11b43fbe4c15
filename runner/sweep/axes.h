/* One test's lists, parsed and checked but not yet multiplied out. Texts are interned. */
#pragma once

#include "runner/config/request.h"
#include "runner/sweep/catalog.h"
#include "runner/sweep/transformer.h"

typedef struct {
    int64_t iterations;
    int64_t warmups;
    bool validate;
} Effort;

/* The shapes and implementations of one primitive. A model has a Family for each GEMM. */
typedef struct {
    const char *primitive;
    Target target;          /* of one group */
    GPtrArray *params;      /* one for each variant */
    const char *model_gemm; /* or NULL */
    GArray *sizes[4];       /* int64_t: m, n, k and bytes; NO_VALUE where one does not apply */
    GArray *impls;          /* ImplChoice */
} Family;

typedef struct {
    const Request *request;
    const char *model;    /* or NULL */
    GPtrArray *omissions; /* of the model's layer */
    GPtrArray *families;
    GPtrArray *dtypes;
    const char *method;
    Effort effort;
} Axes;

Axes *axes_read(const Request *request, const Target *target, Notes *notes, GError **error);
void axes_free(Axes *axes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Axes, axes_free)

/* These are real numbers because they may be far past any limit. */
double family_shapes(const Family *family);
double axes_combinations(const Axes *axes);
