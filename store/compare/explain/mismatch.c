#include "store/compare/explain/explain.h"

#include "store/compare/prose.h"

/* Each is held against every unmatched case of the other side. */
#define MAX_CASES_SAMPLED 32

/* A baseline case, the candidate's that is most like it, and the parts that differ, as bits. */
typedef struct {
    const CaseKey *baseline;
    const CaseKey *candidate;
    unsigned parts;
} Likeness;

static bool part_differs(const KeyPart *part, const CaseKey *a, const CaseKey *b)
{
    return part->is_number ? key_part_number(part, a) != key_part_number(part, b)
                           : key_part_text(part, a) != key_part_text(part, b);
}

static unsigned parts_of_the_work(void)
{
    static const char *const names[] = {"primitive", "m", "n", "k", "bytes"};
    unsigned parts = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        parts |= 1U << (key_part_find(names[i]) - key_parts);
    return parts;
}

/* Another size is further off than any difference in how one size was run. */
static int distance_of(unsigned parts, unsigned work)
{
    return __builtin_popcount(parts) + KEY_PART_COUNT * __builtin_popcount(parts & work);
}

static Likeness most_alike(const CaseKey *key, const GPtrArray *others, unsigned work)
{
    Likeness best = {key, others->pdata[0], ~0U};
    for (guint i = 0; i < others->len; i++) {
        unsigned parts = 0;
        for (unsigned p = 0; p < KEY_PART_COUNT; p++)
            parts |= (unsigned)part_differs(&key_parts[p], key, others->pdata[i]) << p;
        if (distance_of(parts, work) < distance_of(best.parts, work))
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

static char *describe(const Likeness *likeness, unsigned work)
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
    return g_strdup_printf(
        "the nearest differ in %s; %s%s%s", list,
        likeness->parts & work ? "that is different work, so run the same sweep on both sides, or "
                                 "force a match with"
                               : "match them with",
        flags->str, one_lacks_ranks ? " (or supply a log's ranks with --ranks N)" : "");
}

char *explain_mismatch(const Comparison *comparison)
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

    unsigned work = parts_of_the_work();
    Likeness best = most_alike(baseline_only->pdata[0], candidate_only, work);
    size_t samples = MIN(baseline_only->len, MAX_CASES_SAMPLED);
    for (size_t i = 1; i < samples; i++) {
        const CaseKey *key = baseline_only->pdata[i * baseline_only->len / samples];
        Likeness likeness = most_alike(key, candidate_only, work);
        if (distance_of(likeness.parts, work) < distance_of(best.parts, work))
            best = likeness;
    }
    return describe(&best, work);
}
