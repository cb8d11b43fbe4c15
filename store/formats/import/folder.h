/* Finds the files that a folder stands for as an INPUT. */
#pragma once

#include "store/base/error.h"

#define ANY_DEPTH G_MAXINT

/* The paths of the plain files and dangling links under the folder, up to `max_depth` folders down,
 * in order. It leaves out hidden names and a store's companions, and visits a folder once however
 * many links lead to it. */
GPtrArray *folder_files(const char *path, int max_depth, GError **error);
