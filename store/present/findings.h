/* The sentences that go with an answer. */
#pragma once

#include "store/analysis/comparison.h"

/* In the order that a reader wants them. */
typedef enum {
    FINDING_WARNING,      /* unlike methods, unmatched cases, a launch that was left out */
    FINDING_CHANGE,       /* a step or drift in a history */
    FINDING_SUSPECT,      /* a faulty part of a fleet */
    FINDING_PATTERN,      /* what the regressed, failed or missing cases share */
    FINDING_COMPONENT,    /* whether the GEMM or the communication slowed */
    FINDING_SLOW_RANK,    /* a slow rank and its host */
    FINDING_UNSTABLE,     /* slow iterations that move the mean */
    FINDING_ENVIRONMENT,  /* what differs between the environments */
    FINDING_NOT_OBSERVED, /* a setting that was asked for but not observed */
    FINDING_TRUST,        /* launches, provisional or not, the smallest detectable slowdown */
    FINDING_NEXT_STEP,    /* what to run to settle the open cases */
    FINDING_KIND_COUNT,
} FindingKind;

/* "not_observed" and so on, ended by NULL. */
extern const char *const finding_kind_names[FINDING_KIND_COUNT + 1];

/* A word or two to put before a finding: "Not observed". */
extern const char *const finding_kind_titles[FINDING_KIND_COUNT];

/* Whole sentences, which may quote users' text as it is. A kind may occur any number of times. */
typedef struct {
    FindingKind kind;
    char *text;
} Finding;

/* An array that frees its Findings. */
GPtrArray *findings_new(void);

/* Adds the finding after all others of its kind. */
void findings_add(GPtrArray *findings, FindingKind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Names the files that the input skipped, if there are any. It may be NULL. */
void findings_add_skipped(GPtrArray *findings, const Selection *input);

/* "A launch may be lost: 'a.log' (empty)". The caller frees it. */
char *lost_describe(const SkippedInput *lost);
