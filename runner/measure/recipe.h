/* From a case's key to what one rank does for it. Nothing here touches hardware or MPI. */
#pragma once

#include "runner/measure/impl.h"
#include "store/workload/impl_name.h"

/* Ends with a row that has no name. */
extern const Dtype dtypes[];

/* NULL, with the nearest name in the error, if there is none. */
const Primitive *primitive_find(const char *name, GError **error);
const Dtype *dtype_find(const char *name, GError **error);

typedef struct {
    Impl impl;
    Work work;
} Recipe;

/* Fails as catalog_check_case does, and on all ranks alike. */
bool recipe_read(const CaseKey *key, int rank, Recipe *recipe, GError **error);

/* All that the primitive asks of a rank, whatever the `impl`. */
bool recipe_read_work(const CaseKey *key, int rank, Work *work, GError **error);

/* Not yet lowered. */
Plan *recipe_plan(const Recipe *recipe);

/* NULL if the case communicates nothing. */
const Backend *recipe_backend(const Recipe *recipe);
