/* The content of one input, unpacked if it is gzipped, and read once from start to end. Text is
 * UTF-8: a byte-order mark is skipped, and a byte that is not UTF-8 becomes U+FFFD. */
#pragma once

#include "store/base/error.h"

#include <stdint.h>

#define MAX_LINE_BYTES ((size_t)1 << 20)
#define MAX_UNPACKED_BYTES ((int64_t)16 << 30)

typedef struct Stream Stream;

/* Takes over the descriptor. `name` is for messages, and must outlast the stream. */
Stream *stream_open(int descriptor, const char *name, GError **error);
void stream_free(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* The first 64 KiB or so, past any byte-order mark, until something is read. */
const char *stream_head(const Stream *stream, size_t *size);

bool stream_is_packed(const Stream *stream);

/* The next line without its end (LF, CRLF or CR), or NULL when there is none. The caller may
 * change it, and it lasts until the next call. */
bool stream_read_line(Stream *stream, char **line, GError **error);

/* Of the last line read, from 1. */
int64_t stream_line_number(const Stream *stream);

/* The next bytes as they are, which last until the next call. `*size` is 0 at the end. */
bool stream_read_bytes(Stream *stream, const char **bytes, size_t *size, GError **error);

/* The SHA-256 of the content, once all has been read. */
const char *stream_digest(Stream *stream);
