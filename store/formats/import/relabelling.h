/* What --cluster, --label and --started ask to change in a run. */
#pragma once

#include "store/model/run.h"

typedef struct {
    const char *cluster; /* or NULL */
    int64_t started;     /* or NO_VALUE */
    GArray *labels;      /* Label; one with a NULL value is removed */
    GPtrArray *hosts;    /* for a run that names none; or NULL */
} Relabelling;

void relabelling_free(Relabelling *relabelling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relabelling, relabelling_free)

bool relabelling_is_empty(const Relabelling *relabelling);

/* Returns whether the run changed. Raising its revision is left to the caller. */
bool relabelling_apply(const Relabelling *relabelling, Run *run);
