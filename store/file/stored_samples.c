#include "store/file/stored_samples.h"

#include "store/file/layout.h"

#include <errno.h>

/* One chunk is kept unpacked, since a call into HDF5 costs more than most measurements' samples. */
typedef struct {
    SampleSource source;
    Handle array;
    const char *path;
    size_t count;
    size_t chunk_start; /* SIZE_MAX for none */
    int64_t *chunk;
} StoredSamples;

static bool load_chunk(StoredSamples *stored, size_t start, GError **error)
{
    if (!stored->chunk)
        stored->chunk = g_new(int64_t, SAMPLES_PER_CHUNK);
    size_t count = MIN(SAMPLES_PER_CHUNK, stored->count - start);
    stored->chunk_start = SIZE_MAX;
    hdf5_forget_failures();
    bool whole = hdf5_array_read(stored->array, H5T_NATIVE_INT64, start, count, stored->chunk);
    if (!whole && hdf5_read_failed(stored->path, error))
        return false;
    const char *problem = whole ? NULL : "fail their checksum";
    for (size_t i = 0; !problem && i < count; i++)
        if (stored->chunk[i] < 0)
            problem = "include a negative time";
    if (problem)
        return error_false(error, ERROR_DAMAGED, "'%s' is damaged: its samples %zu to %zu %s",
                           stored->path, start, start + count - 1, problem);
    stored->chunk_start = start;
    return true;
}

static bool stored_read(SampleSource *source, int64_t position, size_t count, int64_t *samples,
                        GError **error)
{
    StoredSamples *stored = (StoredSamples *)source;
    for (size_t done = 0; done < count;) {
        size_t index = (size_t)position + done;
        size_t within = index % SAMPLES_PER_CHUNK;
        if (stored->chunk_start != index - within && !load_chunk(stored, index - within, error))
            return false;
        size_t taken = MIN(count - done, SAMPLES_PER_CHUNK - within);
        memcpy(samples + done, stored->chunk + within, taken * sizeof *samples);
        done += taken;
    }
    return true;
}

static void stored_free(SampleSource *source)
{
    StoredSamples *stored = (StoredSamples *)source;
    handle_close(&stored->array);
    g_free(stored->chunk);
    g_free(stored);
}

SampleSource *stored_samples_open(Handle file, const char *path, size_t *count, GError **error)
{
    Handle array = hdf5_array_open(file, SAMPLES_ARRAY, count, error);
    if (array < 0)
        return NULL;
    g_auto(Handle) type = H5Dget_type(array);
    if (H5Tequal(type, H5T_STD_I64LE) <= 0) {
        handle_close(&array);
        error_set(error, ERROR_DAMAGED, "its samples are not 64-bit integers");
        return NULL;
    }
    StoredSamples *stored = g_new(StoredSamples, 1);
    *stored = (StoredSamples){
        .source = {.read = stored_read, .free = stored_free},
        .array = array,
        .path = intern(path),
        .count = *count,
        .chunk_start = SIZE_MAX,
    };
    return &stored->source;
}
