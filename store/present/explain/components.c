/* Whether the GEMM or the communication slowed, from the reference cases of the regressed shapes.
 */
#include "store/analysis/findings.h"
#include "store/base/statistics.h"
#include "store/present/explain/explain.h"
#include "store/workload/overlap.h"

typedef enum { PART_UNMEASURED, PART_UNCLEAR, PART_STEADY, PART_SLOWED } PartState;

typedef struct {
    const char *impl;
    const char *name;
    PartState outcome;
    char *change;
} Part;

static void part_clear(Part *part)
{
    g_free(part->change);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Part, part_clear)

static Part examine(const Comparison *comparison, GHashTable *shapes, const char *impl,
                    const char *name)
{
    g_autoptr(GArray) ratios = values_new();
    size_t regressed = 0;
    size_t slowed = 0;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        CaseKey shape = key_without(&result->key, PART_IMPL);
        if (case_was_tested(result) && impl_is(result->key.impl, impl) &&
            g_hash_table_contains(shapes, &shape)) {
            values_add(ratios, result->ratio);
            regressed += result->verdict == VERDICT_REGRESSED;
            slowed += case_slowed(result);
        }
    }
    double typical = values_median(ratios);
    Part part = {impl, name, PART_UNCLEAR, ratio_format(typical)};
    if (ratios->len == 0)
        part.outcome = PART_UNMEASURED;
    else if (regressed && 2 * slowed >= ratios->len)
        part.outcome = PART_SLOWED;
    else if (4 * slowed < ratios->len && typical <= 1 + comparison->threshold)
        part.outcome = PART_STEADY;
    return part;
}

static void blame(GPtrArray *findings, const Part *slow, const Part *other)
{
    if (other->outcome == PART_UNMEASURED)
        findings_add(findings, FINDING_COMPONENT,
                     "The %s slowed: %s is at %s on the regressed shapes. There is no %s case to "
                     "clear the %s.",
                     slow->name, slow->impl, slow->change, other->impl, other->name);
    else
        findings_add(
            findings, FINDING_COMPONENT,
            "The %s slowed, %s the %s%s: %s is at %s on the regressed shapes, and %s at %s.",
            slow->name, other->outcome == PART_STEADY ? "not" : "and", other->name,
            other->outcome == PART_UNCLEAR  ? " is in doubt"
            : other->outcome == PART_SLOWED ? " did too"
                                            : "",
            slow->impl, slow->change, other->impl, other->change);
}

static void describe(GPtrArray *findings, const Part *gemm, const Part *communication, bool fused)
{
    const Part *worse = gemm->outcome > communication->outcome ? gemm : communication;
    const Part *other = worse == gemm ? communication : gemm;
    if (worse->outcome == PART_SLOWED && (fused || other->outcome != PART_UNMEASURED))
        blame(findings, worse, other);
    else if (fused && other->outcome == PART_STEADY)
        findings_add(findings, FINDING_COMPONENT,
                     "Neither the GEMM nor the communication slowed alone (compute_only %s, "
                     "comm_only %s), which leaves how the schedule combines them.",
                     gemm->change, communication->change);
    else if (fused && worse->outcome == PART_STEADY)
        findings_add(findings, FINDING_COMPONENT,
                     "The %s did not slow (%s %s), which leaves the %s or the schedule.",
                     worse->name, worse->impl, worse->change, other->name);
    else if (fused && worse->outcome == PART_UNMEASURED)
        findings_add(findings, FINDING_NEXT_STEP,
                     "To tell the GEMM from the communication, add --impl compute_only and --impl "
                     "comm_only to both sweeps.");
}

void explain_components(Comparison *comparison)
{
    g_autoptr(GHashTable) shapes =
        g_hash_table_new_full(case_key_hash, case_key_equal, g_free, NULL);
    bool fused = false;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if (result->verdict != VERDICT_REGRESSED || result->key.m == NO_VALUE)
            continue;
        CaseKey shape = key_without(&result->key, PART_IMPL);
        g_hash_table_add(shapes, g_memdup2(&shape, sizeof shape));
        fused = fused || overlap_applies(&result->key);
    }
    if (g_hash_table_size(shapes) == 0)
        return;
    g_auto(Part) gemm = examine(comparison, shapes, IMPL_GEMM, "GEMM");
    g_auto(Part) communication = examine(comparison, shapes, IMPL_TRANSFER, "communication");
    describe(comparison->findings, &gemm, &communication, fused);
}
