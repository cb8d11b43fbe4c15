/* One candidate against one baseline: a verdict for each case, and what explains them. It points
 * into the Datasets that it came from. Ratios are candidate time over baseline time, and an unknown
 * real number is NAN. docs/decision-rule.md has the rule. */
#pragma once

#include "store/analysis/contrast.h"
#include "store/analysis/environment.h"
#include "store/analysis/launches/selection.h"

/* The worst first. */
typedef enum {
    VERDICT_FAILED,
    VERDICT_REGRESSED,
    VERDICT_MISSING,
    VERDICT_SUSPECT,
    VERDICT_INCONCLUSIVE,
    VERDICT_IMPROVED,
    VERDICT_NOT_SLOWER,
    VERDICT_NEW,
    VERDICT_SKIPPED,
    VERDICT_COUNT,
} Verdict;

/* "not_slower" and so on, ended by NULL. */
extern const char *const verdict_names[VERDICT_COUNT + 1];

/* Why a case without a proof must be measured again. */
typedef enum {
    RERUN_NONE,
    RERUN_SLOWER,     /* it looks seriously slower */
    RERUN_SPLIT,      /* it would, by some of the launches of a side that disagree */
    RERUN_STRAY,      /* a launch of the candidate is far slower than its others */
    RERUN_DISTURBED,  /* a side has no launch that other processes left alone */
    RERUN_UNFINISHED, /* a launch of the candidate did not get through it */
    RERUN_COUNT,
} Rerun;

typedef struct {
    CaseKey key; /* parts named by --ignore are unknown */
    Verdict verdict;
    const char *reason; /* why it is failed, missing, new, skipped or inconclusive; else NULL */
    CaseSide baseline;
    CaseSide candidate;
    bool uses_means; /* a side has only means, so both sides' times are means and not medians */

    double ratio;
    double ratio_low; /* one-sided 95% bounds */
    double ratio_high;
    double log_error;      /* the standard error of log(ratio) */
    double freedom;        /* its degrees of freedom */
    bool error_is_assumed; /* there are too few launches and cases to measure it */
    double margin;         /* the threshold, and what printing may have rounded, as a logarithm */
    double p_slower;       /* of "no slower than the threshold allows", before any correction */
    double p_faster;       /* the same in the other direction */
    double detectable;     /* about the smallest ratio that would be `regressed` */

    bool provisional; /* a side has one launch */
    bool disturbed;   /* a launch of either side is */
    Rerun rerun;
    const Launch *stray; /* the candidate's slowest, if it is far slower than its others */
    bool unstable;       /* slow iterations that the baseline lacks move the mean */
    double mean_ratio;   /* of an unstable case */
    GArray *slow_ranks;  /* int64_t, ascending; NULL for none */
} CaseResult;

typedef struct {
    char *name;             /* the input's path, or "KEY=VALUE" with --by */
    GPtrArray *runs;        /* Run: those that gave a launch, oldest first; not owned */
    const Selection *input; /* whose skipped files it answers for; or NULL */
    guint shared_runs;      /* that the other input holds too, and that count only here */
} Side;

/* A rank that lagged in most of the GEMMs that slowed. */
typedef struct {
    int64_t rank;
    GPtrArray *runs; /* the Runs in which it did */
    size_t cases;
    double lag; /* behind the others, as a logarithm */
} SlowRank;

/* Many cases together. Its texts are interned. */
typedef struct {
    const char *name; /* "the 9 cases with m=512"; NULL for the whole sweep */
    RatioInterval change;
    Verdict verdict;
    double p_slower; /* as in CaseResult, but allowing for the number of parts */
} BroadPart;

/* Hosts that are slower than they themselves were. */
typedef struct {
    const char *hosts;
    const char *part; /* the name of the BroadPart in which they are slowest */
    double ratio;
    bool is_firm;
} SlowHost;

static inline bool slow_host_is_set(const SlowHost *slow)
{
    return strchr(slow->hosts, ',') != NULL;
}

typedef struct Price Price;

typedef struct {
    Side baseline;
    Side candidate;
    char *within;     /* "KEY=VALUE, ..." when this is one of a --within series; else NULL */
    double threshold; /* 0.03 for 3% */
    Parts trusted;    /* that one side left unknown, where only one case fitted */

    GArray *cases; /* CaseResult, in case_key_compare's order */
    size_t counts[VERDICT_COUNT];
    size_t unstable_count;
    size_t reruns[RERUN_COUNT]; /* cases */
    bool provisional;           /* some verdict is */
    double detectable;          /* the median over the cases */
    double proven;              /* a ratio that no case is above, at 95%; or NAN */
    GArray *slow_ranks;         /* SlowRank */

    RatioInterval overall; /* the geometric mean over the tested cases */
    BroadPart worst_part;  /* the whole sweep, unless a part is clearly worse */
    Verdict together;   /* of the parts: from regressed to not_slower, and suspect stops the gate */
    bool is_cleared;    /* the parts are not slower, and no case could hide much */
    guint paired_hosts; /* that were compared with themselves */
    GArray *slow_hosts; /* SlowHost, the firm and slowest first */

    Price *price; /* with --workload, which the gate then judges; else NULL */

    /* Set by explain_comparison. */
    char *headline;                 /* the verdict in one sentence */
    GPtrArray *findings;            /* Finding, by kind */
    GPtrArray *environment_changes; /* EnvironmentChange */
    bool by_share;                  /* as in Rules */
} Comparison;

/* A sweep passes while no case could hide more than this, or the threshold. */
#define MOST_HIDDEN 0.1

#define comparison_case(comparison, index) (&g_array_index((comparison)->cases, CaseResult, index))

/* The case with that interned key, or NULL. */
const CaseResult *comparison_find(const Comparison *comparison, const CaseKey *key);

/* For g_ptr_array_sort, of CaseResults. */
int cases_by_key(gconstpointer a, gconstpointer b);

/* Whether the case was timed on both sides and put to the test. */
bool case_was_tested(const CaseResult *result);

/* A file of either side that should have been a launch; or NULL. */
const SkippedInput *comparison_lost(const Comparison *comparison);

/* Whether anything must be measured again, or a launch is lost. */
bool comparison_needs_rerun(const Comparison *comparison);

/* `regressed` or `suspect` if a broad part or a host is, and no case has regressed; else `skipped`.
 */
Verdict comparison_broad_verdict(const Comparison *comparison);

/* The worst of that and the cases' verdicts: what the headline is about. */
Verdict comparison_verdict(const Comparison *comparison);

/* All CaseResults by verdict, the largest change first within each. The array does not own them. */
GPtrArray *comparison_worst_first(const Comparison *comparison);

/* Takes over `cases`, which have no verdicts yet. */
Comparison *comparison_new(GArray *cases, double threshold);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* "b.h5" or "b.h5, cluster=east". The caller frees it. */
char *comparison_title(const Comparison *comparison);

#define SIDES_OF(result) ((const CaseSide *const[]){&(result)->baseline, &(result)->candidate})

/* Whether the verdict says that the case is, or looks, slower. */
static inline bool case_slowed(const CaseResult *result)
{
    return result->verdict == VERDICT_REGRESSED || result->verdict == VERDICT_SUSPECT;
}
