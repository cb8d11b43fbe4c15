/* The shape of one side's results: how they scale, how much of the links they use, and where a size
 * takes longer than a larger one. */
#pragma once

#include "store/analysis/scaling.h"
#include "store/present/answer.h"
#include "store/present/names.h"

char *scaling_name(const Names *names, const Scaling *scaling);

/* A sentence for each Scaling in which more nodes or ranks gain nothing. The array frees them. */
GPtrArray *stalls_describe(const Names *names, const GPtrArray *scalings, double threshold);

/* Those, and a sentence for each cliff. The highest cliff is first. */
GPtrArray *shapes_describe(const Names *names, const View *view, double threshold);

/* Add a row for each stage, under the band "case"; and one for each curve that can fill links. */
void scaling_tabulate(Sheet *sheet, const Names *names, const View *view, const Scaling *scaling);
void links_tabulate(Sheet *sheet, const Names *names, const View *view);

/* For the comparison that the answer is of, or else for all results. The PDF has pages for them. */
void answer_add_shapes(Answer *answer, const Analysis *analysis);
