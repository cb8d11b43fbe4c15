#include "store/formats/import/raw_times.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define BATCH_SIZE ((size_t)1 << 19)

/* Ranks times measurements whose iterations are counted here, for want of an iteration column. */
#define MAX_COUNTERS 8000000

/* The fields are in sorting order. */
typedef struct {
    uint32_t measurement;
    uint32_t iteration;
    int64_t rank; /* or NO_VALUE */
    int64_t line;
    int64_t ns;
} RawTime;

#define WORDS_PER_TIME (sizeof(RawTime) / sizeof(int64_t))

/* One measurement's part of a batch on disk, so that memory holds one measurement at a time. */
typedef struct {
    int64_t position;
    size_t count;
} Stretch;

typedef struct {
    RunCase *run_case;
    int64_t round;
    uint32_t index;
    size_t count;
    GSList *stretches; /* the newest first */
} Target;

typedef struct {
    uint32_t measurement;
    int32_t rank;
    uint32_t next_iteration;
} Counter;

struct RawTimes {
    Import *import;
    GPtrArray *targets;
    GHashTable *target_set;
    Target *selected;
    GHashTable *counters;
    GArray *pending; /* RawTime */
    SampleSource *spool;
    bool warned_of_ranks;
};

/* One measurement's samples. */
typedef struct {
    const Target *target;
    GArray *ranks; /* int64_t: those of the first iteration, which all must have */
    int64_t iterations;
    RawTime last;
    int64_t *samples;
    size_t count;
} Grid;

static guint hash_target(gconstpointer data)
{
    const Target *target = data;
    return g_direct_hash(target->run_case) + (guint)target->round * 1000003U;
}

static gboolean targets_equal(gconstpointer first, gconstpointer second)
{
    const Target *a = first;
    const Target *b = second;
    return a->run_case == b->run_case && a->round == b->round;
}

static guint hash_counter(gconstpointer data)
{
    const Counter *counter = data;
    return counter->measurement * 1000003U + (guint)counter->rank;
}

static gboolean counters_equal(gconstpointer first, gconstpointer second)
{
    const Counter *a = first;
    const Counter *b = second;
    return a->measurement == b->measurement && a->rank == b->rank;
}

static void target_free(gpointer target)
{
    g_slist_free_full(((Target *)target)->stretches, g_free);
    g_free(target);
}

RawTimes *raw_times_new(Import *import)
{
    RawTimes *times = g_new(RawTimes, 1);
    *times = (RawTimes){
        .import = import,
        .targets = g_ptr_array_new_with_free_func(target_free),
        .target_set = g_hash_table_new(hash_target, targets_equal),
        .counters = g_hash_table_new_full(hash_counter, counters_equal, g_free, NULL),
        .pending = g_array_new(FALSE, FALSE, sizeof(RawTime)),
    };
    return times;
}

void raw_times_free(RawTimes *times)
{
    if (!times)
        return;
    g_hash_table_unref(times->target_set);
    g_ptr_array_unref(times->targets);
    g_hash_table_unref(times->counters);
    g_array_unref(times->pending);
    if (times->spool)
        times->spool->free(times->spool);
    g_free(times);
}

void raw_times_select(RawTimes *times, RunCase *run_case, int64_t round)
{
    Target wanted = {run_case, round, .index = times->targets->len};
    Target *target = g_hash_table_lookup(times->target_set, &wanted);
    if (!target) {
        target = g_memdup2(&wanted, sizeof wanted);
        g_ptr_array_add(times->targets, target);
        g_hash_table_add(times->target_set, target);
    }
    times->selected = target;
}

static uint32_t count_iteration(RawTimes *times, int64_t rank)
{
    Counter wanted = {times->selected->index, (int32_t)rank, 0};
    Counter *counter = g_hash_table_lookup(times->counters, &wanted);
    if (!counter) {
        counter = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(times->counters, counter);
    }
    return counter->next_iteration++;
}

static int compare_times(const void *first, const void *second)
{
    const RawTime *a = first;
    const RawTime *b = second;
    if (a->measurement != b->measurement)
        return a->measurement < b->measurement ? -1 : 1;
    if (a->iteration != b->iteration)
        return a->iteration < b->iteration ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

/* Most files are in order, and qsort would take as much memory again. */
static void sort_times(RawTime *all, size_t count)
{
    size_t ordered = 1;
    while (ordered < count && compare_times(&all[ordered - 1], &all[ordered]) < 0)
        ordered++;
    if (ordered < count)
        qsort(all, count, sizeof *all, compare_times);
}

static bool spill(RawTimes *times, GError **error)
{
    RawTime *all = (RawTime *)times->pending->data;
    sort_times(all, times->pending->len);
    for (size_t first = 0, end = 0; first < times->pending->len; first = end) {
        while (end < times->pending->len && all[end].measurement == all[first].measurement)
            end++;
        Stretch stretch = {.count = end - first};
        times->spool = times->spool ? times->spool : spool_new(error);
        if (!times->spool ||
            !spool_append(times->spool, (void *)&all[first], stretch.count * WORDS_PER_TIME,
                          &stretch.position, error))
            return false;
        Target *target = times->targets->pdata[all[first].measurement];
        target->stretches = g_slist_prepend(target->stretches, g_memdup2(&stretch, sizeof stretch));
    }
    g_array_set_size(times->pending, 0);
    return true;
}

bool raw_times_add(RawTimes *times, int64_t iteration, int64_t rank, double time_us, int64_t line,
                   GError **error)
{
    RawTime time = {
        .measurement = times->selected->index,
        .iteration = iteration == NO_VALUE ? count_iteration(times, rank) : (uint32_t)iteration,
        .rank = rank,
        .line = line,
        .ns = llround(time_us * 1000),
    };
    if (g_hash_table_size(times->counters) > MAX_COUNTERS)
        return import_error(times->import, line, error,
                            "a table this large needs an 'iteration' column");
    if (++times->selected->count > (size_t)MAX_SAMPLES_PER_MEASUREMENT)
        return import_error(times->import, line, error,
                            "more than %" PRId64 " times in one round, which is the limit",
                            MAX_SAMPLES_PER_MEASUREMENT);
    return g_array_append_val(times->pending, time)->len < BATCH_SIZE || spill(times, error);
}

static bool refuse_ragged(const RawTimes *times, const RawTime *time, GError **error)
{
    return import_error(
        times->import, time->line, error,
        "iteration %" PRIu32 " has other ranks than the first of its round, so its "
        "slowest is not known; look for rows that are missing, or that misspell their run or case",
        time->iteration);
}

static bool place_time(const RawTimes *times, Grid *grid, const RawTime *time, GError **error)
{
    const RawTime *last = &grid->last;
    bool same_iteration = grid->count > 0 && time->iteration == last->iteration;
    if (same_iteration && time->rank == last->rank)
        return time->ns == last->ns ||
               import_error(times->import, time->line, error,
                            "line %" PRId64 " has another time for the same run, case, round, "
                            "iteration and rank; give each launch its own 'run'",
                            last->line);
    if (grid->count > 0 && (time->rank == NO_VALUE) != (last->rank == NO_VALUE))
        return import_error(times->import, time->line, error,
                            "this row and line %" PRId64 " are of one round, but only one has a "
                            "rank; an empty rank means the maximum over ranks",
                            last->line);

    if (!same_iteration && grid->count > 0 && grid->count % grid->ranks->len != 0)
        return refuse_ragged(times, last, error);
    grid->iterations += !same_iteration;
    if (grid->iterations == 1)
        g_array_append_vals(grid->ranks, &time->rank, 1);
    else if (time->rank != g_array_index(grid->ranks, int64_t, grid->count % grid->ranks->len))
        return refuse_ragged(times, time, error);
    grid->samples[grid->count++] = time->ns;
    grid->last = *time;
    return true;
}

static void keep_slowest_rank(Grid *grid)
{
    size_t columns = grid->ranks->len;
    for (size_t i = 0; i < grid->count; i++) {
        int64_t *slowest = &grid->samples[i / columns];
        *slowest = i % columns == 0 ? grid->samples[i] : MAX(*slowest, grid->samples[i]);
    }
}

static bool attach_grid(RawTimes *times, Grid *grid, GError **error)
{
    int64_t columns = grid->ranks->len;
    if (grid->count % grid->ranks->len != 0)
        return refuse_ragged(times, &grid->last, error);

    RunCase *run_case = grid->target->run_case;
    bool ranked = grid->last.rank != NO_VALUE;
    bool complete = grid->last.rank == columns - 1 && columns >= run_case->key.ranks;
    if (ranked && !complete) {
        keep_slowest_rank(grid);
        if (!times->warned_of_ranks)
            import_warn(times->import, grid->last.line,
                        "some ranks have no times, so only the slowest of the others is kept");
        times->warned_of_ranks = true;
    }
    return dataset_attach_samples(times->import->dataset,
                                  run_case_find(run_case, grid->target->round), grid->samples,
                                  grid->iterations, complete ? columns : 0, error);
}

static bool attach_target(RawTimes *times, const Target *target, GError **error)
{
    g_autofree RawTime *all = g_try_new0(RawTime, target->count);
    if (!all)
        return error_false(error, ERROR_SYSTEM, "not enough memory for the times in '%s'",
                           times->import->name);
    size_t end = target->count;
    for (const GSList *link = target->stretches; link; link = link->next) {
        const Stretch *stretch = link->data;
        end -= stretch->count;
        if (!times->spool->read(times->spool, stretch->position, stretch->count * WORDS_PER_TIME,
                                (void *)&all[end], error))
            return false;
    }
    sort_times(all, target->count);

    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int64_t));
    /* The samples take the place of the times that have been read. */
    Grid grid = {.target = target, .ranks = ranks, .samples = (void *)all};
    for (size_t i = 0; i < target->count; i++) {
        RawTime time = all[i];
        if (!place_time(times, &grid, &time, error))
            return false;
    }
    return attach_grid(times, &grid, error);
}

bool raw_times_attach(RawTimes *times, GError **error)
{
    bool ok = spill(times, error);
    for (guint i = 0; ok && i < times->targets->len; i++) {
        const Target *target = times->targets->pdata[i];
        ok = target->count == 0 || attach_target(times, target, error);
    }
    return ok;
}
