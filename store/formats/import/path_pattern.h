/* --from-path: values from the end of a file's path, as in '{cluster}/{nodes}/x.log'. */
#pragma once

#include "store/formats/import/input.h"

bool path_pattern_check(const char *pattern, GError **error);

/* Fills in the hints that no flag gave, and makes the cluster and labels. A path that does not
 * match is ERROR_UNSUPPORTED. `conflict` is set to a flag that the path contradicts. */
Relabelling *path_pattern_read(const char *path, InputHints *hints, const char **conflict,
                               GError **error);
