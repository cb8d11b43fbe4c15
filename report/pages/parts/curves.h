/* Charts of time and rate against size. A curve is a Group from groups_by_curve. */
#pragma once

#include "report/pages/parts/flags.h"
#include "report/pages/parts/page.h"

#define PLOT_HEIGHT 96.0

/* A chart of time and, if the cases have one, a chart of their rate. */
typedef struct {
    const Group *curve;
    Chart *time;
    Chart *rate; /* or NULL */
    GPtrArray *charts;
    GHashTable *places; /* for shapes that do not line up: each one's index among the categories */
} CurveCharts;

/* Empty charts for the curve's sizes. */
CurveCharts *curve_charts_new(const Group *curve);
void curve_charts_free(CurveCharts *charts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CurveCharts, curve_charts_free)

/* Adds a point of the named series to both charts. The side gives the spread of its launches. */
void curve_charts_add(CurveCharts *charts, const char *name, Pen pen, const CaseKey *key,
                      const CaseSide *side);

/* The view's curves: those with the worst verdicts first, and then the longest. With no baseline,
 * implementations share a curve. */
GPtrArray *curves_of(const PageContext *context);

/* Draws a heading, and both sides with the flagged cases marked, or with no baseline each
 * implementation. A brief drawing is one low row. */
void curve_draw(const PageContext *context, const Group *curve, bool is_brief);

/* The view's first curve, briefly, if its sizes line up. */
void curve_draw_best(const PageContext *context);
