/* A small file that people write by hand, such as a topology or a contract. */
#pragma once

#include "store/formats/import/stream.h"

Stream *text_file_open(const char *path, GError **error);

/* Its lines, stripped, and without any `#` comment unless it `keeps_comments`.
 * It is read as any input is, up to 16 MiB. */
GStrv text_file_lines(const char *path, gboolean keeps_comments, GError **error);
GStrv text_stream_lines(Stream *stream, const char *path, gboolean keeps_comments, GError **error);
