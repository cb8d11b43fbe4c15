#include "store/formats/import/stream.h"

#include "store/base/file_io.h"
#include "store/base/text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define BLOCK_BYTES ((size_t)64 << 10)
#define GZIP_SIGNATURE "\x1F\x8B"

/* Results shrink less than this, so more is refused without unpacking all 16 GiB of it. */
#define MAX_PACKING_RATIO 600
#define RATIO_CHECKED_FROM ((int64_t)64 << 20)

struct Stream {
    int descriptor;
    gzFile packed; /* NULL unless the content is gzipped; it then owns the descriptor */

    const char *name;
    GChecksum *checksum;
    int64_t file_bytes; /* 0 for a pipe */
    int64_t unpacked_bytes;

    GString *buffer;
    size_t unread; /* where the bytes not yet returned start */
    bool ended;
    bool after_carriage_return;
    int64_t line_number;
    char *repaired_line;
};

static bool refuse_size(const Stream *stream, GError **error)
{
    return error_false(error, ERROR_INPUT,
                       "'%s' holds more than %" PRId64 " GiB, the limit for one input; split it",
                       stream->name, MAX_UNPACKED_BYTES >> 30);
}

static bool check_size(const Stream *stream, GError **error)
{
    if (stream->unpacked_bytes > MAX_UNPACKED_BYTES)
        return refuse_size(stream, error);
    if (stream->packed && stream->unpacked_bytes > RATIO_CHECKED_FROM &&
        stream->unpacked_bytes / MAX_PACKING_RATIO > gzoffset(stream->packed))
        return error_false(error, ERROR_INPUT,
                           "'%s' unpacks to more than %d times its size, which is the limit; if it "
                           "does hold results, unpack it first",
                           stream->name, MAX_PACKING_RATIO);
    return true;
}

/* Gives less than a block only at the end. */
static bool read_plain(const Stream *stream, void *block, size_t *count, GError **error)
{
    for (*count = 0; *count < BLOCK_BYTES;) {
        ssize_t more = read(stream->descriptor, (char *)block + *count, BLOCK_BYTES - *count);
        if (more == 0)
            break;
        if (more < 0 && errno != EINTR)
            return error_errno(error, "read", stream->name);
        *count += (size_t)MAX(more, 0);
    }
    return true;
}

static bool read_packed(const Stream *stream, void *block, size_t *count, GError **error)
{
    *count = gzfread(block, 1, BLOCK_BYTES, stream->packed);
    int status = Z_OK;
    gzerror(stream->packed, &status);
    /* zlib passes over whatever follows the last member, whose final field is its size. */
    uint32_t size = 0;
    if (status == Z_OK && *count < BLOCK_BYTES &&
        (!read_all(stream->descriptor, &size, sizeof size, stream->file_bytes - 4) ||
         GUINT32_FROM_LE(size) > stream->unpacked_bytes + (int64_t)*count))
        status = Z_DATA_ERROR;
    return status == Z_OK ||
           error_false(error, ERROR_DAMAGED, "'%s' is a gzip file that is %s; copy it again",
                       stream->name, status == Z_BUF_ERROR ? "cut short" : "damaged");
}

/* Drops what was returned already, and appends one block. */
static bool read_block(Stream *stream, GError **error)
{
    GString *buffer = g_string_erase(stream->buffer, 0, (gssize)stream->unread);
    stream->unread = 0;
    size_t kept = buffer->len;
    char *block = g_string_set_size(buffer, kept + BLOCK_BYTES)->str + kept;
    size_t count = 0;
    if (!stream->ended && !(stream->packed ? read_packed(stream, block, &count, error)
                                           : read_plain(stream, block, &count, error)))
        return false;
    g_string_truncate(buffer, kept + count);
    g_checksum_update(stream->checksum, (const guchar *)block, (gssize)count);
    stream->unpacked_bytes += (int64_t)count;
    stream->ended = count < BLOCK_BYTES;
    return check_size(stream, error);
}

/* The ratio is known only of a file, so a pipe is copied to one. */
static bool copy_pipe(Stream *stream, GError **error)
{
    g_autofree char *path = NULL;
    int copy = g_file_open_tmp("ddlb-XXXXXX", &path, error);
    if (copy < 0)
        return false;
    g_unlink(path);
    bool ok = true;
    for (size_t size = 1; ok && size > 0;) {
        const char *bytes = NULL;
        ok = stream_read_bytes(stream, &bytes, &size, error) &&
             (write_all(copy, bytes, size) || error_errno(error, "write", path));
    }
    close(stream->descriptor);
    stream->descriptor = copy;
    stream->file_bytes = stream->unpacked_bytes;
    return ok;
}

static bool start_unpacking(Stream *stream, GError **error)
{
    if (lseek(stream->descriptor, 0, SEEK_CUR) != stream->unpacked_bytes &&
        !copy_pipe(stream, error))
        return false;
    stream->packed =
        lseek(stream->descriptor, 0, SEEK_SET) ? NULL : gzdopen(stream->descriptor, "rb");
    if (!stream->packed)
        return error_errno(error, "unpack", stream->name);
    g_checksum_reset(stream->checksum);
    stream->unread = stream->buffer->len;
    stream->unpacked_bytes = 0;
    stream->ended = false;
    return read_block(stream, error);
}

Stream *stream_open(int descriptor, const char *name, GError **error)
{
    g_autoptr(Stream) stream = g_new(Stream, 1);
    struct stat status;
    *stream = (Stream){
        .descriptor = descriptor,
        .name = name,
        .checksum = g_checksum_new(G_CHECKSUM_SHA256),
        .file_bytes = fstat(descriptor, &status) == 0 ? status.st_size : 0,
        .buffer = g_string_new(NULL),
    };
    if (!read_block(stream, error) ||
        (strncmp(stream->buffer->str, GZIP_SIGNATURE, strlen(GZIP_SIGNATURE)) == 0 &&
         !start_unpacking(stream, error)))
        return NULL;
    return g_steal_pointer(&stream);
}

void stream_free(Stream *stream)
{
    if (!stream)
        return;
    if (stream->packed)
        gzclose_r(stream->packed);
    else
        close(stream->descriptor);
    g_checksum_free(stream->checksum);
    g_string_free(stream->buffer, TRUE);
    g_free(stream->repaired_line);
    g_free(stream);
}

const char *stream_head(const Stream *stream, size_t *size)
{
    const char *head = text_skip_mark(stream->buffer->str);
    *size = stream->buffer->len - (size_t)(head - stream->buffer->str);
    return head;
}

bool stream_is_packed(const Stream *stream)
{
    return stream->packed != NULL;
}

/* Reads on until the unread bytes hold a line end or the rest of the content. */
static bool find_line_end(Stream *stream, size_t *length, GError **error)
{
    for (*length = 0;;) {
        const char *start = stream->buffer->str + stream->unread;
        size_t available = stream->buffer->len - stream->unread;
        if (available > 0 && stream->after_carriage_return) {
            stream->after_carriage_return = false;
            stream->unread += *start == '\n';
            continue;
        }
        *length += strcspn(start + *length, "\r\n");
        if (*length > MAX_LINE_BYTES)
            return error_false(error, ERROR_INPUT,
                               "'%s' line %" PRId64 " is longer than the limit of %zu MiB",
                               stream->name, stream->line_number + 1, MAX_LINE_BYTES >> 20);
        if (*length < available && start[*length] == '\0')
            ++*length;
        else if (*length < available || stream->ended)
            return true;
        else if (!read_block(stream, error))
            return false;
    }
}

bool stream_read_line(Stream *stream, char **line, GError **error)
{
    *line = NULL;
    size_t length = 0;
    if (stream->file_bytes > MAX_UNPACKED_BYTES)
        return refuse_size(stream, error);
    if (!find_line_end(stream, &length, error))
        return false;
    if (stream->unread == stream->buffer->len)
        return true;

    *line = stream->buffer->str + stream->unread;
    stream->after_carriage_return = (*line)[length] == '\r';
    (*line)[length] = '\0';
    stream->unread = MIN(stream->unread + length + 1, stream->buffer->len);
    stream->line_number++;
    if (!g_utf8_validate_len(*line, length, NULL)) {
        g_free(stream->repaired_line);
        *line = stream->repaired_line = g_utf8_make_valid(*line, (gssize)length);
    }
    *line = text_skip_mark(*line); /* on any line, since files get joined */
    return true;
}

int64_t stream_line_number(const Stream *stream)
{
    return stream->line_number;
}

bool stream_read_bytes(Stream *stream, const char **bytes, size_t *size, GError **error)
{
    if (stream->unread == stream->buffer->len && !read_block(stream, error))
        return false;
    *bytes = stream->buffer->str + stream->unread;
    *size = stream->buffer->len - stream->unread;
    stream->unread = stream->buffer->len;
    return true;
}

const char *stream_digest(Stream *stream)
{
    return g_checksum_get_string(stream->checksum);
}
