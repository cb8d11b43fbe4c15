/* What happened to a View's cases from night to night. It points into the View. */
#pragma once

#include "store/analysis/environment.h"
#include "store/analysis/launches/nights.h"
#include "store/analysis/view.h"
#include "store/formats/acceptance.h"

#define NO_NIGHT G_MAXUINT

/* How a case stands at its newest night, the worst first. */
typedef enum {
    CASE_FAILING,
    CASE_STEPPED_SLOWER,
    CASE_DRIFTED_SLOWER,
    CASE_SUSPECT,  /* a slower change is only provisional */
    CASE_STOPPED,  /* it no longer runs */
    CASE_ACCEPTED, /* it is slower, and the team has accepted that */
    CASE_RETURNED, /* it changed, and came back */
    CASE_FASTER,
    CASE_STEADY,
    CASE_UNKNOWN, /* fewer than two nights have a time */
    CASE_COUNT,
} CaseState;

/* A night's median over its launches. Times are logarithms. */
typedef struct {
    guint night;
    double time;
    double fitted;
    const char *hosts; /* of its last launch; or NULL */
} NightTime;

typedef enum { CHANGE_STEP, CHANGE_DRIFT } ChangeKind;

/* Of one case, or of several together. */
typedef struct {
    ChangeKind kind;
    guint night;  /* the first that shows it */
    guint last;   /* by which it was complete */
    guint ended;  /* the first that no longer shows it, or NO_NIGHT */
    double ratio; /* while it stands, what is left of it */
    bool provisional;
    bool on_new_hosts;    /* which is why it is provisional */
    const char *accepted; /* the reason; or NULL */
} Shift;

typedef struct {
    const CaseResult *result;
    GArray *times;  /* NightTime */
    GArray *shifts; /* Shift, by night */
    CaseState state;
    double detectable;  /* about the smallest step in the middle that would be found */
    guint stopped;      /* its last night with a time, if it no longer runs; else NO_NIGHT */
    const char *reason; /* why it is failing */
    bool is_uneven;     /* several launches of its newest night lag far behind their median */
} CaseHistory;

#define time_at(entry, index) (&g_array_index((entry)->times, NightTime, index))
#define shift_at(entry, index) (&g_array_index((entry)->shifts, Shift, index))

typedef struct {
    Shift shift; /* with its cases' median ratio */
    double least_ratio;
    double greatest_ratio;
    GPtrArray *cases;       /* CaseResult */
    GPtrArray *environment; /* EnvironmentChange */
    GPtrArray *notes;       /* char *: labels that only its night has */
} Change;

typedef struct {
    const View *view;
    GPtrArray *nights;  /* as nights_of gives them */
    GPtrArray *cases;   /* CaseHistory, the worst first */
    GPtrArray *changes; /* Change: slower ones that stand, the firm first; each kind newest first */
    size_t counts[CASE_COUNT];
    size_t left_out;          /* launches of a case, for being unfit */
    const Launch *unfit;      /* one that leaves a case's newest night unjudged; or NULL */
    const Launch *was_wrong;  /* the newest wrong result before its case's last night; or NULL */
    const Launch *had_failed; /* likewise, the newest crash or hang */
    int64_t silent_since;     /* its cluster's last run, if others have gone on; else NO_VALUE */
    bool is_uneven;           /* in most cases, several launches of the newest night lag far */
    double detectable;        /* the median over the cases; NAN if none has two times */

    /* double, for each night: the geometric mean over the cases of their newest time so far over
     * their first fitted one. NAN until there is one. */
    GArray *index;
} History;

/* `acceptances` are marked where they cover a change. */
History *history_new(const View *view, double threshold, const GPtrArray *acceptances);

/* Sets `silent_since` in each History. */
void histories_find_silent(const GPtrArray *histories);

static inline int64_t history_last_start(const History *history)
{
    const GPtrArray *runs = history->view->runs;
    return ((const Run *)runs->pdata[runs->len - 1])->started;
}

static inline const char *history_cluster(const History *history)
{
    return ((const Run *)history->view->runs->pdata[0])->cluster;
}

void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

static inline bool shift_stands_slower(const Shift *shift)
{
    return shift->ratio > 1 && shift->ended == NO_NIGHT && !shift->accepted;
}

/* Its last fitted time over its first; NAN without two. */
double case_history_ratio(const CaseHistory *entry);
