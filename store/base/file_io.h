/* write() and pread(), repeated until all is done. On failure errno says why. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool write_all(int descriptor, const void *bytes, size_t size);

/* A file that ends too soon gives ENODATA. */
bool read_all(int descriptor, void *bytes, size_t size, off_t position);

/* open(), for a file of our own beside a store. A FIFO there would block for ever, so anything but
 * a plain file gives EINVAL. */
int open_plain_file(const char *path, int flags);

/* Counts blocks moved, so that a watchdog on any thread can tell a long rewrite from a hang. */
void file_progress_note(void);
int file_progress(void);

/* Removes a file, or a folder with all that is in it, but nothing that a link leads to. What is not
 * there is no error. It leaves errno set. */
bool remove_tree(const char *path);
