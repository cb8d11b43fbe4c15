#include "store/base/file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_int progress;

bool write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool read_all(int descriptor, void *bytes, size_t size, off_t position)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, (char *)bytes + done, size - done, position + (off_t)done);
        if (got == 0)
            errno = ENODATA;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

int open_plain_file(const char *path, int flags)
{
    int descriptor = open(path, flags | O_NONBLOCK | O_CLOEXEC |
                                    ((flags & O_ACCMODE) == O_RDONLY ? 0 : O_NOFOLLOW));
    struct stat status;
    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)))
        return descriptor;
    close(descriptor);
    errno = EINVAL;
    return -1;
}

/* NFS may keep a folder for a file that is still open. */
static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int kind,
                        struct FTW *place G_GNUC_UNUSED)
{
    return remove(path) != 0 && errno != ENOENT && kind != FTW_DP;
}

bool remove_tree(const char *path)
{
    const int open_folders = 16;
    return nftw(path, remove_entry, open_folders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 ||
           errno == ENOENT;
}

void file_progress_note(void)
{
    progress++;
}

int file_progress(void)
{
    return progress;
}
