/* --group-size and --group-stride: the ways in which a test divides the job. */
#pragma once

#include "runner/config/request.h"
#include "runner/drivers/backends.h"

typedef struct {
    Target target;      /* of one group: the one on most nodes */
    const char *params; /* of its cases */
} Division;

/* Division: at least one, which without those options is the whole job. */
GArray *divisions_read(const Request *request, const Target *job, GError **error);
