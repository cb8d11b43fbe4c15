/* Which of several things is the fastest at one piece of work, with launches as the sample. It
 * points into Views. docs/decision-rule.md has the rule. */
#pragma once

#include "store/analysis/view.h"

typedef struct {
    const char *name; /* interned; the same in each contest that it enters */
    const CaseResult *result;
    CaseSide side; /* its own copy, by the statistic that all rivals have */
    double time_us;
    size_t launches;
    bool disturbed; /* in every launch. Other processes only ever slow, so it is never ruled out */
    bool failed;    /* over all only: in a case that another passed, so it cannot win */

    double ratio; /* to the fastest, with one-sided 95% bounds, as a comparison has them */
    double ratio_low;
    double ratio_high;
    double p_beaten; /* of "no rival is faster", allowing for their number */
} Entrant;

typedef struct {
    CaseKey key;       /* of the work */
    GArray *entrants;  /* Entrant; once decided, the fastest first */
    GPtrArray *failed; /* the names of those whose launches failed */
} Contest;

#define contest_entrant(contest, index) (&g_array_index((contest)->entrants, Entrant, index))

/* A plain 5% would name a sole winner among equals twice as often as that. */
#define RULED_OUT_P 0.015

/* Whether the data cannot rule it out as the fastest. */
static inline bool entrant_is_best(const Entrant *entrant)
{
    return entrant->p_beaten >= RULED_OUT_P;
}

/* An array that frees its Contests. */
GPtrArray *contests_new(void);
Contest *contests_add(GPtrArray *contests, const CaseKey *key);

/* The result is a View's. One that has no time of its own stays out. */
void contest_enter(Contest *contest, const char *name, const CaseResult *result);

/* Contests lend each other evidence of noise, as the cases of a comparison do. */
void contests_decide(GPtrArray *contests);

/* One of geometric means, over decided Contests that all have each of the `names`. It is added to
 * `into`. Its entrants have no `result`, and those in the set `failed` come last. */
Contest *contests_combine(const GPtrArray *contests, const GPtrArray *names, GHashTable *failed,
                          GPtrArray *into);

/* NULL if it has no time there. */
const Entrant *contest_find(const Contest *contest, const char *name);

/* The names of the best, the fastest first. */
GPtrArray *contest_best(const Contest *contest);

/* NAN if none has a time. */
double contest_best_us(const Contest *contest);
