/* A change that a team has accepted, as a line of --accept's file spells it:
 * "2026-02-10 where cluster=east primitive=all_reduce   # new switch firmware". */
#pragma once

#include "store/workload/query.h"

typedef struct {
    const char *place; /* "'accepted.txt', line 3"; interned, as is the reason */
    int64_t date;
    Filter *filter;
    const char *reason;
    bool is_used; /* it covers some change */
} Acceptance;

/* An array that frees its Acceptances. */
GPtrArray *acceptances_new(void);

/* Appends one for each line that is not empty or a comment. A file may have none. */
bool acceptances_read(const char *path, GPtrArray *acceptances, GError **error);
