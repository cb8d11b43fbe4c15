/* The right to write one file: FILE.lock, which names its holder's host, process and job and
 * needs no flock. A lock is taken over when its process is gone from this host, or when it
 * belongs to an earlier start of this Slurm job. Readers take no lock. */
#pragma once

#include "store/base/error.h"

typedef struct Lock Lock;

/* Fails with ERROR_LOCKED when another writer has it, unless `force` breaks that one's lock. */
Lock *lock_acquire(const char *store_path, bool force, GError **error);

/* For a file that writers hold only briefly: waits for each of them in turn. Fails with
 * ERROR_LOCKED when one keeps it for `patience_seconds`. */
Lock *lock_await(const char *path, double patience_seconds, GError **error);

void lock_release(Lock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lock, lock_release)

const char *lock_store_path(const Lock *lock);

/* The text that tells this holder from any other. */
const char *lock_holder(const Lock *lock);

/* For another thread or rank of the holder's job. Fails if the lock is no longer that holder's. */
Lock *lock_adopt(const char *store_path, const char *holder, GError **error);

/* For a reader: whether a writer may be at work. */
bool lock_is_held(const char *store_path);

/* Fails with ERROR_LOCKED if somebody broke the lock, and otherwise if it stays unreadable. */
bool lock_check(const Lock *lock, GError **error);
