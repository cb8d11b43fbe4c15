/* A file that appears whole or not at all. It is written beside its destination, synced and
 * renamed into place, following a symbolic link and keeping an existing file's group and
 * permissions. */
#pragma once

#include "store/base/error.h"
#include "store/base/file_io.h"

typedef struct OutputFile OutputFile;

OutputFile *output_file_new(const char *path, GError **error);

/* For the holder of the path's lock: the draft has a fixed name, so kills leave no litter. It gets
 * the permissions of `model`, if that exists. */
OutputFile *output_file_new_locked(const char *path, const char *model, GError **error);

/* Write the empty draft by its path, or append to it. */
const char *output_file_draft(const OutputFile *output);
bool output_file_append(OutputFile *output, const void *bytes, size_t size, GError **error);

bool output_file_publish(OutputFile *output, GError **error);

/* Removes the draft unless it was published. */
void output_file_free(OutputFile *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputFile, output_file_free)

/* All of the above, for contents that are in memory. */
bool output_file_write(const char *path, const void *contents, size_t size, GError **error);

/* `path` with symbolic links followed, then `suffix`: where a file's companions live. */
char *path_beside(const char *path, const char *suffix);

/* Creates an empty file, for an OutputFile to replace. Of several processes only one succeeds, and
 * the others get EEXIST in errno. */
bool path_claim(const char *path);

/* True when both exist and are one file. */
bool path_is_same_file(const char *a, const char *b);
