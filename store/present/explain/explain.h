/* From verdicts to sentences. Each says only what the data shows, and adds nothing otherwise. */
#pragma once

#include "store/analysis/comparison.h"
#include "store/analysis/inquiry.h"

/* Gives a Comparison that has its verdicts a headline and findings. */
void explain_comparison(Comparison *comparison, const Rules *rules);

/* Its parts. */
void explain_doubts(Comparison *comparison, const Rules *rules);
void explain_conditions(Comparison *comparison);
void explain_patterns(Comparison *comparison);
void explain_components(Comparison *comparison);
void explain_settings(Comparison *comparison, const Rules *rules);
void explain_trust(Comparison *comparison);
