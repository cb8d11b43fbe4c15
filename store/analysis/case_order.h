/* Which of several things is the fastest at one piece of work, with launches as the sample. It
 * points into Views. docs/decision-rule.md has the rule. */
#pragma once

#include "store/analysis/view.h"

typedef struct {
    const char *name; /* interned; the same in each order that it enters */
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
} Choice;

typedef struct {
    CaseKey key;       /* of the work */
    GArray *choices;   /* Choice; once decided, the fastest first */
    GPtrArray *failed; /* the names of those whose launches failed */
} CaseOrder;

#define case_order_choice(order, index) (&g_array_index((order)->choices, Choice, index))

/* A plain 5% would name a sole winner among equals twice as often as that. */
#define RULED_OUT_P 0.015

/* Whether the data cannot rule it out as the fastest. */
static inline bool choice_is_best(const Choice *choice)
{
    return choice->p_beaten >= RULED_OUT_P;
}

/* An array that frees its CaseOrders. */
GPtrArray *orders_new(void);
CaseOrder *orders_add(GPtrArray *orders, const CaseKey *key);

/* The result is a View's. One that has no time of its own stays out. */
void case_order_enter(CaseOrder *order, const char *name, const CaseResult *result);

/* CaseOrders lend each other evidence of noise, as the cases of a comparison do. */
void orders_decide(GPtrArray *orders);

/* One of geometric means, over decided CaseOrders that all have each of the `names`. It is added to
 * `into`. Its choices have no `result`, and those in the set `failed` come last. */
CaseOrder *orders_combine(const GPtrArray *orders, const GPtrArray *names, GHashTable *failed,
                          GPtrArray *into);

/* NULL if it has no time there. */
const Choice *case_order_find(const CaseOrder *order, const char *name);

/* The names of the best, the fastest first. */
GPtrArray *case_order_best(const CaseOrder *order);

/* NAN if none has a time. */
double case_order_best_us(const CaseOrder *order);
