#include "store/analysis/launches/selection.h"

#define MAX_PATHS_NAMED 3

static void selected_run_free(gpointer data)
{
    SelectedRun *selected = data;
    g_ptr_array_unref(selected->cases);
    g_free(selected);
}

GPtrArray *selected_runs_new(void)
{
    return g_ptr_array_new_with_free_func(selected_run_free);
}

void selected_runs_add(GPtrArray *runs, const Run *run, GPtrArray *cases)
{
    SelectedRun *selected = g_new(SelectedRun, 1);
    *selected = (SelectedRun){run, g_ptr_array_ref(cases)};
    g_ptr_array_add(runs, selected);
}

static int compare_selected(gconstpointer a, gconstpointer b)
{
    return run_compare((*(const SelectedRun *const *)a)->run,
                       (*(const SelectedRun *const *)b)->run);
}

void selected_runs_sort(GPtrArray *runs)
{
    g_ptr_array_sort(runs, compare_selected);
}

bool selected_runs_check_dated(const GPtrArray *runs, const char *option, GError **error)
{
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = ((const SelectedRun *)runs->pdata[i])->run;
        if (run->started == NO_VALUE)
            return error_false(error, ERROR_INPUT,
                               "%s orders runs by start time, but run '%s' of '%s' has none; give "
                               "it one with --started in 'ddlb-store import' or 'relabel', or with "
                               "{started} in --from-path",
                               option, run_title(run), run->input ? run->input : "the input");
    }
    return true;
}

Selection *selection_load(const char *const *paths, const Inquiry *inquiry, GError **error)
{
    Dataset *dataset = input_read(paths, &(InputPlan){.hints = inquiry->hints}, error);
    if (!dataset)
        return NULL;

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; *paths; paths++)
        g_ptr_array_add(names, (gpointer)*paths);
    Selection *selection = g_new(Selection, 1);
    *selection = (Selection){
        .dataset = dataset,
        .name = text_list(names, MAX_PATHS_NAMED),
        .runs = selected_runs_new(),
        .skipped = skipped_describe(dataset->skipped),
    };
    if (treatment_of(inquiry->question)->uses[LAUNCH_LOST] == USE_AFTER_RERUN)
        selection->lost = skipped_find_lost(dataset->skipped);
    return selection;
}

bool selection_filter(Selection *selection, const Filter *filter, GError **error)
{
    bool has_cases = false;
    for (guint i = 0; i < selection->dataset->runs->len; i++) {
        const Run *run = selection->dataset->runs->pdata[i];
        g_autoptr(GPtrArray) cases = filter_cases(filter, run);
        has_cases |= run->cases->len > 0;
        if (cases->len)
            selected_runs_add(selection->runs, run, cases);
    }
    return selection->runs->len ||
           error_false(error, ERROR_INPUT,
                       "'%s' has no case%s; 'ddlb-store show' lists what it holds", selection->name,
                       has_cases ? " that matches --where" : "");
}

bool selection_keep_period(Selection *selection, Period period, GError **error)
{
    if (period.since == NO_VALUE && period.until == NO_VALUE)
        return true;
    if (!selected_runs_check_dated(selection->runs,
                                   period.since == NO_VALUE ? "--until" : "--since", error))
        return false;
    g_autoptr(GPtrArray) all = g_steal_pointer(&selection->runs);
    selection->runs = selected_runs_new();
    for (guint i = 0; i < all->len; i++) {
        const SelectedRun *selected = all->pdata[i];
        int64_t started = selected->run->started;
        if (started >= period.since && (period.until == NO_VALUE || started < period.until))
            selected_runs_add(selection->runs, selected->run, selected->cases);
    }
    g_autofree char *first =
        date_format(((const SelectedRun *)all->pdata[0])->run->started, DATE_ONLY);
    g_autofree char *last =
        date_format(((const SelectedRun *)all->pdata[all->len - 1])->run->started, DATE_ONLY);
    return selection->runs->len ||
           error_false(error, ERROR_INPUT,
                       "'%s' has no run between --since and --until; its runs are from %s to %s",
                       selection->name, first, last);
}

void selection_free(Selection *selection)
{
    if (!selection)
        return;
    g_ptr_array_unref(selection->runs);
    dataset_free(selection->dataset);
    g_free(selection->name);
    g_free(selection->skipped);
    g_free(selection);
}
