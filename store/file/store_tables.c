#include "store/file/store_tables.h"

#include "store/base/secrets.h"
#include "store/file/layout.h"
#include "store/file/store_file.h"
#include "store/file/stored_samples.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const char signature[] = "\211HDF\r\n\032\n";
#define SIGNATURE_SIZE (sizeof signature - 1)

typedef struct {
    Dataset *dataset;
    const char *path;
    GPtrArray *cases; /* RunCase, by row */
    SampleSource *samples;
    size_t sample_count;
} Reader;

static void *row_in(const GPtrArray *rows, int64_t row)
{
    return row >= 0 && row < rows->len ? rows->pdata[row] : NULL;
}

static const char *take_run(void *data, const void *cells)
{
    Reader *reader = data;
    const RunRow *row = cells;
    int64_t started = NO_VALUE;
    if (!row->id || !row->state || !row->cluster || row->revision < 0 || row->continuations < 0)
        return "is incomplete";
    if (row->revision > G_MAXINT32 || row->continuations > G_MAXINT32)
        return "holds a number that is out of range";
    if (row->started && !instant_parse(row->started, &started, NULL))
        return "has a start time that is no date";
    if (dataset_find_run(reader->dataset, row->id))
        return "repeats a run";

    Run *run = run_new(row->id, row->origin);
    run->name = row->name;
    run->state = row->state;
    run->started = started;
    run->cluster = row->cluster;
    run->revision = row->revision;
    run->rounds = row->rounds;
    run->continuations = row->continuations;
    run->shared_gpu = row->shared_gpu > 0;
    run->input = reader->path;
    dataset_add_run(reader->dataset, run);
    return NULL;
}

static const char *take_label(void *data, const void *cells)
{
    const LabelRow *row = cells;
    Run *run = row_in(((Reader *)data)->dataset->runs, row->run);
    if (!run || !row->label.key)
        return "names no run or no key";
    run_set_label(run, row->label.key, row->label.value ? row->label.value : "");
    return NULL;
}

static const char *take_case(void *data, const void *cells)
{
    Reader *reader = data;
    const CaseRow *row = cells;
    Run *run = row_in(reader->dataset->runs, row->run);
    if (!run || !row->key.primitive)
        return "names no run or no primitive";
    guint known = run->cases->len;
    g_ptr_array_add(reader->cases, run_plan_interned_case(run, &row->key));
    return run->cases->len > known ? NULL : "repeats a case";
}

static bool samples_exist(const Reader *reader, const Measurement *measurement)
{
    size_t start = (size_t)measurement->sample_position;
    return sample_shape_is_valid(measurement->iterations, measurement->sample_ranks) &&
           measurement->sample_position >= 0 && start <= reader->sample_count &&
           measurement_sample_count(measurement) <= reader->sample_count - start;
}

static const char *take_measurement(void *data, const void *cells)
{
    Reader *reader = data;
    const MeasurementRow *row = cells;
    Measurement measurement = row->measurement;
    RunCase *run_case = row_in(reader->cases, row->run_case);
    if (!run_case || !measurement.status || measurement.round < 0)
        return "names no case, round or status";
    if (measurement_is(&measurement, STATUS_OK) && isnan(measurement.summary.mean_us) &&
        isnan(measurement.summary.median_us))
        return "is ok but has no time";
    if (measurement_has_samples(&measurement)) {
        if (!samples_exist(reader, &measurement))
            return "points at samples that are not there";
        measurement.samples = reader->samples;
    }
    measurement.input = reader->path;
    measurement.reason = secrets_hide(measurement.reason);
    return run_case_add(run_case, &measurement) ? NULL : "repeats a round";
}

static const char *take_fact(void *data, const void *cells)
{
    Reader *reader = data;
    const FactRow *row = cells;
    Run *run = row_in(reader->dataset->runs, row->run);
    Fact fact = row->fact;
    fact.run_case = row_in(reader->cases, row->run_case);
    if (!run || !fact.kind || !fact.name)
        return "names no run, kind or name";
    if (row->run_case != NO_VALUE &&
        (!fact.run_case || run_find_case(run, &fact.run_case->key) != fact.run_case))
        return "names a case that its run lacks";
    if (!fact.text)
        fact.text = intern("");
    run_add_fact(run, &fact);
    return NULL;
}

static bool check_version(Handle file, GError **error)
{
    htri_t is_store = H5Aexists(file, VERSION_ATTRIBUTE);
    if (is_store == 0)
        return error_false(error, ERROR_INPUT, "it is an HDF5 file, but not one of ddlb's");
    g_auto(Handle) attribute = H5Aopen(file, VERSION_ATTRIBUTE, H5P_DEFAULT);
    g_auto(Handle) space = H5Aget_space(attribute);
    int64_t version = 0;
    if (H5Sget_simple_extent_npoints(space) != 1 ||
        H5Aread(attribute, H5T_NATIVE_INT64, &version) < 0 || version < 1)
        return error_false(error, ERROR_DAMAGED, "its format version cannot be read");
    if (version > STORE_FORMAT_VERSION)
        return error_false(error, ERROR_INPUT,
                           "it has format version %" PRId64
                           " and this release reads up to %d, so upgrade ddlb",
                           version, STORE_FORMAT_VERSION);
    return true;
}

/* Tables compress so well that a small file can declare more than any machine holds. */
static bool check_size(Handle file, GError **error)
{
    size_t bytes = 0;
    for (const StoredTable *const *table = store_tables; *table; table++) {
        size_t rows = 0;
        g_auto(Handle) array = hdf5_array_open(file, (*table)->name, &rows, error);
        if (array < 0)
            return false;
        if (rows > (*table)->max_rows)
            return error_false(error, ERROR_INPUT,
                               "it has %zu %s, and the limit for a store is %zu", rows,
                               (*table)->name, (*table)->max_rows);
        bytes += rows * (*table)->memory_per_row;
    }
    g_autofree void *trial = g_try_malloc(bytes + 1);
    return trial ||
           error_false(
               error, ERROR_INPUT,
               "its tables need about %zu MiB, which is more memory than this process may have",
               bytes >> 20);
}

static bool read_tables(const char *path, Dataset *dataset, GError **error)
{
    g_auto(Handle) file = hdf5_open(path);
    if (file < 0)
        return error_false(error, ERROR_DAMAGED, "it is cut short, or its header is corrupt");
    if (!check_version(file, error))
        return false;

    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    Reader reader = {.dataset = dataset, .path = intern(path), .cases = cases};
    reader.samples = stored_samples_open(file, path, &reader.sample_count, error);
    if (!reader.samples)
        return false;
    dataset_add_source(dataset, reader.samples);
    return check_size(file, error) && table_read(file, &runs_table, take_run, &reader, error) &&
           table_read(file, &labels_table, take_label, &reader, error) &&
           table_read(file, &cases_table, take_case, &reader, error) &&
           table_read(file, &measurements_table, take_measurement, &reader, error) &&
           table_read(file, &facts_table, take_fact, &reader, error);
}

bool store_file_has_signature(const void *head, size_t size)
{
    return size >= SIGNATURE_SIZE && memcmp(head, signature, SIGNATURE_SIZE) == 0;
}

static bool check_signature(const char *path, GError **error)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return error_errno(error, "read", path);
    char head[SIGNATURE_SIZE];
    size_t size = fread(head, 1, sizeof head, stream);
    bool is_readable = !ferror(stream) || error_errno(error, "read", path);
    fclose(stream);
    if (is_readable && !store_file_has_signature(head, size))
        return error_false(error, ERROR_INPUT, "'%s' is not a ddlb store: %s", path,
                           size ? "it does not start as HDF5 does" : "it is empty");
    return is_readable;
}

Dataset *store_tables_read(const char *path, GError **error)
{
    if (!check_signature(path, error))
        return NULL;
    g_autoptr(Dataset) dataset = dataset_new();
    GError *problem = NULL;
    hdf5_forget_failures();
    if (read_tables(path, dataset, &problem))
        return g_steal_pointer(&dataset);
    if (hdf5_read_failed(path, error)) {
        g_error_free(problem);
        return NULL;
    }
    if (error_is(problem, ERROR_DAMAGED))
        g_propagate_prefixed_error(error, problem, "'%s' is damaged: ", path);
    else
        g_propagate_prefixed_error(error, problem, "cannot read '%s': ", path);
    return NULL;
}

static const char *find_id(void *wanted, const void *cells)
{
    if (((const RunRow *)cells)->id == *(const char **)wanted)
        *(const char **)wanted = NULL;
    return NULL;
}

bool store_tables_have_run(const char *path, const char *id)
{
    g_auto(Handle) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? hdf5_open(path) : H5I_INVALID_HID;
    return file >= 0 && table_read(file, &runs_table, find_id, &id, NULL) && !id;
}
