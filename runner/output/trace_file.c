#include "runner/output/trace_file.h"

#include "store/base/output_file.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>

/* Queue q is thread q + 1, below a track that names the case. */
#define CASE_TRACK 0

struct TraceFile {
    FILE *stream; /* a file with no name, so that a killed job leaves no draft */
    int failure;  /* the errno of the first write that failed */
    bool has_events;
    int64_t cursor;         /* where the next case starts */
    unsigned *named_tracks; /* for each rank, a bit for each track */
};

static void note_write(TraceFile *file, bool written)
{
    if (!written && !file->failure)
        file->failure = errno ? errno : EIO;
}

TraceFile *trace_file_new(const char *path, GError **error)
{
    g_autoptr(TraceFile) file = g_new0(TraceFile, 1);
    g_autoptr(OutputFile) scratch = output_file_new(path, error);
    if (!scratch)
        return NULL;
    file->stream = fopen(output_file_draft(scratch), "w+e");
    if (!file->stream) {
        error_set_errno(error, "write", path);
        return NULL;
    }
    note_write(file, fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", file->stream) >= 0);
    return g_steal_pointer(&file);
}

/* Takes the event over. */
static void write_event(TraceFile *file, json_t *event)
{
    note_write(file,
               fputs(file->has_events ? ",\n" : "\n", file->stream) >= 0 &&
                   json_dumpf(event, file->stream, JSON_COMPACT | JSON_REAL_PRECISION(15)) == 0);
    file->has_events = true;
    json_decref(event);
}

static void write_name(TraceFile *file, const char *kind, int rank, int track, const char *name)
{
    write_event(file, json_pack("{ss ss si si s{ss}}", "ph", "M", "name", kind, "pid", rank, "tid",
                                track, "args", "name", name));
}

static void name_track(TraceFile *file, int rank, int track)
{
    if (file->named_tracks[rank] & 1U << track)
        return;
    file->named_tracks[rank] |= 1U << track;
    int queue = track - 1;
    g_autofree char *name =
        track == CASE_TRACK
            ? g_strdup_printf("rank %d", rank)
            : g_strdup_printf("queue %d%s", queue, queue == QUEUE_URGENT ? " (urgent)" : "");
    if (track == CASE_TRACK)
        write_name(file, "process_name", rank, track, name);
    write_name(file, "thread_name", rank, track, track == CASE_TRACK ? "case" : name);
}

/* Takes `details` over. */
static void write_slice(TraceFile *file, int rank, int track, const char *name,
                        const char *category, Span span, json_t *details)
{
    name_track(file, rank, track);
    write_event(file, json_pack("{ss ss ss si si sf sf so}", "ph", "X", "name", name, "cat",
                                category, "pid", rank, "tid", track, "ts",
                                (double)(file->cursor + span.start) / 1e3, "dur",
                                (double)(span.end - span.start) / 1e3, "args", details));
}

static json_t *details_of(const Slice *slice)
{
    const Step *step = &slice->step;
    json_int_t bytes = slice->bytes;
    if (step->kind == STEP_GEMM)
        return json_pack("{sI}", "rows", (json_int_t)slice->rows);
    if (step->kind == STEP_AWAIT)
        return json_object();
    if (step->kind == STEP_PUSH)
        return json_pack("{sI si}", "bytes", bytes, "to", step->peer);
    if (step->transfer == TRANSFER_EXCHANGE)
        return json_pack("{sI si si}", "bytes", bytes, "to", step->peer, "from", step->source);
    if (step->transfer == TRANSFER_BROADCAST || step->transfer == TRANSFER_REDUCE)
        return json_pack("{sI si}", "bytes", bytes, "root", step->peer);
    return json_pack("{sI}", "bytes", bytes);
}

void trace_file_add(void *trace_file, const char *title, const char *explanation,
                    const GPtrArray *ranks)
{
    TraceFile *file = trace_file;
    if (!file->named_tracks)
        file->named_tracks = g_new0(unsigned, ranks->len);
    int64_t longest = 0;
    for (int rank = 0; rank < (int)ranks->len; rank++) {
        size_t size = 0;
        const Slice *slices = g_bytes_get_data(ranks->pdata[rank], &size);
        Span whole = {0, 0};
        for (size_t i = 0; i < size / sizeof *slices; i++) {
            const Step *step = &slices[i].step;
            write_slice(file, rank, step->queue + 1, step_name(step),
                        step_involves_peers(step) ? "communication" : "compute", slices[i].span,
                        details_of(&slices[i]));
            whole.end = MAX(whole.end, slices[i].span.end);
        }
        write_slice(file, rank, CASE_TRACK, title, "case", whole,
                    json_pack("{ss*}", "explanation", explanation));
        longest = MAX(longest, whole.end);
    }
    file->cursor += longest + longest / 10 + 1000; /* with a gap that can be seen */
}

static bool copy_into_place(TraceFile *file, const char *path, GError **error)
{
    g_autoptr(OutputFile) output = output_file_new(path, error);
    if (!output)
        return false;
    char block[1 << 16];
    while (!feof(file->stream)) {
        size_t size = fread(block, 1, sizeof block, file->stream);
        if (ferror(file->stream))
            return error_errno(error, "write", path);
        if (!output_file_append(output, block, size, error))
            return false;
    }
    return output_file_publish(output, error);
}

bool trace_file_publish(TraceFile *file, const char *path, GError **error)
{
    note_write(file, fputs("\n]}\n", file->stream) >= 0);
    note_write(file, fflush(file->stream) == 0 && fseek(file->stream, 0, SEEK_SET) == 0);
    if (!file->failure)
        return copy_into_place(file, path, error);
    errno = file->failure;
    return error_errno(error, "write", path);
}

void trace_file_free(TraceFile *file)
{
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    g_free(file->named_tracks);
    g_free(file);
}
