/* The options that ddlb-compare and ddlb-report share. A command lists INPUT_OPTIONS too. */
#pragma once

#include "store/analysis/analysis.h"
#include "store/commands/input_options.h"

extern const OptionSpec inquiry_options[];

#define THRESHOLD_OPTION                                                                           \
    {                                                                                              \
        "threshold", 0, "PERCENT", "The slowdown that is acceptable",                              \
            G_STRINGIFY(DEFAULT_THRESHOLD_PERCENT), ANY_NUMBER(0, 10000)                           \
    }

/* `plain` is the question when no option, and no second INPUT, asks another. The Inquiry points
 * into the options, and is to be cleared even after a failure. */
bool inquiry_parse(const Options *options, Question plain, Inquiry *inquiry, GError **error);
void inquiry_clear(Inquiry *inquiry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inquiry, inquiry_clear)

/* Parses, analyses, explains and prints the warnings. The result points into the options. */
Analysis *inquiry_answer(const Options *options, Question plain, GError **error);
