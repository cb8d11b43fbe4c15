/* Slurm's short form for a list of hosts: "n[01-04,07],login". Names are interned. */
#pragma once

#include "store/base/error.h"

/* Appends each name. It fails if `names` would have over `limit`. */
bool host_list_expand(const char *list, size_t limit, GPtrArray *names, GError **error);

/* Of names in text_compare's order. The caller frees it. */
char *host_list_fold(const GPtrArray *names);
