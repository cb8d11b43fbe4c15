/* Everything that a report says, before any of it is drawn. A Report owns all that it holds. */
#pragma once

#include "report/layout/document.h"
#include "report/pages/parts/sources.h"
#include "store/analysis/analysis.h"
#include "store/analysis/history/history.h"
#include "store/present/answer.h"
#include "store/present/names.h"

typedef struct {
    Question kind;
    char *title;
    GStrv note; /* its paragraphs; or NULL */
    Paper paper;
    GDateTime *created;
    double threshold;

    Analysis *analysis;
    const GPtrArray *views;  /* View: at least one */
    GPtrArray *answers;      /* Answer, the worst first */
    GHashTable *pen_numbers; /* by `impl`, so that each looks the same on every page */
    Names *names;
    double largest_change; /* of any case, either way, as a ratio of 1 or more */

    GPtrArray *sources;   /* Source */
    char *inputs;         /* as they were given, for a reader */
    char *analysis_words; /* the options and inputs that ddlb-compare takes too, for a shell */
    char *report_words;   /* the other options but -o, each with a space in front */
} Report;
