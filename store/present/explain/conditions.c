/* What the launches witnessed: other processes, a throttled GPU, slow ranks and iterations. */
#include "store/analysis/launches/launch.h"
#include "store/base/statistics.h"
#include "store/present/explain/explain.h"
#include "store/present/findings.h"

#include <inttypes.h>
#include <math.h>

#define MAX_NAMED 3
#define MAX_RANKS_NAMED 4
#define MAX_HOSTS_NAMED 8
#define LEAST_LOAD_TOLD 0.01

static void add_facts(GPtrArray *facts, const Launch *launch, const char *name)
{
    g_ptr_array_extend_and_steal(facts, run_facts_named(launch->run, launch->run_case, name));
}

/* The distinct texts at `offset` in the Facts, as a list. */
static char *list_of(const GPtrArray *facts, size_t offset)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = 0; i < facts->len; i++)
        if (G_STRUCT_MEMBER(gpointer, facts->pdata[i], offset))
            g_ptr_array_add(texts, G_STRUCT_MEMBER(gpointer, facts->pdata[i], offset));
    texts_sort_unique(texts);
    return text_list(texts, MAX_NAMED);
}

static char *describe_disturbance(const GPtrArray *disturbances, GArray *loads)
{
    g_autofree char *kinds = list_of(disturbances, offsetof(Fact, text));
    g_autofree char *hosts = list_of(disturbances, offsetof(Fact, host));
    g_autofree char *share = percent_format(values_median(loads));
    GString *text = g_string_new(NULL);
    if (strstr(kinds, "gpu"))
        g_string_append(text,
                        strstr(kinds, "cpu") ? "shared its cores and its GPU" : "shared its GPU");
    else if (values_median(loads) >= LEAST_LOAD_TOLD)
        g_string_printf(text, "took %s of its CPU cores", share);
    else
        g_string_append(text, "kept a rank waiting for a CPU core");
    if (*hosts)
        g_string_append_printf(text, " on %s", hosts);
    return g_string_free(text, FALSE);
}

/* Returns whether some case has no other launch on this side. */
static bool explain_disturbed_side(Comparison *comparison, size_t side_offset,
                                   const char *side_name)
{
    g_autoptr(GPtrArray) disturbances = g_ptr_array_new();
    g_autoptr(GArray) loads = values_new();
    size_t cases = 0;
    bool any_left_out = false;
    bool any_unfit = false;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        const CaseSide *side = G_STRUCT_MEMBER_P(result, side_offset);
        guint before = loads->len;
        for (const Launch *each = side->launches; each < side->launches + side->count; each++) {
            if (each->state != LAUNCH_DISTURBED)
                continue;
            g_ptr_array_extend_and_steal(disturbances, launch_disturbances(each));
            values_add(loads, launch_load_of_others(each));
            any_left_out |= each->left_out == LEFT_OUT_UNFIT;
            any_unfit |= result->rerun == RERUN_DISTURBED && !each->left_out;
        }
        cases += loads->len > before;
    }
    if (cases == 0)
        return false;
    g_autofree char *what = describe_disturbance(disturbances, loads);
    findings_add(comparison->findings, FINDING_WARNING,
                 "The %s was disturbed in %zu case%s: other processes %s. %s", side_name, cases,
                 text_plural((int64_t)cases), what,
                 any_unfit ? "Such a time proves nothing."
                 : any_left_out
                     ? "Those launches were left out."
                     : "Both sides were disturbed alike, so the disturbed launches count.");
    return any_unfit;
}

static bool was_throttled(const CaseSide *side, GPtrArray *facts)
{
    guint before = facts->len;
    for (size_t i = 0; i < side->count; i++)
        add_facts(facts, &side->launches[i], "throttle");
    return facts->len > before;
}

static void explain_throttling(Comparison *comparison)
{
    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    g_autoptr(GPtrArray) earlier = g_ptr_array_new();
    size_t slower = 0;
    size_t throttled = 0;
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        slower += case_slowed(result);
        throttled += case_slowed(result) && !was_throttled(&result->baseline, earlier) &&
                     was_throttled(&result->candidate, facts);
    }
    g_autofree char *reasons = list_of(facts, offsetof(Fact, text));
    if (throttled)
        findings_add(comparison->findings, FINDING_COMPONENT,
                     "In %zu of the %zu slower cases the candidate's GPU was throttled (%s), and "
                     "the baseline's was not. Check its power limit and cooling.",
                     throttled, slower, reasons);
}

static char *name_rank(const SlowRank *slow)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (guint r = 0; r < slow->runs->len; r++) {
        g_autoptr(GPtrArray) facts = run_facts_named(slow->runs->pdata[r], NULL, "host");
        for (guint i = 0; i < facts->len; i++)
            if (((const Fact *)facts->pdata[i])->rank == slow->rank)
                g_ptr_array_add(hosts, (gpointer)((const Fact *)facts->pdata[i])->text);
    }
    texts_sort_unique(hosts);
    g_autofree char *list = text_list(hosts, MAX_RANKS_NAMED);
    return g_strdup_printf("%" PRId64 "%s%s", slow->rank, *list ? " on " : "", list);
}

static void explain_slow_ranks(Comparison *comparison)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    size_t cases = 0;
    double lag = 0;
    for (guint i = 0; i < comparison->slow_ranks->len; i++) {
        const SlowRank *slow = &g_array_index(comparison->slow_ranks, SlowRank, i);
        g_ptr_array_add(names, i <= MAX_RANKS_NAMED ? name_rank(slow) : NULL);
        cases = MAX(cases, slow->cases);
        lag += slow->lag / comparison->slow_ranks->len;
    }
    g_autofree char *list = text_list(names, MAX_RANKS_NAMED);
    g_autofree char *longer = percent_format(expm1(lag));
    if (names->len)
        findings_add(comparison->findings, FINDING_SLOW_RANK,
                     "Rank%s %s take%s %s longer than the others over the GEMM alone, in %zu "
                     "compute_only case%s.",
                     text_plural(names->len), list, names->len == 1 ? "s" : "", longer, cases,
                     text_plural((int64_t)cases));
}

static void explain_hosts(Comparison *comparison)
{
    const GArray *slow = comparison->slow_hosts;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    bool any_provisional = false;
    for (guint i = 0; i < slow->len; i++) {
        const SlowHost *host = &g_array_index(slow, SlowHost, i);
        g_autofree char *ratio = ratio_format(host->ratio);
        g_ptr_array_add(names,
                        g_strdup_printf("%s (%s%s%s)", host->hosts, ratio, host->part ? " in " : "",
                                        host->part ? host->part : ""));
        any_provisional |= !host->is_firm;
    }
    g_autofree char *list = text_list(names, MAX_HOSTS_NAMED);
    if (slow->len)
        findings_add(comparison->findings, FINDING_SUSPECT,
                     "%u of %u hosts, or sets of hosts, slowed: %s.", slow->len,
                     comparison->paired_hosts, list);
    if (slow->len > 1 && slow_host_is_set(&g_array_index(slow, SlowHost, 0)))
        findings_add(comparison->findings, FINDING_NEXT_STEP,
                     "To find a host that they share, run --outliers host on the candidate.");
    if (any_provisional && comparison_verdict(comparison) > VERDICT_MISSING)
        findings_add(
            comparison->findings, FINDING_NEXT_STEP,
            "One launch can be slow by accident. Launch the candidate again on the hosts that "
            "slowed, and compare all its launches.");
    if (comparison->paired_hosts)
        findings_add(comparison->findings, FINDING_TRUST,
                     "Both sides ran on the same %u hosts, or sets of hosts, so each is compared "
                     "with itself.",
                     comparison->paired_hosts);
}

static void explain_instability(Comparison *comparison)
{
    g_autoptr(GArray) means = values_new();
    g_autoptr(GArray) medians = values_new();
    for (guint i = 0; i < comparison->cases->len; i++) {
        const CaseResult *result = comparison_case(comparison, i);
        if (result->unstable) {
            values_add(means, result->mean_ratio);
            values_add(medians, result->ratio);
        }
    }
    g_autofree char *mean = ratio_format(values_median(means));
    g_autofree char *median = ratio_format(values_median(medians));
    if (means->len)
        findings_add(comparison->findings, FINDING_UNSTABLE,
                     "In %u case%s the candidate has slow iterations that the baseline lacks: "
                     "against the baseline's times, its mean is %s and its median %s.",
                     means->len, text_plural(means->len), mean, median);
}

void explain_conditions(Comparison *comparison)
{
    bool baseline = explain_disturbed_side(comparison, offsetof(CaseResult, baseline), "baseline");
    bool candidate =
        explain_disturbed_side(comparison, offsetof(CaseResult, candidate), "candidate");
    if (baseline || candidate)
        findings_add(comparison->findings, FINDING_NEXT_STEP,
                     "Stop the other processes or get the nodes to yourself, and measure %s again. "
                     "On a machine that is always shared, take three launches a side, alternating.",
                     baseline && candidate ? "both sides"
                     : baseline            ? "the baseline"
                                           : "the candidate");
    explain_throttling(comparison);
    explain_hosts(comparison);
    explain_slow_ranks(comparison);
    explain_instability(comparison);
}
