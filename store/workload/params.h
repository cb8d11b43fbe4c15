/* A case's `params` and `place`. Nothing else looks inside them. Every text is interned. */
#pragma once

#include "store/model/case_key.h"

bool param_is_known(const char *name);

/* Its default where it applies and is not set; otherwise NULL. */
const char *param_value(const CaseKey *key, const char *name);
int64_t param_number(const CaseKey *key, const char *name);

/* Keeps the fixed order. NULL or the default removes it. */
void param_set(CaseKey *key, const char *name, const char *value);
void param_set_number(CaseKey *key, const char *name, int64_t value);

/* Ranks `stride` apart form groups of `size`, which all run the case at once. */
typedef struct {
    int size;
    int stride;
} Grouping;

Grouping case_grouping(const CaseKey *key);

static inline int grouping_group(Grouping grouping, int rank)
{
    return rank / (grouping.size * grouping.stride) * grouping.stride + rank % grouping.stride;
}

static inline int grouping_rank(Grouping grouping, int rank)
{
    return rank / grouping.stride % grouping.size;
}

#define WHOLE_HOST (-1)

typedef struct {
    const char *host;
    int device; /* its index on the host, or WHOLE_HOST */
} Endpoint;

/* "node3:5", or with a second "node3:5>node9:5". */
const char *place_format(const Endpoint *ends, size_t count);

/* Gives their number: one or two. A text of another form is one WHOLE_HOST. */
size_t place_parse(const char *place, Endpoint ends[2]);
