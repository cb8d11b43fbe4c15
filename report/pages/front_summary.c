#include "report/pages/parts/answers.h"
#include "report/pages/parts/curves.h"
#include "report/pages/parts/front.h"
#include "store/analysis/links.h"
#include "store/analysis/schedules.h"
#include "store/base/statistics.h"
#include "store/present/rate.h"
#include "store/present/shapes.h"
#include "store/present/wording.h"

#include <math.h>

#define MAX_HIGHLIGHTS 3

static void draw_banner(const PageContext *context, const View *view, const size_t *counts)
{
    static const Verdict troubles[] = {VERDICT_FAILED, VERDICT_MISSING, VERDICT_SKIPPED};
    size_t total = 0;
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        total += counts[verdict];
    g_autofree char *cases = count_format(total, "case");
    g_autoptr(GString) sentence = g_string_new(NULL);
    if (counts[VERDICT_NEW] == total)
        g_string_printf(sentence, "%s ran without an error", cases);
    else
        g_string_printf(sentence, "%zu of %s ran without an error", counts[VERDICT_NEW], cases);
    for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++)
        if (counts[troubles[i]] > 0)
            g_string_append_printf(sentence, "; %zu %s", counts[troubles[i]],
                                   verdict_flag(view, troubles[i])->word);
    if (counts[VERDICT_FAILED] == total)
        g_string_printf(sentence, "%s%s failed", total > 1 ? "All " : "", cases);
    g_string_append_c(sentence, '.');

    Verdict worst = counts[VERDICT_FAILED]    ? VERDICT_FAILED
                    : counts[VERDICT_MISSING] ? VERDICT_MISSING
                    : counts[VERDICT_NEW]     ? VERDICT_NEW
                                              : VERDICT_SKIPPED;
    const Answer *health = report_answer(context->report, &health_presenter);
    front_banner(context->document, outcome_flag(health->outcome),
                 "against what the hardware allows", health->headline);
    const Flag *flag = verdict_flag(view, worst);
    document_item(context->document, flag->symbol, flag->colour, sentence->str, ALL_LINES);
    Tally tallies[] = {{verdict_flag(view, VERDICT_NEW), counts[VERDICT_NEW]}, {0}, {0}, {0}};
    for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++)
        tallies[i + 1] = (Tally){verdict_flag(view, troubles[i]), counts[troubles[i]]};
    front_tallies(context->document, tallies, G_N_ELEMENTS(tallies));
}

static void add_peak(Table *table, const Names *names, const Group *family)
{
    const CaseResult *best = group_peak(family);
    double shortest = NAN;
    double longest = NAN;
    for (guint i = 0; i < family->cases->len; i++) {
        const CaseResult *result = group_case(family, i);
        shortest = fmin(shortest, result->candidate.time_us);
        longest = fmax(longest, result->candidate.time_us);
    }
    table_take(table, names_describe(names, &family->key, PARTS_ALL));
    table_cell(table, "%u", family->cases->len);
    table_take(table, duration_format(shortest));
    table_take(table, duration_format(longest));
    table_take(table, best ? rate_format(&best->key, best->candidate.time_us) : NULL);
    table_style(table, STYLE_STRONG);
    table_take(table, best ? case_key_size_text(&best->key) : NULL);
    const CaseResult *largest = links_largest_case(family);
    double share = largest ? links_share(&largest->candidate) : NAN;
    table_take(table, isnan(share) ? NULL : share_format(share));
}

/* If there are more than `rows`, each primitive keeps its fastest. Returns how many are left out.
 */
static size_t add_peaks(Table *table, const Names *names, const View *view, size_t rows)
{
    g_autoptr(GPtrArray) timed = cases_with_times(view->cases);
    g_autoptr(GPtrArray) all = groups_new(timed, PARTS_SIZE);
    g_autoptr(GPtrArray) primitives = groups_new(timed, PARTS_ALL & ~PART_PRIMITIVE);
    size_t shown = 0;
    for (guint i = 0; i < primitives->len; i++) {
        g_autoptr(GPtrArray) families =
            groups_new(((Group *)primitives->pdata[i])->cases, PARTS_SIZE);
        groups_sort_by_peak(families);
        size_t others = primitives->len - i - 1;
        size_t share = all->len <= rows ? rows : (rows - shown + others) / (others + 1);
        for (guint j = 0; j < MIN(families->len, share); j++, shown++)
            add_peak(table, names, families->pdata[j]);
    }
    return all->len - shown;
}

static void draw_peaks(const PageContext *context, size_t rows)
{
    static const Column columns[] = {
        {"Case", COLUMN_TEXT},           {"Sizes", COLUMN_NUMBER},
        {"Shortest", COLUMN_NUMBER},     {"Longest", COLUMN_NUMBER},
        {"Peak rate", COLUMN_NUMBER},    {"At size", COLUMN_NUMBER},
        {"Of the links", COLUMN_NUMBER}, {0},
    };
    const GPtrArray *views = context->report->views;
    g_autoptr(Table) table = table_new(columns, 2);
    size_t left_out = 0;
    for (guint i = 0; i < views->len; i++) {
        const View *view = views->pdata[i];
        table_band(table, views->len > 1 ? view->label : NULL);
        left_out += add_peaks(table, context->report->names, view,
                              rows / views->len + (i < rows % views->len));
    }
    document_heading(context->document, LEVEL_TOPIC, "What it reached", NULL);
    table_draw(table, context->document);
    document_left_out(context->document, left_out, "implementation", "listed under All cases.");
}

static int by_reason(const void *a, const void *b)
{
    return strcmp((*(CaseResult *const *)a)->reason, (*(CaseResult *const *)b)->reason);
}

/* One line for each reason. */
static void draw_failures(const PageContext *context, Budget budget)
{
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    for (guint i = 0; i < context->report->views->len; i++) {
        const View *view = context->report->views->pdata[i];
        for (size_t j = 0; j < view->counts[VERDICT_FAILED]; j++)
            g_ptr_array_add(failed, view->worst_first->pdata[j]);
    }
    g_ptr_array_sort(failed, by_reason);

    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint start = 0, end = 0; start < failed->len; start = end) {
        const CaseResult *first = failed->pdata[start];
        while (end < failed->len && by_reason(&failed->pdata[start], &failed->pdata[end]) == 0)
            end++;
        g_autofree char *name = names_describe(context->report->names, &first->key, PARTS_ALL);
        g_autofree char *others = g_strdup_printf(" and %u more", end - start - 1);
        g_ptr_array_add(
            texts, g_strconcat(name, end - start > 1 ? others : "", " – ", first->reason, NULL));
    }
    document_heading(context->document, LEVEL_TOPIC, "What failed", NULL);
    front_list(context->document, texts, budget);
}

static char *describe_layer(const Names *names, const Layer *model)
{
    g_autofree char *name = names_layer(names, model->model, &model->key);
    g_autofree char *best = duration_format(model->best_us);
    g_autofree char *serial = duration_format(model->serial_us);
    return g_strconcat("A layer of ", name, " takes ", best, " with the fastest schedules",
                       isnan(model->serial_us) ? "." : ", and ",
                       isnan(model->serial_us) ? NULL : serial, " with serial.", NULL);
}

static void add_highlights(const PageContext *context, GPtrArray *all)
{
    const Report *report = context->report;
    g_autoptr(GPtrArray) texts = shapes_describe(report->names, context->view, report->threshold);
    g_autoptr(GPtrArray) layers = model_layers(context->view);
    int place = texts->len > 0;
    for (guint i = 0; i < layers->len; i++)
        if (!isnan(((const Layer *)layers->pdata[i])->best_us))
            g_ptr_array_insert(texts, place++, describe_layer(report->names, layers->pdata[i]));
    for (guint i = 0; i < texts->len; i++)
        g_ptr_array_add(all, report->views->len > 1
                                 ? g_strconcat(context->view->label, ": ", texts->pdata[i], NULL)
                                 : g_strdup(texts->pdata[i]));
}

static void draw_highlights(PageContext context, Budget budget)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < context.report->views->len; i++) {
        context.view = context.report->views->pdata[i];
        add_highlights(&context, texts);
    }
    budget.items = MIN(budget.items, MAX_HIGHLIGHTS);
    document_heading(context.document, LEVEL_TOPIC, "What stands out", NULL);
    front_list(context.document, texts, budget);
}

static void draw_machine(Document *document, const GPtrArray *runs, Budget budget)
{
    static const char *const facts[] = {"driver_version", "cuda_version", "nccl_version",
                                        "mpi_version",    "network",      "virtualization"};
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        g_autoptr(GPtrArray) texts = runs_fact_texts(runs, FACT_OBSERVED, facts[i]);
        g_autofree char *list = text_list(texts, 3);
        if (texts->len > 0)
            g_ptr_array_add(known, g_strconcat(facts[i], ":\u00A0", list, NULL));
    }
    g_ptr_array_add(known, NULL);
    g_autofree char *line = g_strjoinv("  ·  ", (char **)known->pdata);
    document_heading(document, LEVEL_TOPIC, "What it ran on", NULL);
    if (*line)
        document_item(document, "•", COLOUR_GREY, line, budget.lines);
}

static char *describe_spread(const View *view)
{
    g_autofree double *spreads = g_new(double, view->cases->len);
    size_t count = 0;
    for (guint i = 0; i < view->cases->len; i++) {
        const CaseSide *side = &((const CaseResult *)view->cases->pdata[i])->candidate;
        if (side->used > 1)
            spreads[count++] = side->slowest_us / side->fastest_us - 1;
    }
    if (count == 0)
        return g_strdup("Each of these times rests on one launch, and a launch can be slow as a "
                        "whole. Repeat the run to learn how much they vary.");
    return g_strdup_printf(
        "In the median case, the slowest launch that counts took %.1f%% longer than the "
        "fastest.",
        100 * median_of(spreads, count));
}

static void draw_trust(const PageContext *context, const GPtrArray *runs, Budget budget)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    if (context->view->counts[VERDICT_NEW] > 0)
        g_ptr_array_add(texts, describe_spread(context->view));
    bool shared_gpu = false;
    size_t disturbed = 0;
    size_t left_out = 0;
    for (guint i = 0; i < context->view->cases->len; i++) {
        const CaseSide *side = &((const CaseResult *)context->view->cases->pdata[i])->candidate;
        for (size_t j = 0; j < side->count; j++)
            left_out += side->launches[j].left_out != NOT_LEFT_OUT;
        disturbed += side->use == USE_AS_BOUND;
        shared_gpu |= side_find(side, USE_FOR_SHOW) != NULL;
    }
    if (disturbed)
        g_ptr_array_add(texts,
                        g_strdup_printf("Other processes disturbed every launch of %zu of the "
                                        "cases, so those times may be too long.",
                                        disturbed));
    if (left_out)
        g_ptr_array_add(texts, g_strdup_printf("%zu of the times are left out, as in a comparison: "
                                               "their launch was disturbed, or slow as a whole.",
                                               left_out));
    if (shared_gpu)
        g_ptr_array_add(texts,
                        g_strdup("Ranks shared a GPU, so those times say nothing of speed."));
    g_ptr_array_extend_and_steal(texts, runs_warnings(runs));
    document_heading(context->document, LEVEL_TOPIC, "How far to trust it", NULL);
    front_list(context->document, texts, budget);
}

static void draw(const PageContext *whole, Budget budget)
{
    const GPtrArray *views = whole->report->views;
    PageContext context = *whole;
    context.view = views->pdata[0];
    size_t counts[VERDICT_COUNT] = {0};
    for (guint i = 0; i < views->len; i++)
        for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            counts[verdict] += ((const View *)views->pdata[i])->counts[verdict];

    g_autoptr(GPtrArray) runs = report_runs(context.report);
    front_inputs(&context);
    draw_banner(&context, context.view, counts);
    draw_failures(&context, budget);
    const Answer *health = report_answer(context.report, &health_presenter);
    document_heading(context.document, LEVEL_TOPIC, "What to look at", NULL);
    if (health->outcome == OUTCOME_FAIL &&
        front_findings(context.document, health->findings, ~0U, budget))
        context.front->subject = health;
    draw_highlights(context, budget);
    draw_peaks(&context, budget.rows);
    if (budget.charts && views->len == 1)
        curve_draw_best(&context);
    draw_machine(context.document, runs, budget);
    draw_trust(&context, runs, budget);
}

const Front summary_front = {"Performance summary", draw};
