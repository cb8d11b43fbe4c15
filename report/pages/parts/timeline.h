/* The charts and tables of --history that more than one page uses. */
#pragma once

#include "report/charts/chart.h"
#include "report/pages/parts/page.h"

/* Every case of the context's view. */
void timeline_draw_cases(const PageContext *context);

/* A chart whose categories are the History's nights. */
Chart *timeline_new(const char *title, const char *subtitle, const History *history);

/* Adds Datums in order. Of many, it keeps each stretch's lowest and highest. */
void timeline_add(Series *series, const GArray *data);

/* The series that marks steps of that direction. */
Series *chart_steps(Chart *chart, double ratio);

/* For a chart's dividers: the places between nights at which a version changed. */
GArray *timeline_versions(const History *history);
