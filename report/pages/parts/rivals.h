/* Several Views on one chart. Each keeps the pen of its place in `views`. */
#pragma once

#include "report/pages/parts/curves.h"

/* The curves of the cases that a Ranking holds. */
GPtrArray *rivals_curves(const Ranking *ranking);

/* A heading, and then time and rate against size. */
void rivals_draw(const PageContext *context, const GPtrArray *views, const Group *curve,
                 double plot_height);
