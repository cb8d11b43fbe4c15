/* The decision rule, as docs/decision-rule.md states it. */
#pragma once

#include "store/analysis/launches/reduce.h"

/* A launch that is far slower than its others is rare if it is one of so many. */
#define LAUNCHES_FOR_A_RARE_STRAY 8

/* Gives matched cases their times, ratios, bounds and verdicts, and counts them. */
void decide_verdicts(Comparison *comparison);

/* Some of the tested cases, which are Contrasts. */
typedef struct {
    const char *name; /* as in BroadPart */
    GPtrArray *contrasts;
} Portion;

/* For decide_verdicts: what many cases show together, and what each host shows in the Portions. */
void judge_sweep(Comparison *comparison, const GArray *contrasts);
void find_slow_hosts(Comparison *comparison, const GArray *portions);

/* These mark the cases that have verdicts. The second fails if samples cannot be read. */
void find_instability(Comparison *comparison);
bool find_slow_ranks(Comparison *comparison, GError **error);

/* A launch that counts, and without which most of the open cases would be settled. */
typedef struct {
    const Run *run; /* NULL if there is none */
    bool in_baseline;
    size_t cases;
    double ratio;   /* to the others of its side */
    double without; /* the cases' median ratio, without it */
} OddLaunch;

OddLaunch find_odd_launch(const Comparison *comparison);

/* How the cases that are on one side only differ from those on the other, and which flag would
 * match them, as a clause. NULL unless both sides have such cases. The caller frees it. */
char *describe_mismatch(const Comparison *comparison);
