/* Keeps launches on unlike stacks apart, as clusters are. */
#pragma once

#include "store/analysis/launches/subsets.h"

/* In a stack's title, for a value that its runs did not record. */
#define STACK_UNKNOWN "(none)"

/* Applies --latest, and appends a Pairing for each stack of a side that measured one case on
 * several. Each meets its equal, or else the only stack of the other side that shares a case. It
 * fails if a stack of the candidate could meet several. */
bool stacks_divide(const Pairing *whole, const Rules *rules, GPtrArray *pairings, GError **error);

/* Pairing, with no baseline: the SelectedRuns by --within, by cluster, and by stack as the question
 * has it. In a history only a stack that varies within nights divides, since any other difference
 * is a change to be followed. The array frees its members. */
GPtrArray *split_runs(GPtrArray *runs, const Rules *rules, Question question);

/* The same, by stack alone. */
GPtrArray *stacks_of(GPtrArray *runs, const Rules *rules);
