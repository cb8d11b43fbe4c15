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
        const CaseOrder *order = all->pdata[i];
        if (order->choices->len < 2 || count++ >= MAX_WINNERS)
            continue;
        Overlap overlap = choice_overlap(context->view, order, case_order_choice(order, 0));
        g_autofree char *band = names_describe(names, &order->key, PARTS_BUT_SIZE);
        table_band(table, band);
        table_take(table, case_key_size_text(&order->key));
        table_take(table, schedules_describe_best(names, order));
        table_style(table, STYLE_STRONG);
        table_cell(table, "%u", order->choices->len);
        table_take(table, duration_format(case_order_best_us(order)));
        table_take(table, speedup_format(overlap.speedup));
        table_take(table, share_format(overlap.efficiency));
    }
    document_heading(context->document, LEVEL_TOPIC, "The winner for each shape and order", NULL);
    table_draw(table, context->document);
    document_left_out(context->document, count - MIN(count, MAX_WINNERS), "shape", "not listed.");
}

static double gemm_us_of(const View *view, const CaseOrder *order)
{
    double gemm_us = NAN;
    for (guint i = 0; i < order->choices->len && isnan(gemm_us); i++)
        gemm_us = choice_overlap(view, order, case_order_choice(order, i)).gemm_us;
    return gemm_us;
}

static size_t add_split(Table *table, const PageContext *context, const CaseOrder *order)
{
    const Names *names = context->report->names;
    guint shown = MIN(order->choices->len, MAX_SCHEDULES);
    double longest = case_order_choice(order, shown - 1)->time_us;
    g_autofree char *name = names_describe(names, &order->key, PARTS_ALL);
    g_autofree char *gemm = duration_format(gemm_us_of(context->view, order));
    g_autofree char *band = g_strconcat(name, " · the GEMM alone takes ", gemm, NULL);
    table_band(table, band);
    for (guint i = 0; i < shown; i++) {
        const Choice *choice = case_order_choice(order, i);
        Overlap overlap = choice_overlap(context->view, order, choice);
        table_text(table, names_impl(names, choice->name));
        table_style(table, choice_is_best(choice) && shown > 1 ? STYLE_STRONG : STYLE_CELL);
        table_take(table, duration_format(choice->time_us));
        table_take(table, duration_format(overlap.exposed_us));
        table_take(table, share_format(overlap.efficiency));
        table_bar(table, (Bar){fmin(overlap.gemm_us, choice->time_us) / longest,
                               fmax(overlap.exposed_us, 0) / longest, COLOUR_BLUE, false});
    }
    return order->choices->len - shown;
}

static int longest_first(const void *first, const void *second)
{
    double a = case_order_best_us(*(CaseOrder *const *)first);
    double b = case_order_best_us(*(CaseOrder *const *)second);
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
    g_autoptr(GPtrArray) all = schedule_orders(context->view);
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
