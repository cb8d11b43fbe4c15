/* What an analysis is asked, as plain data. */
#pragma once

#include "store/formats/import/input.h"
#include "store/workload/primitives.h"
#include "store/workload/query.h"

/* What is compared with what. */
typedef struct {
    double threshold;   /* 0.03 for 3% */
    int64_t latest;     /* or NO_VALUE */
    GPtrArray *ignored; /* interned KEYs */
    GPtrArray *within;  /* interned KEYs */
    GPtrArray *changed; /* interned KEYs */
    const char *by;     /* interned; or NULL */
    GArray *workload;   /* Message; or NULL */
    bool by_share;      /* jobs of unlike size are matched by each rank's share of the bytes */
} Rules;

#define BY_SHARE                                                                                   \
    "The jobs have no total size in common, so all-to-all and the gathers are matched by each "    \
    "rank's share, and their sizes are per rank."

typedef enum {
    QUESTION_COMPARISON = 1 << 0,
    QUESTION_SUMMARY = 1 << 1,
    QUESTION_HISTORY = 1 << 2,
    QUESTION_FLEET = 1 << 3, /* --outliers, --expect, or both */
    QUESTION_RANKING = 1 << 4,
    QUESTION_HEALTH = 1 << 5,
    QUESTION_ANY = (1 << 6) - 1,
} Question;

/* A set of verdicts, as bits, with two more for `unstable` and `rerun`. */
typedef unsigned Gate;

/* Start times from `since` and before `until`. Either may be NO_VALUE. */
typedef struct {
    int64_t since;
    int64_t until;
} Period;

/* Each host's adapters. There are none if they are unknown. */
typedef struct {
    double count;
    double gigabits; /* of one */
} HostAdapters;

/* It borrows its texts. */
typedef struct {
    Question question;
    const char *const *paths;
    InputHints hints;
    Filter *filter;
    Period period;
    Rules rules;
    const char *baseline;    /* the value of `rules.by`; or NULL */
    const char *outliers;    /* the KEY of a fleet; or NULL */
    const char *best;        /* the KEY of a ranking; or NULL */
    GPtrArray *switches;     /* Switch, of --topology; or NULL */
    GPtrArray *requirements; /* Requirement */
    GPtrArray *warnings;     /* char *: from reading the workload */
    GPtrArray *acceptances;  /* Acceptance */
    Gate gate;
    HostAdapters network;
    bool health;    /* which may come with a fleet, and comes with every summary */
    bool over_time; /* --history with --outliers */
} Inquiry;

static inline bool rules_ignore(const Rules *rules, const char *key)
{
    return g_ptr_array_find(rules->ignored, intern(key), NULL);
}

/* The key without the parts that are ignored. */
static inline CaseKey rules_mask(const Rules *rules, const CaseKey *key)
{
    CaseKey masked = *key;
    if (rules->by_share && key->bytes > 0 && key->ranks > 0 && size_is_per_rank(key->primitive))
        masked.bytes /= key->ranks;
    for (guint i = 0; i < rules->ignored->len; i++)
        query_clear(&masked, rules->ignored->pdata[i]);
    return masked;
}
