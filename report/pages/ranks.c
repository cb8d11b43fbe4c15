#include "store/analysis/ranks.h"
#include "report/pages/parts/flags.h"
#include "report/pages/parts/page.h"
#include "store/workload/overlap.h"
#include "store/workload/primitives.h"

#define MAX_CASES 3
#define MAX_HOST_ROWS 6
#define PLOT_HEIGHT 84.0

static bool has_slow_ranks(const CaseResult *result)
{
    return result->slow_ranks && result->slow_ranks->len > 0;
}

/* Only where ranks do not wait for each other can one stand out. */
static int evidence(const CaseResult *result)
{
    return has_slow_ranks(result) ? 2 : case_compares_ranks(&result->key);
}

static int most_telling_first(const void *first, const void *second)
{
    const CaseResult *a = *(CaseResult *const *)first;
    const CaseResult *b = *(CaseResult *const *)second;
    if (evidence(a) != evidence(b))
        return evidence(b) - evidence(a);
    return (a->candidate.time_us < b->candidate.time_us) -
           (a->candidate.time_us > b->candidate.time_us);
}

static void add_ranks(Chart *chart, const char *name, Pen pen, const RankTimes *times)
{
    pen.line = LINE_NONE;
    pen.marker = times->count > 128 ? MARKER_SPECK : pen.marker;
    Series *series = chart_series(chart, name, pen);
    for (size_t rank = 0; rank < times->count; rank++)
        series_add(series, (double)rank, times->times_us[rank]);
}

static Chart *rank_chart(const PageContext *context, const CaseResult *result,
                         const RankTimes *baseline, const RankTimes *candidate)
{
    Chart *chart = chart_new(NULL, NULL);
    chart_set_x(chart, "Rank", (Scale){.unit = UNIT_COUNT});
    chart_set_y(chart, "Median time", (Scale){UNIT_MICROSECONDS, .from_zero = true});
    for (size_t rank = 0; candidate->count <= 16 && rank < candidate->count; rank++)
        g_ptr_array_add(chart->categories, g_strdup_printf("%zu", rank));
    if (baseline && baseline->count == candidate->count)
        add_ranks(chart, "baseline", PEN_BASELINE, baseline);
    add_ranks(chart, context->view->comparison ? "candidate" : NULL, PEN_CANDIDATE, candidate);

    Series *slow = chart_series(chart, "slow rank", (Pen){COLOUR_RED, MARKER_UP, LINE_NONE});
    for (guint i = 0; has_slow_ranks(result) && i < result->slow_ranks->len; i++) {
        int64_t rank = g_array_index(result->slow_ranks, int64_t, i);
        if (rank < (int64_t)candidate->count)
            series_add(slow, (double)rank, candidate->times_us[rank]);
    }
    return chart;
}

static Chart *host_chart(const GArray *hosts)
{
    Chart *chart = chart_new(NULL, NULL);
    chart_set_x(chart, "Host", (Scale){.unit = UNIT_COUNT});
    chart_set_y(chart, "Median time", (Scale){UNIT_MICROSECONDS, .from_zero = true});
    Series *series = chart_series(chart, "the host's median rank, and its fastest to slowest",
                                  (Pen){COLOUR_BLUE, MARKER_DOT, LINE_NONE});
    for (guint i = 0; i < hosts->len; i++) {
        const HostTimes *host = &g_array_index(hosts, HostTimes, i);
        g_ptr_array_add(chart->categories, g_strdup(host->name));
        series_add_band(series, i, host->median_us, host->fastest_us, host->slowest_us);
    }
    return chart;
}

static int slowest_host_first(const void *first, const void *second)
{
    double a = ((const HostTimes *)first)->slowest_us;
    double b = ((const HostTimes *)second)->slowest_us;
    return (a < b) - (a > b);
}

static void draw_hosts(Document *document, RankTimes *times)
{
    static const Column columns[] = {
        {"Host", COLUMN_TEXT},
        {"Ranks", COLUMN_NUMBER},
        {"Median", COLUMN_NUMBER},
        {"Slowest rank", COLUMN_NUMBER},
        {"Its time", COLUMN_NUMBER},
        {"Against all ranks' median", COLUMN_NUMBER},
        {0},
    };
    g_array_sort(times->hosts, slowest_host_first);
    guint shown = MIN(times->hosts->len, MAX_HOST_ROWS);
    g_autoptr(Table) table = table_new(columns, 2);
    for (guint i = 0; i < shown; i++) {
        const HostTimes *host = &g_array_index(times->hosts, HostTimes, i);
        table_text(table, host->name);
        table_cell(table, "%zu", host->ranks);
        table_take(table, duration_format(host->median_us));
        table_cell(table, "%zu", host->slowest_rank);
        table_take(table, duration_format(host->slowest_us));
        table_take(table, ratio_format(host->slowest_us / times->median_us));
    }
    table_draw(table, document);
    document_left_out(document, times->hosts->len - shown, "host", "faster than these.");
}

static void draw_case(const PageContext *context, const CaseResult *result)
{
    const Launch *old = launch_with_ranks(&result->baseline);
    g_autoptr(RankTimes) baseline = old ? rank_times_read(old, context->error) : NULL;
    if (old && !baseline)
        return;
    g_autoptr(RankTimes) candidate =
        rank_times_read(launch_with_ranks(&result->candidate), context->error);
    if (!candidate)
        return;

    page_heading(context, &result->key, NULL);
    g_autoptr(GPtrArray) charts = chart_array_new();
    g_ptr_array_add(charts, rank_chart(context, result, baseline, candidate));
    if (candidate->hosts->len > 1)
        g_ptr_array_add(charts, host_chart(candidate->hosts));
    charts_draw(charts, context->document, PLOT_HEIGHT);
    draw_hosts(context->document, candidate);
}

static void draw(const PageContext *context)
{
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    for (guint i = 0; i < context->view->cases->len; i++) {
        CaseResult *result = context->view->cases->pdata[i];
        if (result->candidate.time_us > 0 && launch_with_ranks(&result->candidate) &&
            !primitive_has_experts(result->key.primitive)) /* whose ranks have unequal work */
            g_ptr_array_add(cases, result);
    }
    g_ptr_array_sort(cases, most_telling_first);

    /* The best case of each job size and kind is enough. */
    g_autoptr(GPtrArray) jobs = groups_new(cases, ~(Parts)(PART_RANKS | PART_NODES | PART_DEVICE));
    size_t shown = MIN(jobs->len, page_share(context, MAX_CASES, 1));
    for (size_t i = 0; i < shown && !*context->error; i++)
        draw_case(context, group_case((const Group *)jobs->pdata[i], 0));
    document_left_out(context->document, cases->len - shown, "case",
                      "timed by rank, and not drawn. Choose one with --where.");
}

const Page ranks_page = {
    .title = "Ranks and hosts",
    .introduction = "From the newest launch. In a collective every rank waits for the slowest, so "
                    "all look alike; only compute_only shows which device is slow.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY,
    .for_each_view = true,
    .draw = draw,
};
