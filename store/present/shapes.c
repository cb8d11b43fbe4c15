#include "store/present/shapes.h"

#include "store/analysis/cliffs.h"
#include "store/analysis/links.h"

#include <math.h>

#define MAX_TOLD 3

static const char exceeding[] =
    "† An all-reduce on two nodes, or with NVLS or SHARP, sends less than bus bandwidth assumes. "
    "So it can pass the links' rate, and does not set the ideal.";

static char *stage_describe(const Stage *stage)
{
    g_autofree char *ranks = count_format((size_t)stage->ranks, "rank");
    g_autofree char *nodes = count_format((size_t)stage->nodes, "node");
    return g_strconcat(ranks, stage->nodes == NO_VALUE ? NULL : " on ", nodes, NULL);
}

char *scaling_name(const Names *names, const Scaling *scaling)
{
    if (!scaling->model)
        return names_describe(names, &scaling->key, PARTS_ALL);
    g_autofree char *layer = names_layer(names, scaling->model, &scaling->key);
    return g_strconcat("a layer of ", layer, NULL);
}

GPtrArray *stalls_describe(const Names *names, const GPtrArray *scalings, double threshold)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < scalings->len; i++) {
        const Scaling *scaling = scalings->pdata[i];
        const Stage *rival = NULL;
        const Stage *stall = scaling_stall(scaling, threshold, &rival);
        if (!stall)
            continue;
        g_autofree char *name = scaling_name(names, scaling);
        g_autofree char *more = stage_describe(stall);
        g_autofree char *fewer = stage_describe(rival);
        g_autofree char *slow = duration_format(stall->value);
        g_autofree char *fast = duration_format(rival->value);
        g_ptr_array_add(
            texts, g_strdup_printf("More %s gain nothing for %s: %s with %s, against %s with %s.",
                                   stall->nodes > rival->nodes ? "nodes" : "ranks", name, slow,
                                   more, fast, fewer));
    }
    return texts;
}

static char *cliff_describe(const Names *names, const Cliff *cliff)
{
    g_autofree char *name = names_describe(names, &cliff->first->key, PARTS_BUT_SIZE);
    g_autofree char *first = case_key_size_text(&cliff->first->key);
    g_autofree char *last = case_key_size_text(&cliff->last->key);
    g_autofree char *larger = case_key_size_text(&cliff->larger->key);
    bool is_one = cliff->first == cliff->last;
    return g_strdup_printf("In %s, %s%s%s take%s at least %.1f times as long as %s. The library "
                           "may change its algorithm at the wrong size.",
                           name, first, is_one ? "" : " to ", is_one ? "" : last, is_one ? "s" : "",
                           floor(10 * cliff->ratio) / 10, larger);
}

GPtrArray *shapes_describe(const Names *names, const View *view, double threshold)
{
    g_autoptr(GPtrArray) scalings = scalings_new(view);
    GPtrArray *texts = stalls_describe(names, scalings, threshold);
    g_autoptr(GArray) cliffs = cliffs_find(view);
    for (guint i = 0; i < cliffs->len; i++)
        g_ptr_array_insert(texts, i ? -1 : 0,
                           cliff_describe(names, &g_array_index(cliffs, Cliff, i)));
    return texts;
}

void scaling_tabulate(Sheet *sheet, const Names *names, const View *view, const Scaling *scaling)
{
    bool is_rate = scaling->ideal == IDEAL_SAME_BANDWIDTH;
    for (guint i = 0; i < scaling->stages->len; i++) {
        const Stage *stage = scaling_stage(scaling, i);
        CaseKey key = scaling->key;
        key.ranks = stage->ranks;
        key.nodes = stage->nodes;
        g_autofree char *job = stage_describe(stage);
        sheet->footnote = stage->exceeds_links ? exceeding : sheet->footnote;
        sheet_add(sheet, false, cell_text("side|", view->label), cell_key(&key),
                  cell_text("model|", scaling->model),
                  cell_take("|case", scaling_name(names, scaling)),
                  cell_take("|job", g_strconcat(job, stage->exceeds_links ? " †" : NULL, NULL)),
                  cell_flag("may_exceed_links|", stage->exceeds_links),
                  cell_real("busbw_gbs|GB/s", is_rate ? stage->value : NAN),
                  cell_real("ideal_gbs|ideal GB/s", is_rate ? stage->ideal : NAN),
                  cell_time("time_us|time", is_rate ? NAN : stage->value),
                  cell_time("ideal_us|ideal time", is_rate ? NAN : stage->ideal),
                  cell_share("efficiency", stage_efficiency(scaling, stage)));
    }
}

void links_tabulate(Sheet *sheet, const Names *names, const View *view)
{
    g_autoptr(GPtrArray) families = groups_new(view->cases, PARTS_SIZE);
    for (guint i = 0; i < families->len; i++) {
        const CaseResult *result = links_largest_case(families->pdata[i]);
        double share = result ? links_share(&result->candidate) : NAN;
        if (!result || isnan(share))
            continue;
        const Launch *launch = side_newest(&result->candidate);
        const CaseKey *key = &launch->run_case->key;
        bool may_exceed = links_can_be_exceeded(launch->run, key);
        g_autofree char *name = names_describe(names, &result->key, PARTS_BUT_SIZE);
        sheet->footnote = may_exceed ? exceeding : sheet->footnote;
        sheet_add(sheet, false, cell_text("side|", view->label), cell_key(key),
                  cell_take("|case", g_strconcat(name, may_exceed ? " †" : NULL, NULL)),
                  cell_figure("|largest size", case_key_size_text(key)),
                  cell_flag("may_exceed_links|", may_exceed),
                  cell_real("busbw_gbs|GB/s", metric_busbw_gbs(key, result->candidate.time_us)),
                  cell_real("limit_gbs|links' GB/s", links_limit_gbs(launch->run, key)),
                  cell_share("baseline_share|baseline's share", links_share(&result->baseline)),
                  cell_share("share", share));
    }
}

static void cliffs_tabulate(Sheet *sheet, const View *view)
{
    g_autoptr(GArray) cliffs = cliffs_find(view);
    for (guint i = 0; i < cliffs->len; i++) {
        const Cliff *cliff = &g_array_index(cliffs, Cliff, i);
        sheet_add(sheet, false, cell_text("side", view->label),
                  cell_json("from", case_key_to_json(&cliff->first->key)),
                  cell_json("to", case_key_to_json(&cliff->last->key)),
                  cell_json("larger", case_key_to_json(&cliff->larger->key)),
                  cell_ratio("ratio", cliff->ratio));
    }
}

static void add_tables(Answer *answer, const GPtrArray *views, const Names *names)
{
    Sheet *stages = answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "scaling"});
    Sheet *links = answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "links"});
    Sheet *cliffs = answer_add_sheet(answer, FOR_JSON, (Sheet){.name = "cliffs"});
    for (guint v = 0; v < views->len; v++) {
        const View *view = views->pdata[v];
        if (view->comparison && view->comparison != answer->result)
            continue;
        g_autoptr(GPtrArray) scalings = scalings_new(view);
        for (guint i = 0; i < scalings->len; i++)
            scaling_tabulate(stages, names, view, scalings->pdata[i]);
        links_tabulate(links, names, view);
        cliffs_tabulate(cliffs, view);
    }
}

static void add_sentences(Answer *answer, const View *view, const Names *names, double threshold,
                          bool names_side)
{
    g_autoptr(GPtrArray) texts = shapes_describe(names, view, threshold);
    for (guint i = 0; i < MIN(texts->len, MAX_TOLD); i++)
        findings_add(answer->findings, FINDING_PATTERN, "%s%s%s", names_side ? view->label : "",
                     names_side ? ": " : "", (const char *)texts->pdata[i]);
}

void answer_add_shapes(Answer *answer, const Analysis *analysis)
{
    bool tells = analysis->question == QUESTION_HEALTH && answer->reader != FOR_PDF;
    if (!tells && answer->reader != FOR_JSON)
        return;
    const GPtrArray *views = analysis_views((Analysis *)analysis);
    g_autoptr(GPtrArray) cases = tells ? views_cases(views) : g_ptr_array_new();
    g_autoptr(Names) names = names_new(cases);
    for (guint i = 0; tells && i < MIN(views->len, MAX_TOLD); i++)
        add_sentences(answer, views->pdata[i], names, analysis->threshold, views->len > 1);
    if (answer->reader == FOR_JSON)
        add_tables(answer, views, names);
}
