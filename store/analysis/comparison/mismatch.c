#include "store/analysis/comparison/rule.h"

/* Each is held against every unmatched case of the other side. */
#define MAX_CASES_SAMPLED 32
#define PARTS_OF_WORK (PART_PRIMITIVE | PARTS_SIZE)

/* A baseline case, the candidate's that is most like it, and the parts that differ, as bits. */
typedef struct {
    const CaseKey *baseline;
    const CaseKey *candidate;
    Parts parts;
} Likeness;

/* Another size is further off than any difference in how one size was run. */
static int distance_of(Parts parts)
{
    return __builtin_popcount(parts) + KEY_PART_COUNT * __builtin_popcount(parts & PARTS_OF_WORK);
}

static Likeness most_alike(const CaseKey *key, const GPtrArray *others)
{
    Likeness best = {key, others->pdata[0], ~0U};
    for (guint i = 0; i < others->len; i++) {
        Parts parts = key_differences(key, others->pdata[i]);
        if (distance_of(parts) < distance_of(best.parts))
            best = (Likeness){key, others->pdata[i], parts};
    }
    return best;
}

static char *describe_part(const KeyPart *part, const Likeness *likeness)
{
    g_autofree char *baseline = key_part_format(part, likeness->baseline);
    g_autofree char *candidate = key_part_format(part, likeness->candidate);
    return g_strdup_printf("%s (%s against %s)", part->name, baseline ? baseline : "unknown",
                           candidate ? candidate : "unknown");
}

static char *describe(const Likeness *likeness)
{
    g_autoptr(GPtrArray) differences = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) flags = g_string_new(NULL);
    for (unsigned p = 0; p < KEY_PART_COUNT; p++) {
        if (!(likeness->parts & 1U << p))
            continue;
        g_ptr_array_add(differences, describe_part(&key_parts[p], likeness));
        g_string_append_printf(flags, " --ignore %s", key_parts[p].name);
    }
    g_autofree char *list = text_list(differences, KEY_PART_COUNT);
    bool one_lacks_ranks =
        (likeness->baseline->ranks == NO_VALUE) != (likeness->candidate->ranks == NO_VALUE);
    return g_strdup_printf("the nearest differ in %s; %s%s%s", list,
                           likeness->parts & PARTS_OF_WORK
                               ? "that is different work, so run the same sweep on both sides, or "
                                 "force a match with"
                               : "match them with",
                           flags->str,
                           one_lacks_ranks ? " (or supply a log's ranks with --ranks N)" : "");
}

char *describe_mismatch(const Comparison *comparison)
{
    g_autoptr(GPtrArray) baseline_only = g_ptr_array_new();
    g_autoptr(GPtrArray) candidate_only = g_ptr_array_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        CaseResult *result = comparison_case(comparison, i);
        if (!result->baseline.count || !result->candidate.count)
            g_ptr_array_add(result->baseline.count ? baseline_only : candidate_only, &result->key);
    }
    if (baseline_only->len == 0 || candidate_only->len == 0)
        return NULL;

    Likeness best = most_alike(baseline_only->pdata[0], candidate_only);
    size_t samples = MIN(baseline_only->len, MAX_CASES_SAMPLED);
    for (size_t i = 1; i < samples; i++) {
        const CaseKey *key = baseline_only->pdata[i * baseline_only->len / samples];
        Likeness likeness = most_alike(key, candidate_only);
        if (distance_of(likeness.parts) < distance_of(best.parts))
            best = likeness;
    }
    return describe(&best);
}
