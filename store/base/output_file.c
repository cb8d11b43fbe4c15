#include "store/base/output_file.h"

#include "store/base/file_access.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS_FOLLOWED 40

struct OutputFile {
    char *path; /* as the user spelt it */
    char *destination;
    char *draft;
    int descriptor;
};

/* realpath would refuse a link whose target is yet to be written. */
char *path_beside(const char *path, const char *suffix)
{
    g_autofree char *resolved = g_strdup(path);
    for (int i = 0; i < MAX_LINKS_FOLLOWED; i++) {
        g_autofree char *target = g_file_read_link(resolved, NULL);
        if (!target)
            break;
        g_autofree char *folder = g_path_get_dirname(resolved);
        g_free(resolved);
        resolved = g_build_filename(g_path_is_absolute(target) ? "" : folder, target, NULL);
    }
    return g_strconcat(resolved, suffix, NULL);
}

bool path_claim(const char *path)
{
    g_autofree char *target = path_beside(path, "");
    int descriptor = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return descriptor >= 0 && close(descriptor) == 0;
}

bool path_is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static OutputFile *start_draft(const char *path, const char *model, bool is_locked, GError **error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!*path || (exists && !S_ISREG(old.st_mode))) {
        error_set(error, ERROR_INPUT, "cannot write '%s': it is not a plain file", path);
        return NULL;
    }
    if (exists && access(path, W_OK) != 0) {
        error_set_errno(error, "write", path);
        return NULL;
    }

    g_autoptr(OutputFile) output = g_new0(OutputFile, 1);
    output->path = g_strdup(path);
    output->destination = path_beside(path, "");
    g_autofree char *draft = path_beside(path, is_locked ? ".partial" : ".partial-XXXXXX");
    output->descriptor = -1;
    bool has_model = g_file_test(model, G_FILE_TEST_EXISTS);
    int mode = has_model ? 0600 : 0666;
    if (!is_locked)
        output->descriptor = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, mode);
    else if (g_unlink(draft) == 0 || errno == ENOENT)
        output->descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (output->descriptor >= 0)
        output->draft = g_steal_pointer(&draft);
    if (!output->draft || (has_model && !file_access_copy(model, output->descriptor))) {
        error_set_errno(error, output->draft ? "keep the group and permissions of" : "write", path);
        return NULL;
    }
    return g_steal_pointer(&output);
}

OutputFile *output_file_new(const char *path, GError **error)
{
    return start_draft(path, path, false, error);
}

OutputFile *output_file_new_locked(const char *path, const char *model, GError **error)
{
    return start_draft(path, model, true, error);
}

const char *output_file_draft(const OutputFile *output)
{
    return output->draft;
}

bool output_file_append(OutputFile *output, const void *bytes, size_t size, GError **error)
{
    return write_all(output->descriptor, bytes, size) || error_errno(error, "write", output->path);
}

/* A folder that cannot be read or synced (EINVAL) still holds the renamed file. */
static bool sync_folder_of(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == EACCES;
    bool synced = fsync(descriptor) == 0 || errno == EINVAL;
    return close(descriptor) == 0 && synced;
}

bool output_file_publish(OutputFile *output, GError **error)
{
    if (fsync(output->descriptor) != 0 || rename(output->draft, output->destination) != 0)
        return error_errno(error, "write", output->path);
    g_clear_pointer(&output->draft, g_free);
    return sync_folder_of(output->destination) || error_errno(error, "sync", output->path);
}

void output_file_free(OutputFile *output)
{
    if (!output)
        return;
    /* A library may still hold the draft open, and with it the disk's last free space. */
    if (output->draft && ftruncate(output->descriptor, 0) != 0)
        g_debug("cannot empty '%s'", output->draft);
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->draft)
        g_unlink(output->draft);
    g_free(output->draft);
    g_free(output->destination);
    g_free(output->path);
    g_free(output);
}

bool output_file_write(const char *path, const void *contents, size_t size, GError **error)
{
    g_autoptr(OutputFile) output = output_file_new(path, error);
    return output && output_file_append(output, contents, size, error) &&
           output_file_publish(output, error);
}
