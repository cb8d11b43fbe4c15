/* From a command line to verdicts. ddlb-compare and ddlb-report both call this, so they agree. An
 * Analysis owns everything that it holds, the Datasets included. */
#pragma once

#include "store/compare/fleet.h"
#include "store/compare/selection.h"

/* --threshold, --where, --by, --baseline, --within, --ignore, --changed, --latest, --outliers and
 * --fail-on. A command that lists this table must list input_options too. */
extern const OptionSpec analysis_options[];

/* A set of verdicts, as bits, with two more for `unstable` and `rerun`. */
typedef unsigned Gate;
#define GATE_UNSTABLE (1U << VERDICT_COUNT)
#define GATE_RERUN (GATE_UNSTABLE << 1)

typedef struct {
    GStrv paths; /* the INPUTs, as given */
    GPtrArray
        *selections;     /* Selection: one for each INPUT, or one in all with --by or --outliers */
    GPtrArray *warnings; /* char *: from reading, for the program to print */
    double threshold;    /* 0.03 for 3% */
    Gate gate;           /* --fail-on */

    /* One of these is empty. Each has a member for each candidate and --within value. */
    GPtrArray *comparisons; /* Comparison */
    GPtrArray *fleets;      /* Fleet */
} Analysis;

/* Reads the INPUTs, which are the options' arguments. Bad input is an error, and so is having no
 * case in common. */
Analysis *analysis_new(const Options *options, GError **error);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

/* Reads --threshold, as a fraction, with its default. */
bool analysis_parse_threshold(const Options *options, double *threshold, GError **error);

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
Outcome fleet_outcome(const Fleet *fleet);
Outcome analysis_outcome(const Analysis *analysis);
int outcome_exit_status(Outcome outcome);
