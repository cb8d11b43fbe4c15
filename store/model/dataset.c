#include "store/model/dataset.h"

#define MAX_SKIPPED_NAMED 5

static void free_run(gpointer run)
{
    run_free(run);
}

static void free_source(gpointer data)
{
    SampleSource *source = data;
    source->free(source);
}

const SkippedInput *skipped_find_lost(const GArray *skipped)
{
    for (guint i = 0; skipped && i < skipped->len; i++)
        if (g_array_index(skipped, SkippedInput, i).is_lost)
            return &g_array_index(skipped, SkippedInput, i);
    return NULL;
}

char *skipped_describe(const GArray *skipped)
{
    if (!skipped || skipped->len == 0)
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (int lost = 1; lost >= 0; lost--)
        for (guint i = 0; i < skipped->len; i++) {
            const SkippedInput *input = &g_array_index(skipped, SkippedInput, i);
            if (input->is_lost == lost)
                g_ptr_array_add(names, g_strdup_printf("'%s' (%s)", input->path, input->why));
        }
    g_autofree char *list = text_list(names, MAX_SKIPPED_NAMED);
    return g_strdup_printf("%u file%s: %s", names->len, text_plural(names->len), list);
}

Dataset *dataset_new(void)
{
    Dataset *dataset = g_new(Dataset, 1);
    *dataset = (Dataset){
        .runs = g_ptr_array_new_with_free_func(free_run),
        .skipped = g_array_new(FALSE, FALSE, sizeof(SkippedInput)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .run_index = g_hash_table_new(g_str_hash, g_str_equal),
        .sources = g_ptr_array_new_with_free_func(free_source),
    };
    return dataset;
}

void dataset_free(Dataset *dataset)
{
    if (!dataset)
        return;
    g_hash_table_unref(dataset->run_index);
    g_ptr_array_unref(dataset->runs);
    g_array_unref(dataset->skipped);
    g_ptr_array_unref(dataset->warnings);
    g_ptr_array_unref(dataset->sources);
    g_free(dataset);
}

Run *dataset_find_run(const Dataset *dataset, const char *id)
{
    return g_hash_table_lookup(dataset->run_index, id);
}

void dataset_add_run(Dataset *dataset, Run *run)
{
    g_assert(!dataset_find_run(dataset, run->id));
    g_hash_table_insert(dataset->run_index, (gpointer)run->id, run);
    g_ptr_array_add(dataset->runs, run);
}

void dataset_add_source(Dataset *dataset, SampleSource *source)
{
    g_ptr_array_add(dataset->sources, source);
}

static bool keep_in_spool(Dataset *dataset, Measurement *measurement, const int64_t *samples,
                          GError **error)
{
    if (!dataset->spool) {
        dataset->spool = spool_new(error);
        if (!dataset->spool)
            return false;
        dataset_add_source(dataset, dataset->spool);
    }
    measurement->samples = dataset->spool;
    return spool_append(dataset->spool, samples, measurement_sample_count(measurement),
                        &measurement->sample_position, error);
}

bool dataset_attach_samples(Dataset *dataset, Measurement *measurement, const int64_t *samples,
                            int64_t iterations, int64_t sample_ranks, GError **error)
{
    return measurement_summarise(measurement, samples, iterations, sample_ranks, error) &&
           keep_in_spool(dataset, measurement, samples, error);
}

bool dataset_copy_samples(Dataset *dataset, Measurement *measurement, GError **error)
{
    g_autofree int64_t *samples = measurement_read_samples(measurement, error);
    return samples && keep_in_spool(dataset, measurement, samples, error);
}

void dataset_warn(Dataset *dataset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(dataset->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static int compare_runs(gconstpointer a, gconstpointer b)
{
    return run_compare(*(const Run *const *)a, *(const Run *const *)b);
}

void dataset_sort(Dataset *dataset)
{
    g_ptr_array_sort(dataset->runs, compare_runs);
    for (guint i = 0; i < dataset->runs->len; i++)
        run_sort(dataset->runs->pdata[i]);
}

bool dataset_next(const Dataset *dataset, Cursor *cursor)
{
    for (; cursor->run_index < dataset->runs->len; cursor->run_index++, cursor->case_index = 0) {
        cursor->run = dataset->runs->pdata[cursor->run_index];
        for (; cursor->case_index < cursor->run->cases->len; cursor->case_index++) {
            cursor->run_case = cursor->run->cases->pdata[cursor->case_index];
            if (cursor->next_measurement < cursor->run_case->measurements->len) {
                cursor->measurement = run_case_at(cursor->run_case, cursor->next_measurement++);
                return true;
            }
            cursor->next_measurement = 0;
        }
    }
    return false;
}
