/* From an Inquiry to numbers, of which the terminal, JSON and the PDF are three views. An Analysis
 * owns everything that it holds, the Datasets included, but borrows the paths. */
#pragma once

#include "store/analysis/fleet/contract.h"
#include "store/analysis/fleet/fleet.h"
#include "store/analysis/health/health.h"
#include "store/analysis/history/history.h"
#include "store/analysis/launches/selection.h"
#include "store/analysis/ranking.h"

#define GATE_FAILED (1U << VERDICT_FAILED)
#define GATE_SLOWER (1U << VERDICT_REGRESSED)
#define GATE_SUSPECT (1U << VERDICT_SUSPECT)
#define GATE_UNSTABLE (1U << VERDICT_COUNT)
#define GATE_RERUN (GATE_UNSTABLE << 1)
#define DEFAULT_GATE (GATE_SLOWER | GATE_FAILED | 1U << VERDICT_MISSING | GATE_RERUN)
#define DEFAULT_THRESHOLD_PERCENT 3

typedef struct {
    Question question;
    const char *const *paths;
    GPtrArray *selections; /* Selection: one for each side that is an INPUT, or one in all */
    GPtrArray *warnings;   /* char *: from reading, for the program to print */
    double threshold;      /* 0.03 for 3% */
    Gate gate;             /* --fail-on */

    /* Only the question's own has members: one for each candidate, cluster and --within value. */
    GPtrArray *comparisons;  /* Comparison */
    GPtrArray *fleets;       /* Fleet */
    GPtrArray *contracted;   /* Fleet: by host for the requirements, unless `fleets` are */
    GPtrArray *expectations; /* Expectation */
    GPtrArray *requirements;
    GPtrArray *histories;       /* History, one for each view */
    GPtrArray *whole_histories; /* with --since, the same with the earlier nights too; or NULL */
    GPtrArray *whole_views;
    int64_t since;
    GPtrArray *rankings; /* Ranking */
    GPtrArray *healths;  /* Health: one at most */
    GPtrArray *views;
} Analysis;

/* Reads the INPUTs. Bad input is an error, and so is having no case in common. */
Analysis *analysis_new(const Inquiry *inquiry, GError **error);

/* The diagnosis of a scan, from a run that the caller keeps. */
Analysis *analysis_of_scan(const Run *run);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

/* View: at least one. They are made when first asked for. */
const GPtrArray *analysis_views(Analysis *analysis);

/* Fleet: the diagnoses that say which hosts to drain. */
const GPtrArray *analysis_host_fleets(const Analysis *analysis);

/* A file of its first input that should have been a launch; or NULL. */
const SkippedInput *analysis_lost(const Analysis *analysis);

bool gate_stops(Gate gate, const CaseResult *result);

/* The best first. */
typedef enum {
    OUTCOME_PASS,
    OUTCOME_UNCLEAR, /* nothing stops the gate, but some case is open */
    OUTCOME_WARN,    /* something is wrong that --fail-on lets through */
    OUTCOME_RERUN,   /* something looks seriously slower, or the evidence is unfit */
    OUTCOME_FAIL,
} Outcome;

extern const char *const outcome_words[];

Outcome comparison_outcome(const Comparison *comparison, Gate gate);
Outcome fleet_outcome(const Fleet *fleet, const Analysis *analysis);
Outcome expectation_outcome(const Expectation *expectation, const Analysis *analysis);
Outcome history_outcome(const History *history, const Analysis *analysis);
Outcome ranking_outcome(const Ranking *ranking, const Analysis *analysis);
Outcome health_outcome(const Health *health, const Analysis *analysis);
Outcome analysis_outcome(const Analysis *analysis);
int outcome_exit_status(Outcome outcome);
