#include "store/base/output_file.h"
#include "store/base/program.h"
#include "store/file/journal.h"
#include "store/file/layout.h"
#include "store/file/store_extras.h"
#include "store/file/store_file.h"
#include "store/file/store_tables.h"

#include <errno.h>

typedef struct {
    const Dataset *dataset;
    GHashTable *case_rows; /* RunCase -> its row */
} Content;

/* A place in one of the arrays that each run has. */
typedef struct {
    guint run;
    guint item;
} RunPosition;

typedef struct {
    Cursor cursor;
    int64_t samples_before;
} MeasurementPosition;

static int64_t case_row(const Content *content, const RunCase *run_case)
{
    return run_case ? GPOINTER_TO_INT(g_hash_table_lookup(content->case_rows, run_case)) : NO_VALUE;
}

static bool next_run(const void *data, void *position, void *row)
{
    const GPtrArray *runs = ((const Content *)data)->dataset->runs;
    guint *index = position;
    if (*index == runs->len)
        return false;
    const Run *run = runs->pdata[(*index)++];
    g_autofree char *started = instant_format(run->started);
    bool is_folded = run->has_journal && g_str_equal(run->state, RUN_OPEN);
    *(RunRow *)row = (RunRow){
        .id = run->id,
        .name = run->name,
        .origin = run->origin,
        .state = is_folded ? RUN_STOPPED : run->state,
        .started = intern(started),
        .cluster = run->cluster,
        .revision = run->revision,
        .rounds = run->rounds,
        .continuations = run->continuations,
        .shared_gpu = run->shared_gpu,
    };
    return true;
}

/* Moves on to the first run that has an item left, and returns it; NULL at the end. */
static const Run *seek_item(const Content *content, RunPosition *at, guint (*count)(const Run *))
{
    const GPtrArray *runs = content->dataset->runs;
    for (; at->run < runs->len; *at = (RunPosition){.run = at->run + 1})
        if (at->item < count(runs->pdata[at->run]))
            return runs->pdata[at->run];
    return NULL;
}

static guint label_count(const Run *run)
{
    return run->labels->len;
}

static guint case_count(const Run *run)
{
    return run->cases->len;
}

static guint fact_count(const Run *run)
{
    return run->facts->len;
}

static bool next_label(const void *data, void *position, void *row)
{
    RunPosition *at = position;
    const Run *run = seek_item(data, at, label_count);
    if (run)
        *(LabelRow *)row = (LabelRow){at->run, g_array_index(run->labels, Label, at->item++)};
    return run != NULL;
}

static bool next_case(const void *data, void *position, void *row)
{
    RunPosition *at = position;
    const Run *run = seek_item(data, at, case_count);
    if (run)
        *(CaseRow *)row = (CaseRow){at->run, ((RunCase *)run->cases->pdata[at->item++])->key};
    return run != NULL;
}

static bool next_fact(const void *data, void *position, void *row)
{
    RunPosition *at = position;
    const Run *run = seek_item(data, at, fact_count);
    if (!run)
        return false;
    const Fact *fact = run->facts->pdata[at->item++];
    *(FactRow *)row = (FactRow){at->run, case_row(data, fact->run_case), *fact};
    return true;
}

static bool next_measurement(const void *data, void *position, void *row)
{
    const Content *content = data;
    MeasurementPosition *at = position;
    if (!dataset_next(content->dataset, &at->cursor))
        return false;
    MeasurementRow *filled = row;
    *filled = (MeasurementRow){case_row(content, at->cursor.run_case), *at->cursor.measurement};
    size_t count = measurement_sample_count(&filled->measurement);
    filled->measurement.sample_position = count ? at->samples_before : NO_VALUE;
    at->samples_before += (int64_t)count;
    return true;
}

static bool write_tables(Handle file, const Dataset *dataset, GError **error)
{
    g_autoptr(GHashTable) case_rows = g_hash_table_new(NULL, NULL);
    Content content = {dataset, case_rows};
    const Run *run = NULL;
    for (RunPosition at = {0}; (run = seek_item(&content, &at, case_count)); at.item++)
        g_hash_table_insert(case_rows, run->cases->pdata[at.item],
                            GUINT_TO_POINTER(g_hash_table_size(case_rows)));

    return table_write(file, &runs_table, next_run, &content, sizeof(guint), error) &&
           table_write(file, &labels_table, next_label, &content, sizeof(RunPosition), error) &&
           table_write(file, &cases_table, next_case, &content, sizeof(RunPosition), error) &&
           table_write(file, &measurements_table, next_measurement, &content,
                       sizeof(MeasurementPosition), error) &&
           table_write(file, &facts_table, next_fact, &content, sizeof(RunPosition), error);
}

/* Gathers samples into whole chunks, so that each is compressed once. */
typedef struct {
    Handle array;
    size_t total;
    size_t done;
    int64_t *chunk;
} SampleWriter;

static bool append_samples(SampleWriter *writer, const int64_t *samples, size_t count)
{
    while (count) {
        size_t filled = writer->done % SAMPLES_PER_CHUNK;
        size_t taken = MIN(count, SAMPLES_PER_CHUNK - filled);
        memcpy(writer->chunk + filled, samples, taken * sizeof *samples);
        filled += taken;
        writer->done += taken;
        if ((filled == SAMPLES_PER_CHUNK || writer->done == writer->total) &&
            !hdf5_array_write(writer->array, H5T_NATIVE_INT64, writer->done - filled, filled,
                              writer->chunk))
            return false;
        samples += taken;
        count -= taken;
    }
    return true;
}

static bool write_samples(Handle file, const Dataset *dataset, GError **error)
{
    size_t total = 0;
    for (Cursor at = {0}; dataset_next(dataset, &at);)
        total += measurement_sample_count(at.measurement);

    g_auto(Handle) array =
        hdf5_array_create(file, SAMPLES_ARRAY, H5T_STD_I64LE, total, SAMPLES_PER_CHUNK);
    g_autofree int64_t *chunk = g_new(int64_t, SAMPLES_PER_CHUNK);
    SampleWriter writer = {.array = array, .total = total, .chunk = chunk};
    for (Cursor at = {0}; dataset_next(dataset, &at);) {
        if (!measurement_has_samples(at.measurement))
            continue;
        g_autofree int64_t *samples = measurement_read_samples(at.measurement, error);
        if (!samples)
            return false;
        if (!append_samples(&writer, samples, measurement_sample_count(at.measurement)))
            return hdf5_write_failed(error);
    }
    return hdf5_finish(&array) || hdf5_write_failed(error);
}

static bool write_version(Handle file)
{
    g_auto(Handle) scalar = H5Screate(H5S_SCALAR);
    g_auto(Handle) attribute =
        H5Acreate2(file, VERSION_ATTRIBUTE, H5T_STD_I64LE, scalar, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, H5T_NATIVE_INT64, &(int64_t){STORE_FORMAT_VERSION}) >= 0;
}

static bool keeps_extras(const char *old_path, const Dataset *dataset)
{
    return dataset->continues_file && g_file_test(old_path, G_FILE_TEST_EXISTS);
}

/* A file that failed is left open: HDF5 2 crashes if it is closed after one of its arrays could
 * not be. */
static bool write_draft(const char *path, const char *old_path, const Dataset *dataset,
                        GError **error)
{
    errno = 0;
    Handle file = hdf5_create(path);
    if (file < 0 || !write_version(file))
        return hdf5_write_failed(error);
    return write_tables(file, dataset, error) && write_samples(file, dataset, error) &&
           (!keeps_extras(old_path, dataset) || store_extras_copy(old_path, file, error)) &&
           (hdf5_finish(&file) || hdf5_write_failed(error));
}

bool store_file_check_extras(const Lock *lock, const Dataset *dataset, GError **error)
{
    const char *path = lock_store_path(lock);
    if (!keeps_extras(path, dataset) || store_extras_copy(path, H5I_INVALID_HID, error))
        return true;
    g_prefix_error(error, "cannot write '%s': ", path);
    return false;
}

/* A journal whose store was moved away is the only copy of its measurements. */
static bool keep_stray_journal(const char *path, GError **error)
{
    const char *id = journal_run_id(path);
    if (!id || store_tables_have_run(path, id))
        return true;
    g_autofree char *aside = journal_keep(path, error);
    if (aside)
        program_warn("the journal beside '%s' is not that store's, and is kept as '%s'; to use it, "
                     "name it after its own store, with " JOURNAL_SUFFIX " at the end",
                     path, aside);
    return aside != NULL;
}

bool store_file_write(const Lock *lock, Dataset *dataset, GError **error)
{
    const char *path = lock_store_path(lock);
    dataset_sort(dataset);
    g_autoptr(OutputFile) output =
        lock_check(lock, error) ? output_file_new_locked(path, path, error) : NULL;
    if (!output)
        return false;
    if (!write_draft(output_file_draft(output), path, dataset, error)) {
        g_prefix_error(error, "cannot write '%s': ", path);
        return false;
    }
    dataset->continues_file = true;
    return lock_check(lock, error) && keep_stray_journal(path, error) &&
           output_file_publish(output, error) && journal_remove(path, error);
}
