#include "report/pages/parts/flags.h"

static const Flag verdict_flags[VERDICT_COUNT] = {
    [VERDICT_FAILED] = {"✖", "failed", COLOUR_PURPLE, MARKER_CROSS, true},
    [VERDICT_REGRESSED] = {"▲", "regressed", COLOUR_RED, MARKER_UP, true},
    [VERDICT_MISSING] = {"■", "missing", COLOUR_PURPLE, MARKER_SQUARE, true},
    [VERDICT_SUSPECT] = {"△", "suspect", COLOUR_AMBER, MARKER_UP_OPEN, true},
    [VERDICT_INCONCLUSIVE] = {"○", "inconclusive", COLOUR_MUTED, MARKER_RING, false},
    [VERDICT_IMPROVED] = {"▼", "improved", COLOUR_GREEN, MARKER_DOWN, true},
    [VERDICT_NOT_SLOWER] = {"✓", "not slower", COLOUR_BLUE, MARKER_DOT, false},
    [VERDICT_NEW] = {"+", "new", COLOUR_MUTED, MARKER_NONE, false},
    [VERDICT_SKIPPED] = {"–", "skipped", COLOUR_MUTED, MARKER_NONE, false},
};

static const Flag status_flags[VERDICT_COUNT] = {
    [VERDICT_MISSING] = {"■", "not measured", COLOUR_AMBER, MARKER_SQUARE, true},
    [VERDICT_NEW] = {"✓", "ok", COLOUR_BLUE, MARKER_DOT, false},
    [VERDICT_SKIPPED] = {"–", "unsupported", COLOUR_MUTED, MARKER_NONE, false},
};

static const Flag state_flags[CASE_COUNT] = {
    [CASE_FAILING] = {"✖", "failing", COLOUR_PURPLE, MARKER_CROSS, true},
    [CASE_STEPPED_SLOWER] = {"▲", "stepped slower", COLOUR_RED, MARKER_UP, true},
    [CASE_DRIFTED_SLOWER] = {"△", "drifted slower", COLOUR_AMBER, MARKER_UP_OPEN, true},
    [CASE_SUSPECT] = {"△", "suspect", COLOUR_AMBER, MARKER_UP_OPEN, true},
    [CASE_STOPPED] = {"■", "stopped", COLOUR_PURPLE, MARKER_SQUARE, true},
    [CASE_ACCEPTED] = {"●", "accepted", COLOUR_MUTED, MARKER_SQUARE, false},
    [CASE_RETURNED] = {"◆", "back to normal", COLOUR_MUTED, MARKER_DIAMOND, false},
    [CASE_FASTER] = {"▼", "faster", COLOUR_GREEN, MARKER_DOWN, true},
    [CASE_STEADY] = {"✓", "steady", COLOUR_BLUE, MARKER_DOT, false},
    [CASE_UNKNOWN] = {"○", "too few nights", COLOUR_MUTED, MARKER_RING, false},
};

const Flag unstable_flag = {"◆", "unstable", COLOUR_AMBER, MARKER_DIAMOND, true};
const Flag rerun_flag = {"△", "rerun", COLOUR_AMBER, MARKER_UP_OPEN, true};
const Flag warning_flag = {"!", "warning", COLOUR_AMBER, MARKER_NONE, true};

const Pen pens[PEN_COUNT] = {
    {COLOUR_BLUE, MARKER_DOT, LINE_SOLID},      {COLOUR_AMBER, MARKER_SQUARE, LINE_SOLID},
    {COLOUR_GREEN, MARKER_DIAMOND, LINE_SOLID}, {COLOUR_PURPLE, MARKER_PLUS, LINE_SOLID},
    {COLOUR_SKY, MARKER_RING, LINE_SOLID},      {COLOUR_INK, MARKER_SQUARE, LINE_DASHED},
};

const Flag *verdict_flag(const View *view, Verdict verdict)
{
    bool is_status = !view->comparison && status_flags[verdict].word;
    return is_status ? &status_flags[verdict] : &verdict_flags[verdict];
}

const Flag *state_flag(CaseState state)
{
    return &state_flags[state];
}

void table_flag(Table *table, const Flag *flag, const char *suffix)
{
    table_cell(table, "%s %s%s", flag->symbol, flag->word, suffix);
    table_style(table, style_coloured(flag->is_alarm ? STYLE_STRONG : STYLE_CELL, flag->colour));
}

Series *chart_flags(Chart *chart, const Flag *flag)
{
    return chart_series(chart, flag->word, (Pen){flag->colour, flag->marker, LINE_NONE});
}
