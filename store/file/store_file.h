/* The HDF5 store, as schemas/hdf5.md describes it. A store is never changed in place. */
#pragma once

#include "store/file/lock.h"
#include "store/model/dataset.h"

#define STORE_FORMAT_VERSION 2

/* Whether a file that starts with these bytes is HDF5. */
bool store_file_has_signature(const void *head, size_t size);

/* Reads the file together with its journal, so a killed or running job reads like any other.
 * Samples are read, and their checksums checked, only when they are asked for. */
Dataset *store_file_read(const char *path, GError **error);

/* Reads every byte, and recomputes each summary. Damage to the journal counts too. */
Dataset *store_file_verify(const char *path, GError **error);

/* Sorts the dataset, and replaces the locked file with it. On failure the old file is untouched.
 * Its journal is removed, so the dataset must hold what should be kept of that. What a user added
 * to the file is carried over if the dataset continues it. */
bool store_file_write(const Lock *lock, Dataset *dataset, GError **error);

/* Fails now, if store_file_write could not carry something over. */
bool store_file_check_extras(const Lock *lock, const Dataset *dataset, GError **error);

/* store_file_read for a writer. Nobody else is writing, so a run that the journal names is now
 * stopped, and its unfinished measurement is noted as interrupted. */
Dataset *store_file_read_locked(const Lock *lock, GError **error);
