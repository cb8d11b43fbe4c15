#include "store/formats/export/extract.h"

Extract *extract_new(const Dataset *dataset, const Filter *filter, GError **error)
{
    if (!filter_check(filter, &dataset, 1, error))
        return NULL;
    Extract *extract = g_new(Extract, 1);
    *extract = (Extract){g_new0(Excerpt, dataset->runs->len), .count = 0};
    for (guint i = 0; i < dataset->runs->len; i++) {
        const Run *run = dataset->runs->pdata[i];
        if (filter_matches_run(filter, run))
            extract->excerpts[extract->count++] = (Excerpt){run, filter_cases(filter, run)};
    }
    return extract;
}

void extract_free(Extract *extract)
{
    if (!extract)
        return;
    for (size_t i = 0; i < extract->count; i++)
        g_ptr_array_unref(extract->excerpts[i].cases);
    g_clear_pointer(&extract->best, g_hash_table_unref);
    g_free(extract->excerpts);
    g_free(extract);
}

bool extract_next(const Extract *extract, ExtractCursor *visit)
{
    for (; visit->run_index < extract->count; visit->run_index++, visit->case_index = 0) {
        const Excerpt *excerpt = &extract->excerpts[visit->run_index];
        for (; visit->case_index < excerpt->cases->len; visit->case_index++) {
            const RunCase *run_case = excerpt->cases->pdata[visit->case_index];
            if (visit->next_measurement < run_case->measurements->len) {
                visit->run = excerpt->run;
                visit->run_case = run_case;
                visit->key = &run_case->key;
                visit->measurement = run_case_at(run_case, visit->next_measurement++);
                return true;
            }
            visit->next_measurement = 0;
        }
    }
    return false;
}

GPtrArray *extract_label_keys(const Extract *extract)
{
    GPtrArray *keys = g_ptr_array_new();
    for (size_t i = 0; i < extract->count; i++) {
        const GArray *labels = extract->excerpts[i].run->labels;
        for (guint j = 0; j < labels->len; j++)
            g_ptr_array_add(keys, (gpointer)g_array_index(labels, Label, j).key);
    }
    texts_sort_unique(keys);
    return keys;
}

int extract_standing(const Extract *extract, const RunCase *run_case)
{
    return extract->best ? GPOINTER_TO_INT(g_hash_table_lookup(extract->best, run_case)) : 0;
}
