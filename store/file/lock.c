#include "store/file/lock.h"

#include "store/base/output_file.h"
#include "store/file/lock_holder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A lock is created empty and then written. One that stays empty this long was left by a kill. */
#define EMPTY_LOCK_WAITS 100
#define WAIT_US 20000

#define MAX_ATTEMPTS 5
#define MAX_HOLDER_BYTES 4096

/* A network file system may fail to show a lock for a moment. */
#define ABSENT_LOCK_WAITS 10
#define UNREADABLE_LOCK_WAITS 250

struct Lock {
    char *file_path;
    char *path;
    char *holder;
    bool is_held;
};

/* False, with errno set, if it could not be made. */
static bool create(const Lock *lock)
{
    int descriptor = open(lock->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    bool written = write_all(descriptor, lock->holder, strlen(lock->holder));
    if (close(descriptor) == 0 && written)
        return true;
    int cause = errno;
    unlink(lock->path);
    errno = cause;
    return false;
}

/* NULL, with errno set, if there is no lock or it cannot be read. */
static char *read_holder(const char *path)
{
    int descriptor = open_plain_file(path, O_RDONLY);
    if (descriptor < 0)
        return NULL;
    char text[MAX_HOLDER_BYTES];
    ssize_t size = read(descriptor, text, sizeof text);
    int cause = errno;
    close(descriptor);
    errno = cause;
    return size < 0 ? NULL : g_strndup(text, (size_t)size);
}

static char *await_holder(const char *path)
{
    char *holder = read_holder(path);
    for (int i = 0; holder && !*holder && i < EMPTY_LOCK_WAITS; i++) {
        g_usleep(WAIT_US);
        g_free(holder);
        holder = read_holder(path);
    }
    return holder;
}

/* Two writers may find one stale lock. Renaming shows which lock was really removed, so that the
 * slower writer can put back the faster one's. */
static bool remove_stale(const Lock *lock, const char *stale_holder, GError **error)
{
    /* Its holder may have released it and ended after it was read. */
    g_autofree char *present = read_holder(lock->path);
    if (g_strcmp0(present, stale_holder) != 0)
        return true;

    g_autofree char *aside = g_strdup_printf("%s.%08x", lock->path, g_random_int());
    if (rename(lock->path, aside) != 0)
        return errno == ENOENT || error_errno(error, "remove", lock->path);
    g_autofree char *removed = read_holder(aside);
    int result = g_strcmp0(removed, stale_holder) == 0 ? unlink(aside) : rename(aside, lock->path);
    return result == 0 || error_errno(error, "remove", lock->path);
}

static bool take(const Lock *lock, bool force, GError **error)
{
    g_autofree char *holder = NULL;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (create(lock))
            return true;
        if (errno != EEXIST)
            return error_errno(error, "write", lock->file_path);
        g_free(holder);
        holder = await_holder(lock->path);
        if (!holder && errno == EINVAL && !force)
            return error_false(error, ERROR_INPUT,
                               "cannot lock '%s': '%s' is not a plain file; remove it",
                               lock->file_path, lock->path);
        bool is_stale = force || (holder && (!*holder || lock_holder_is_gone(holder)));
        if (is_stale && !remove_stale(lock, holder, error))
            return false;
        if (!is_stale && holder)
            break;
    }
    g_autofree char *who = lock_holder_describe(holder ? holder : "");
    return error_false(error, ERROR_LOCKED,
                       "'%s' is being written by %s; if that has ended, run "
                       "'ddlb-store recover --force %s'",
                       lock->file_path, who, lock->file_path);
}

static Lock *lock_new(const char *file_path, char *holder)
{
    Lock *lock = g_new(Lock, 1);
    *lock = (Lock){g_strdup(file_path), path_beside(file_path, ".lock"), holder, false};
    return lock;
}

Lock *lock_acquire(const char *store_path, bool force, GError **error)
{
    g_autoptr(Lock) lock = lock_new(store_path, lock_holder_self());
    lock->is_held = take(lock, force, error);
    return lock->is_held ? g_steal_pointer(&lock) : NULL;
}

Lock *lock_await(const char *path, double patience_seconds, GError **error)
{
    g_autoptr(Lock) lock = lock_new(path, lock_holder_self());
    g_autoptr(GTimer) held = g_timer_new();
    g_autofree char *holder = NULL;
    do {
        g_autoptr(GError) refusal = NULL;
        lock->is_held = take(lock, false, &refusal);
        if (lock->is_held)
            return g_steal_pointer(&lock);
        if (refusal->code != ERROR_LOCKED) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return NULL;
        }
        g_autofree char *earlier = holder;
        holder = read_holder(lock->path);
        if (g_strcmp0(holder, earlier) != 0)
            g_timer_start(held);
        g_usleep(WAIT_US);
    } while (g_timer_elapsed(held, NULL) < patience_seconds);

    g_autofree char *who = lock_holder_describe(holder ? holder : "");
    error_set(error, ERROR_LOCKED, "'%s' is being written by %s; if that has ended, remove '%s'",
              path, who, lock->path);
    return NULL;
}

Lock *lock_adopt(const char *store_path, const char *holder, GError **error)
{
    g_autoptr(Lock) lock = lock_new(store_path, g_strdup(holder));
    lock->is_held = lock_check(lock, error);
    return lock->is_held ? g_steal_pointer(&lock) : NULL;
}

const char *lock_holder(const Lock *lock)
{
    return lock->holder;
}

void lock_release(Lock *lock)
{
    if (!lock)
        return;
    if (lock->is_held && lock_check(lock, NULL))
        unlink(lock->path);
    g_free(lock->file_path);
    g_free(lock->path);
    g_free(lock->holder);
    g_free(lock);
}

const char *lock_store_path(const Lock *lock)
{
    return lock->file_path;
}

bool lock_check(const Lock *lock, GError **error)
{
    g_autofree char *holder = read_holder(lock->path);
    for (int i = 0; !holder && i < (errno == ENOENT ? ABSENT_LOCK_WAITS : UNREADABLE_LOCK_WAITS);
         i++) {
        g_usleep(WAIT_US);
        holder = read_holder(lock->path);
    }
    if (!holder && errno != ENOENT)
        return error_errno(error, "read", lock->path);
    if (g_strcmp0(holder, lock->holder) != 0)
        return error_false(error, ERROR_LOCKED,
                           "the lock on '%s' was broken while this process held it, so it writes "
                           "no more there",
                           lock->file_path);
    return true;
}

bool lock_is_held(const char *store_path)
{
    g_autofree char *path = path_beside(store_path, ".lock");
    g_autofree char *holder = read_holder(path);
    return holder && *holder && !lock_holder_is_gone(holder);
}
