/* What happened to a View's cases over its runs. It points into the View. */
#pragma once

#include "store/analysis/history/trend.h"
#include "store/analysis/view.h"

/* How a case stands at its newest run against its first, the worst first. */
typedef enum {
    CASE_FAILING,
    CASE_STEPPED_SLOWER,
    CASE_DRIFTED_SLOWER,
    CASE_STOPPED,  /* it has stopped running, and had not become slower */
    CASE_RETURNED, /* it changed, and is back where it began */
    CASE_FASTER,
    CASE_STEADY,
    CASE_UNKNOWN, /* fewer than two times */
    CASE_COUNT,
} CaseState;

typedef struct {
    const CaseResult *result;
    GPtrArray *launches; /* Launch: the timed ones, which the trend's indices count */
    Trend *trend;        /* NULL with no times */
    CaseState state;
    const Run *stopped; /* its last run with a time, if it has stopped running; else NULL */
} CaseHistory;

/* A run at which cases stepped. */
typedef struct {
    const Run *run;
    size_t slower, faster;
    size_t lasting;     /* of the slower cases, those that are slower still */
    GArray *ratios;     /* double: of the steps */
    bool provisional;   /* all of them are */
    GPtrArray *changes; /* EnvironmentChange, since the run that the first of them had before */
} Event;

typedef struct {
    GPtrArray *cases;  /* CaseHistory, the worst first */
    GPtrArray *events; /* Event, oldest first */
    size_t counts[CASE_COUNT];
    size_t spikes;
    size_t ending_slow; /* cases whose newest run is one of those spikes */
    double detectable;  /* the median over the cases; NAN if none has two times */

    /* double, for each of the view's runs: the geometric mean over the cases of their newest time
     * so far over their first fitted one. NAN until there is one. */
    GArray *index;
} History;

History *history_new(const View *view, double threshold);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* The event at that run, or NULL. */
const Event *history_event(const History *history, const Run *run);

/* The median of the event's steps. */
double event_ratio(const Event *event);

#define history_launch(case_history, index) ((const Launch *)(case_history)->launches->pdata[index])
