/* Reads the HDF5 half of a store, without its journal. */
#pragma once

#include "store/model/dataset.h"

Dataset *store_tables_read(const char *path, GError **error);

/* `id` is interned. False for a file that cannot be read. */
bool store_tables_have_run(const char *path, const char *id);
