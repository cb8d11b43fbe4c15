/* What a user added to a store with other tools: groups, datasets, links and attributes. */
#pragma once

#include "store/file/hdf5_access.h"

/* Copies them from the store at `old_path` into `file`, which has our tables. It fails for what
 * cannot be carried over: a column in one of our tables, or a reference. With a negative `file` it
 * only checks for those. */
bool store_extras_copy(const char *old_path, Handle file, GError **error);
