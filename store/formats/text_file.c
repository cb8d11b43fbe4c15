#include "store/formats/text_file.h"

#include <fcntl.h>

#define MAX_BYTES ((size_t)16 << 20)

Stream *text_file_open(const char *path, GError **error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        error_set_errno(error, "read", path);
    return descriptor < 0 ? NULL : stream_open(descriptor, path, error);
}

GStrv text_file_lines(const char *path, gboolean keeps_comments, GError **error)
{
    g_autoptr(Stream) stream = text_file_open(path, error);
    return stream ? text_stream_lines(stream, path, keeps_comments, error) : NULL;
}

GStrv text_stream_lines(Stream *stream, const char *path, gboolean keeps_comments, GError **error)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    char *line = NULL;
    for (size_t bytes = 0; stream_read_line(stream, &line, error);) {
        if (!line)
            return g_strv_builder_end(lines);
        bytes += strlen(line) + 1;
        if (bytes > MAX_BYTES) {
            error_set(error, ERROR_INPUT, "'%s' is over the limit of 16 MiB", path);
            break;
        }
        g_autoptr(GString) own =
            g_string_new_len(line, keeps_comments ? -1 : (gssize)strcspn(line, "#"));
        g_string_replace(own, "\u00A0", " ", 0);
        g_strv_builder_add(lines, g_strstrip(own->str));
    }
    return NULL;
}
