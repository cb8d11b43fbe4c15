/* The tables and sentences of --history that more than one page uses. */
#pragma once

#include "report/pages/parts/flags.h"
#include "report/pages/parts/page.h"

/* The first `rows` of the view's events, the largest first, with what changed at each. */
void timeline_draw_events(const PageContext *context, size_t rows, size_t changes);

/* The first `rows` cases. */
void timeline_draw_cases(const PageContext *context, size_t rows);

/* "driver_version 550.54 → 560.28", in at most that many characters. */
char *change_format(const EnvironmentChange *change, size_t characters);

/* A chart whose categories are the start times of these Runs. */
Chart *timeline_new(const char *title, const char *subtitle, const GPtrArray *runs);

/* "2026-03-14", with the time too if any of the view's runs share a day. */
char *run_date_format(const View *view, const Run *run);

/* The series that marks steps of that direction. */
Series *chart_steps(Chart *chart, double ratio);
