/* The few ways in which the store touches HDF5. It never prints, loads no plug-in, takes no flock,
 * and follows nothing out of the file. */
#pragma once

#include "store/base/error.h"

#include <hdf5.h>

/* Any identifier. g_auto(Handle) closes it. */
typedef hid_t Handle;
void handle_close(Handle *handle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Handle, handle_close)

/* Each returns a negative identifier on failure. */
Handle hdf5_create(const char *path);
Handle hdf5_open(const char *path);

/* A one-dimensional array with checksummed, compressed chunks of `chunk` elements. */
Handle hdf5_array_create(Handle file, const char *name, Handle type, size_t length, size_t chunk);
Handle hdf5_array_open(Handle file, const char *name, size_t *length, GError **error);

bool hdf5_array_write(Handle array, Handle type, size_t start, size_t count, const void *elements);
bool hdf5_array_read(Handle array, Handle type, size_t start, size_t count, void *elements);

/* Closes an array or file that was written, which is when a full disk may first show. */
bool hdf5_finish(Handle *handle);

/* UTF-8, padded with NULs to `width` bytes. */
Handle hdf5_text_type(size_t width);

/* Sets ERROR_SYSTEM from errno, which HDF5 leaves as the failed system call set it. */
bool hdf5_write_failed(GError **error);

/* Whether a read since the last forgetting failed because of the system, and not the content. If
 * so, it sets the error. */
void hdf5_forget_failures(void);
bool hdf5_read_failed(const char *path, GError **error);
