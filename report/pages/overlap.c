#include "report/charts/bars.h"
#include "report/pages/parts/page.h"
#include "store/analysis/schedules.h"
#include "store/present/wording.h"

#include <math.h>

#define MAX_WINNERS 60
#define MAX_SPLITS 8
#define MAX_SCHEDULES 24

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
        const Contest *contest = all->pdata[i];
        if (contest->entrants->len < 2 || count++ >= MAX_WINNERS)
            continue;
        Overlap overlap = entrant_overlap(context->view, contest, contest_entrant(contest, 0));
        g_autofree char *band = names_describe(names, &contest->key, PARTS_BUT_SIZE);
        table_band(table, band);
        table_take(table, case_key_size_text(&contest->key));
        table_take(table, schedules_describe_best(names, contest));
        table_style(table, STYLE_STRONG);
        table_cell(table, "%u", contest->entrants->len);
        table_take(table, duration_format(contest_best_us(contest)));
        table_take(table, speedup_format(overlap.speedup));
        table_take(table, share_format(overlap.efficiency));
    }
    document_heading(context->document, LEVEL_TOPIC, "The winner for each shape and order", NULL);
    table_draw(table, context->document);
    document_left_out(context->document, count - MIN(count, MAX_WINNERS), "shape", "not listed.");
}

static double gemm_us_of(const View *view, const Contest *contest)
{
    double gemm_us = NAN;
    for (guint i = 0; i < contest->entrants->len && isnan(gemm_us); i++)
        gemm_us = entrant_overlap(view, contest, contest_entrant(contest, i)).gemm_us;
    return gemm_us;
}

static size_t add_split(Table *table, const PageContext *context, const Contest *contest)
{
    const Names *names = context->report->names;
    guint shown = MIN(contest->entrants->len, MAX_SCHEDULES);
    double longest = contest_entrant(contest, shown - 1)->time_us;
    g_autofree char *name = names_describe(names, &contest->key, PARTS_ALL);
    g_autofree char *gemm = duration_format(gemm_us_of(context->view, contest));
    g_autofree char *band = g_strconcat(name, " · the GEMM alone takes ", gemm, NULL);
    table_band(table, band);
    for (guint i = 0; i < shown; i++) {
        const Entrant *entrant = contest_entrant(contest, i);
        Overlap overlap = entrant_overlap(context->view, contest, entrant);
        table_text(table, names_impl(names, entrant->name));
        table_style(table, entrant_is_best(entrant) && shown > 1 ? STYLE_STRONG : STYLE_CELL);
        table_take(table, duration_format(entrant->time_us));
        table_take(table, duration_format(overlap.exposed_us));
        table_take(table, share_format(overlap.efficiency));
        table_bar(table, (Bar){fmin(overlap.gemm_us, entrant->time_us) / longest,
                               fmax(overlap.exposed_us, 0) / longest, COLOUR_BLUE, false});
    }
    return contest->entrants->len - shown;
}

static int longest_first(const void *first, const void *second)
{
    double a = contest_best_us(*(Contest *const *)first);
    double b = contest_best_us(*(Contest *const *)second);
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
        if (!isnan(gemm_us_of(context->view, all->pdata[i])) && count++ < limit)
            slower += add_split(table, context, all->pdata[i]);
    document_heading(context->document, LEVEL_TOPIC, "Where the time goes", NULL);
    table_draw(table, context->document);
    document_left_out(context->document, slower, "schedule", "slower than these.");
    document_left_out(context->document, count - MIN(count, limit), "shape",
                      "quicker than these, and not drawn. Choose shapes with --where.");
}

static void draw(const PageContext *context)
{
    g_autoptr(GPtrArray) all = schedule_contests(context->view);
    draw_winners(context, all);
    draw_splits(context, all);
}

const Page overlap_page = {
    .title = "Overlap",
    .introduction =
        "On all launches; bold schedules tie for the fastest. Exposed communication is a "
        "schedule's time beyond the unsplit "
        "GEMM's. Efficiency is the share of serial's exposed time that it hides; it can be "
        "negative, "
        "and is not given when serial's is within noise. The two orders do different work, so they "
        "never compete.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY,
    .for_each_view = true,
    .draw = draw,
};
