#include "store/workload/overlap.h"
#include "report/charts/bars.h"
#include "report/pages/parts/page.h"
#include "store/present/wording.h"
#include "store/workload/metrics.h"

#include <math.h>

#define MAX_WINNERS 60
#define MAX_SPLITS 8
#define MAX_SCHEDULES 24

/* One shape and order, as the newest run that has it measured it. */
typedef struct {
    const Run *run;
    Winner winner;
    CaseKey key; /* the order stands in for the impl */
} Work;

static int by_work(const void *a, const void *b)
{
    return case_key_compare(&(*(Work *const *)a)->key, &(*(Work *const *)b)->key);
}

static GPtrArray *find_work(const View *view)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(case_key_hash, case_key_equal);
    for (guint i = view->runs->len; i-- > 0;) {
        const Run *run = view->runs->pdata[i];
        g_autoptr(GArray) winners = overlap_winners(run);
        for (guint j = 0; j < winners->len && !run->shared_gpu; j++) {
            Work work = {.run = run, .winner = g_array_index(winners, Winner, j)};
            work.key = work.winner.run_case->key;
            work.key.impl = work.winner.order;
            if (!view_holds(view, work.winner.run_case) || g_hash_table_contains(seen, &work.key))
                continue;
            Work *kept = g_memdup2(&work, sizeof work);
            g_hash_table_add(seen, &kept->key);
            g_ptr_array_add(all, kept);
        }
    }
    g_ptr_array_sort(all, by_work);
    return all;
}

static char *speedup_format(double speedup)
{
    return isfinite(speedup) ? g_strdup_printf("%.2fx", speedup) : NULL;
}

static void draw_winners(const PageContext *context, const GPtrArray *all)
{
    static const Column columns[] = {
        {"Shape", COLUMN_WORD},
        {"Fastest schedule", COLUMN_TEXT},
        {"Of", COLUMN_NUMBER},
        {"Time", COLUMN_NUMBER},
        {"Over fastest serial", COLUMN_NUMBER},
        {"Efficiency", COLUMN_NUMBER},
        {0},
    };
    const Names *names = context->report->names;
    g_autoptr(Table) table = table_new(columns, 3);
    size_t count = 0;
    for (guint i = 0; i < all->len; i++) {
        const Work *work = all->pdata[i];
        const CaseKey *key = &work->winner.run_case->key;
        if (work->winner.contenders < 2 || count++ >= MAX_WINNERS)
            continue;
        Overlap overlap = overlap_of_winner(work->run, &work->winner);
        g_autofree char *band = names_describe(names, &work->key, PARTS_BUT_SIZE);
        table_band(table, band);
        table_take(table, case_key_size_text(key));
        table_text(table, names_impl(names, key->impl));
        table_style(table, STYLE_STRONG);
        table_cell(table, "%zu", work->winner.contenders);
        table_take(table, duration_format(work->winner.time_us));
        table_take(table, speedup_format(overlap.speedup));
        table_take(table, share_format(overlap.efficiency));
    }
    document_heading(context->document, LEVEL_TOPIC, "The winner for each shape and order", NULL);
    table_draw(table, context->document);
    document_left_out(context->document, count - MIN(count, MAX_WINNERS), "shape", "not listed.");
}

static const RunCase *gemm_of(const Work *work)
{
    return overlap_references(work->run, &work->winner.run_case->key).gemm;
}

static int fastest_first(const void *first, const void *second)
{
    double a = run_case_time_us(*(RunCase *const *)first);
    double b = run_case_time_us(*(RunCase *const *)second);
    return (a > b) - (a < b);
}

/* Schedules do the same work if they have the same GEMM for their reference. */
static GPtrArray *contenders(const View *view, const Work *work)
{
    const RunCase *gemm = gemm_of(work);
    GPtrArray *cases = g_ptr_array_new();
    for (guint i = 0; i < work->run->cases->len; i++) {
        RunCase *other = work->run->cases->pdata[i];
        if (other->key.m == gemm->key.m && other->key.n == gemm->key.n && view_holds(view, other) &&
            overlap_references(work->run, &other->key).gemm == gemm && run_case_time_us(other) > 0)
            g_ptr_array_add(cases, other);
    }
    g_ptr_array_sort(cases, fastest_first);
    return cases;
}

static size_t add_split(Table *table, const PageContext *context, const Work *work)
{
    const Names *names = context->report->names;
    g_autoptr(GPtrArray) cases = contenders(context->view, work);
    guint shown = MIN(cases->len, MAX_SCHEDULES);
    g_autofree char *name = names_describe(names, &work->key, PARTS_ALL);
    g_autofree char *gemm = duration_format(run_case_time_us(gemm_of(work)));
    g_autofree char *band = g_strconcat(name, " · the GEMM alone takes ", gemm, NULL);
    table_band(table, band);
    for (guint i = 0; i < shown; i++) {
        const RunCase *run_case = cases->pdata[i];
        double longest = run_case_time_us(cases->pdata[shown - 1]);
        double time_us = run_case_time_us(run_case);
        Overlap overlap = overlap_of(work->run, &run_case->key, time_us);
        table_text(table, names_impl(names, run_case->key.impl));
        table_style(table, i == 0 && shown > 1 ? STYLE_STRONG : STYLE_CELL);
        table_take(table, duration_format(time_us));
        table_take(table, duration_format(overlap.exposed_us));
        table_take(table, share_format(overlap.efficiency));
        table_bar(table, (Bar){fmin(overlap.gemm_us, time_us) / longest,
                               overlap.exposed_us / longest, COLOUR_BLUE, false});
    }
    return cases->len - shown;
}

static int longest_first(const void *first, const void *second)
{
    double a = (*(Work *const *)first)->winner.time_us;
    double b = (*(Work *const *)second)->winner.time_us;
    return (a < b) - (a > b);
}

static void draw_splits(const PageContext *context, GPtrArray *all)
{
    static const Column columns[] = {
        {"Schedule", COLUMN_TEXT},
        {"Time", COLUMN_NUMBER},
        {"Exposed", COLUMN_NUMBER},
        {"Efficiency", COLUMN_NUMBER},
        {"GEMM (solid), exposed (hatched)", COLUMN_FIGURE},
        {0},
    };
    g_ptr_array_sort(all, longest_first);
    g_autoptr(Table) table = table_new(columns, 3);
    size_t limit = page_share(context, MAX_SPLITS, 2);
    size_t count = 0;
    size_t slower = 0;
    for (guint i = 0; i < all->len; i++)
        if (gemm_of(all->pdata[i]) && count++ < limit)
            slower += add_split(table, context, all->pdata[i]);
    document_heading(context->document, LEVEL_TOPIC, "Where the time goes", NULL);
    table_draw(table, context->document);
    document_left_out(context->document, slower, "schedule", "slower than these.");
    document_left_out(context->document, count - MIN(count, limit), "shape",
                      "quicker than these, and not drawn. Choose shapes with --where.");
}

static void draw(const PageContext *context)
{
    g_autoptr(GPtrArray) all = find_work(context->view);
    draw_winners(context, all);
    draw_splits(context, all);
}

const Page overlap_page = {
    .title = "Overlap",
    .introduction =
        "From the newest launch. Exposed communication is a schedule's time beyond the unsplit "
        "GEMM's. Efficiency is the share of serial's exposed time that it hides; it can be "
        "negative, "
        "and is not given when serial's is within noise. The two orders do different work, so they "
        "never compete.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY,
    .for_each_view = true,
    .draw = draw,
};
