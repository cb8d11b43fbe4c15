#include "store/analysis/ranks.h"

#include "store/base/statistics.h"
#include "store/base/text.h"

/* The last round with a time for each of several ranks, or NULL. */
static const Measurement *last_with_ranks(const RunCase *run_case)
{
    for (guint i = run_case->measurements->len; i-- > 0;) {
        const Measurement *measurement = run_case_at(run_case, i);
        if (measurement_is(measurement, STATUS_OK) && measurement->sample_ranks > 1)
            return measurement;
    }
    return NULL;
}

const Launch *launch_with_ranks(const CaseSide *side)
{
    for (size_t i = side->count; i-- > 0;)
        if (launch_is_timed(&side->launches[i]) && last_with_ranks(side->launches[i].run_case))
            return &side->launches[i];
    return NULL;
}

static int by_host(const void *a, const void *b)
{
    const Fact *first = *(Fact *const *)a;
    const Fact *second = *(Fact *const *)b;
    int order = text_compare(first->text, second->text);
    return order ? order : (first->rank > second->rank) - (first->rank < second->rank);
}

static HostTimes host_times(const RankTimes *times, Fact *const *facts, size_t count)
{
    HostTimes host = {
        .name = facts[0]->text, .ranks = count, .slowest_rank = (size_t)facts[0]->rank};
    g_autofree double *values = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        values[i] = times->times_us[facts[i]->rank];
        if (values[i] > times->times_us[host.slowest_rank])
            host.slowest_rank = (size_t)facts[i]->rank;
    }
    sort_values(values, count);
    host.fastest_us = values[0];
    host.median_us = quantile_of_sorted(values, count, 0.5);
    host.slowest_us = values[count - 1];
    return host;
}

static void add_hosts(RankTimes *times, const Run *run, int64_t continuation)
{
    g_autoptr(GPtrArray) placed = g_ptr_array_new();
    for (guint i = 0; i < run->facts->len; i++) {
        Fact *fact = run->facts->pdata[i];
        if (g_str_equal(fact->name, "host") && fact->rank >= 0 &&
            fact->rank < (int64_t)times->count &&
            (fact->continuation == continuation || fact->continuation == NO_VALUE))
            g_ptr_array_add(placed, fact);
    }
    g_ptr_array_sort(placed, by_host);
    Fact *const *facts = (Fact *const *)placed->pdata;
    for (guint start = 0, end = 0; start < placed->len; start = end) {
        end = start + 1;
        while (end < placed->len && facts[end]->text == facts[start]->text)
            end++;
        HostTimes host = host_times(times, &facts[start], end - start);
        g_array_append_val(times->hosts, host);
        for (guint i = start; i < end; i++)
            times->seats[facts[i]->rank] = (RankSeat){host.name, i - start, host.ranks};
    }
}

/* A resumed run may have moved to other hosts, so only its last continuation counts. */
RankTimes *rank_times_read(const Launch *launch, GError **error)
{
    const RunCase *run_case = launch->run_case;
    const Measurement *last = last_with_ranks(run_case);
    size_t ranks = (size_t)last->sample_ranks;
    size_t stride = run_case->measurements->len;
    g_autofree double *medians = g_malloc_n(ranks, stride * sizeof(double));
    size_t rounds = 0;
    for (guint i = 0; i < stride; i++) {
        const Measurement *round = run_case_at(run_case, i);
        if (!measurement_is(round, STATUS_OK) || round->sample_ranks != last->sample_ranks ||
            round->continuation != last->continuation)
            continue;
        g_autofree double *own = measurement_read_rank_medians(round, error);
        if (!own)
            return NULL;
        for (size_t rank = 0; rank < ranks; rank++)
            medians[rank * stride + rounds] = own[rank];
        rounds++;
    }

    RankTimes *times = g_new(RankTimes, 1);
    *times = (RankTimes){.count = ranks,
                         .seats = g_new0(RankSeat, ranks),
                         .times_us = g_new(double, ranks),
                         .hosts = g_array_new(false, false, sizeof(HostTimes))};
    for (size_t rank = 0; rank < ranks; rank++)
        times->times_us[rank] = median_of_times(&medians[rank * stride], rounds);
    memcpy(medians, times->times_us, ranks * sizeof(double));
    times->median_us = median_of(medians, ranks);
    add_hosts(times, launch->run, last->continuation);
    return times;
}

void rank_times_free(RankTimes *times)
{
    g_free(times->seats);
    g_free(times->times_us);
    g_array_unref(times->hosts);
    g_free(times);
}
