/* From verdicts to sentences. Each says only what the data shows, and adds nothing otherwise. */
#pragma once

#include "store/compare/comparison.h"
#include "store/compare/rules.h"

/* Completes a Comparison that has its verdicts. It fails only if samples cannot be read. */
bool explain_comparison(Comparison *comparison, const Rules *rules, GError **error);

/* How the cases that are on one side only differ from those on the other, and which flag would
 * match them, as a clause. NULL unless both sides have such cases. The caller frees it. */
char *explain_mismatch(const Comparison *comparison);

/* The parts of explain_comparison. Each adds findings, and the first two also mark cases. */
bool explain_instability(Comparison *comparison, GError **error);
bool explain_slow_ranks(Comparison *comparison, GError **error);
void explain_doubts(Comparison *comparison, const Rules *rules);
void explain_conditions(Comparison *comparison);
void explain_patterns(Comparison *comparison);
void explain_components(Comparison *comparison);
void explain_settings(Comparison *comparison, const Rules *rules);
void explain_trust(Comparison *comparison);

/* Whether the verdict says that the case is, or looks, slower. */
static inline bool case_slowed(const CaseResult *result)
{
    return result->verdict == VERDICT_REGRESSED || result->verdict == VERDICT_SUSPECT;
}
