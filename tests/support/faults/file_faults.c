/* Preloaded into any program, this plays NFS: the first STALE_READS reads of a file whose name is
 * STALE_FILE fail with ESTALE. A store's first bytes, which say what it is, are spared. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool goes_stale(int descriptor)
{
    static long faults;
    char link[64];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    const char *name = getenv("STALE_FILE");
    const char *allowed = getenv("STALE_READS");
    if (!name || !allowed || readlink(link, path, sizeof path - 1) < 0 ||
        strcmp(basename(path), name) != 0 || faults++ >= strtol(allowed, NULL, 10))
        return false;
    errno = ESTALE;
    return true;
}

/* The parameters have glibc's names. */
ssize_t read(int fd, void *buf, size_t nbytes)
{
    const size_t block_of_an_input = 32768;
    __typeof__(read) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "read");
    return nbytes < block_of_an_input && goes_stale(fd) ? -1 : real(fd, buf, nbytes);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    __typeof__(pread) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "pread");
    return goes_stale(fd) ? -1 : real(fd, buf, nbytes, offset);
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    return pread(fd, buf, nbytes, offset);
}
