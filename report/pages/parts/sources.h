/* Where a report came from: the files that it read, for its appendix and to keep them safe. */
#pragma once

#include "store/analysis/launches/selection.h"

typedef struct {
    char *path;
    char *sha256; /* NULL for what cannot be read twice, such as a pipe */
} Source;

/* Source, for `paths` (ended by NULL), their journals, and the files that the Selections found in
 * folders. The array frees them. */
GPtrArray *sources_new(const char *const *paths, const GPtrArray *selections, GError **error);

/* Fails if `output` is not named as a PDF, or
 * if writing to it would replace a source or, unless forced, any file but a report. */
bool sources_check_output(const GPtrArray *sources, const char *output, bool force, GError **error);
