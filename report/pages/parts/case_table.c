#include "report/pages/parts/case_table.h"

#include "report/charts/bars.h"
#include "report/pages/parts/flags.h"
#include "store/present/digest.h"
#include "store/present/wording.h"

#include <math.h>

#define NAMED_RANKS 3

static const Column comparison_columns[] = {
    {"Size", COLUMN_WORD},        {"Verdict", COLUMN_WORD},  {"Baseline", COLUMN_NUMBER},
    {"Candidate", COLUMN_NUMBER}, {"Change", COLUMN_NUMBER}, {"90% interval", COLUMN_NUMBER},
    {"Reason", COLUMN_FIGURE},    {"Also", COLUMN_TEXT},     {0},
};

static const Column summary_columns[] = {
    {"Size", COLUMN_WORD},       {"Status", COLUMN_WORD},
    {"Time", COLUMN_NUMBER},     {"Rate", COLUMN_NUMBER},
    {"Launches", COLUMN_NUMBER}, {"Fastest to slowest", COLUMN_NUMBER},
    {"Reason", COLUMN_TEXT},     {0},
};

static char *remarks(const CaseResult *result)
{
    GString *text = g_string_new(NULL);
    if (result->unstable)
        g_string_printf(text, "%s %s ", unstable_flag.symbol, unstable_flag.word);
    g_autofree char *ranks = slow_ranks_describe(result, NAMED_RANKS);
    g_string_append(text, ranks);
    return g_strchomp(g_string_free(text, false));
}

static void add_comparison(Table *table, const Flag *flag, const CaseResult *result,
                           RatioRange range, const Units *units)
{
    table_flag(table, flag, result->provisional ? " *" : "");
    table_take(table, units_duration(units, result->baseline.time_us));
    table_take(table, units_duration(units, result->candidate.time_us));
    table_take(table, units_ratio(units, result->ratio));
    table_style(table, flag->is_alarm ? STYLE_STRONG : STYLE_CELL);
    table_take(table, units_interval(units, result->ratio_low, result->ratio_high));
    table_style(table, STYLE_NOTE);
    if (isnan(result->ratio)) {
        table_text(table, result->reason);
        table_style(table, STYLE_NOTE);
    } else {
        table_interval(table, (Interval){range, result->ratio, result->ratio_low,
                                         result->ratio_high, flag->marker, flag->colour});
    }
    table_take(table, remarks(result));
    table_style(table, style_coloured(STYLE_CELL, unstable_flag.colour));
}

static void add_summary(Table *table, const Flag *flag, const CaseResult *result,
                        const Units *units)
{
    const CaseSide *side = &result->candidate;
    g_autofree char *fastest = units_duration(units, side->fastest_us);
    g_autofree char *slowest = units_duration(units, side->slowest_us);
    table_flag(table, flag, "");
    table_take(table, units_duration(units, side->time_us));
    table_take(table, rate_format(&result->key, side->time_us));
    table_cell(table, "%zu", side->used);
    table_take(table, side->used > 1 ? g_strconcat(fastest, " to ", slowest, NULL) : NULL);
    table_style(table, STYLE_NOTE);
    table_text(table, result->reason);
    table_style(table, STYLE_NOTE);
}

static RatioRange range_of(const GPtrArray *cases, double threshold)
{
    RatioRange range = ratio_range_new(threshold);
    for (guint i = 0; i < cases->len; i++) {
        const CaseResult *result = cases->pdata[i];
        ratio_range_add(&range, result->ratio);
        ratio_range_add(&range, result->ratio_low);
        ratio_range_add(&range, result->ratio_high);
    }
    return range;
}

static Units units_of(const GPtrArray *cases)
{
    Units units = {0};
    for (guint i = 0; i < cases->len; i++) {
        const CaseResult *result = cases->pdata[i];
        units_note_duration(&units, result->baseline.time_us);
        units_note_duration(&units, result->candidate.time_us);
        units_note_ratio(&units, result->ratio);
    }
    return units;
}

static void add_band(Table *table, const Names *names, const CaseKey *key, bool uses_means)
{
    g_autofree char *name =
        names ? names_describe(names, key, PARTS_ALL) : names_describe_fully(key);
    g_autofree char *title = g_strconcat(name, uses_means ? " (means)" : NULL, NULL);
    table_band(table, title);
}

void case_table_draw(const PageContext *context, const GPtrArray *cases, bool in_full)
{
    const View *view = context->view;
    g_autoptr(Table) table =
        table_new(view->comparison ? comparison_columns : summary_columns, in_full ? 4 : 2);
    RatioRange range = range_of(cases, context->report->threshold);
    Units units = units_of(cases);
    bool provisional = false;
    g_autoptr(GPtrArray) families = groups_new(cases, PARTS_SIZE);
    for (guint i = 0; i < families->len; i++) {
        const Group *family = families->pdata[i];
        for (guint j = 0; j < family->cases->len; j++) {
            const CaseResult *result = group_case(family, j);
            const Flag *flag = verdict_flag(view, result->verdict);
            if (j == 0 || result->uses_means != group_case(family, j - 1)->uses_means)
                add_band(table, in_full ? NULL : context->report->names, &family->key,
                         in_full && result->uses_means);
            table_take(table, case_key_size_text(&result->key));
            if (view->comparison)
                add_comparison(table, flag, result, range, &units);
            else
                add_summary(table, flag, result, &units);
            provisional |= result->provisional;
        }
    }
    table_ratio_heading(table, range);
    table_draw(table, context->document);
    if (provisional && in_full)
        document_paragraph(context->document, STYLE_NOTE,
                           "* Provisional: a side has one launch, which can be slow as a whole.");
}
