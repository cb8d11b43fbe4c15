/* Keeps launches on unlike stacks apart, as clusters are. */
#pragma once

#include "store/analysis/launches/subsets.h"

/* Applies --latest, and appends a Pairing for each stack of a side that measured one case on
 * several. Each meets its equal, or else the only stack of the other side that shares a case. It
 * fails if a stack of the candidate could meet several. */
bool stacks_divide(const Pairing *whole, const Rules *rules, GPtrArray *pairings, GError **error);

/* The same with no baseline: a Pairing whose candidate is each stack. In a history only what varies
 * within nights divides, since any other difference is a change to be followed. */
void stacks_separate(const Pairing *whole, const Rules *rules, bool is_history,
                     GPtrArray *pairings);
