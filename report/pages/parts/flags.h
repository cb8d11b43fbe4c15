/* How each verdict looks. A flag has a word and a shape as well as a colour. */
#pragma once

#include "report/charts/chart.h"
#include "report/layout/table.h"
#include "store/analysis/history/history.h"

typedef struct {
    const char *symbol;
    const char *word;
    Colour colour;
    Marker marker;
    bool is_alarm; /* it is set in bold, and marked in charts */
} Flag;

/* In a view without a baseline the words are "ok", "unsupported" and "not measured". */
const Flag *verdict_flag(const View *view, Verdict verdict);

const Flag *state_flag(CaseState state);

extern const Flag unstable_flag, rerun_flag, warning_flag;

/* A cell with the flag's symbol and word, and then `suffix`. */
void table_flag(Table *table, const Flag *flag, const char *suffix);

/* The series that marks points with that flag. */
Series *chart_flags(Chart *chart, const Flag *flag);

#define PEN_BASELINE ((Pen){COLOUR_GREY, MARKER_RING, LINE_SOLID})
#define PEN_CANDIDATE ((Pen){COLOUR_BLUE, MARKER_DOT, LINE_SOLID})
#define PEN_GUIDE ((Pen){COLOUR_INK, MARKER_NONE, LINE_DASHED})

/* For series that are peers. The first is the candidate's. */
#define PEN_COUNT 6
extern const Pen pens[PEN_COUNT];
