#include "store/analysis/fleet/contract.h"

#include "store/base/statistics.h"

#include <math.h>

/* One rule on one fleet. */
typedef struct {
    const Requirement *rule;
    GArray *results;     /* NULL to mark the misses instead */
    GPtrArray *examples; /* a FleetRow for each case that the rule covers */
    GHashTable *judged;  /* the hosts that have a result, and the Runs whose failure is one */
    GArray *times;       /* room for one team's */
} Reading;

static void add_result(Reading *reading, RuleResult result)
{
    if (reading->results)
        g_array_append_val(reading->results, result);
    else if (result.standing == RULE_MISSED && !result.team->missed)
        ((Team *)result.team)->missed = reading->rule->text;
    for (guint i = 0; reading->results && i < result.team->hosts->len; i++)
        g_hash_table_add(reading->judged, result.team->hosts->pdata[i]);
}

/* Of the newest FleetRows of one team. No launch mends the failure of another. */
static void read_team(Reading *reading, const GPtrArray *own)
{
    const Requirement *rule = reading->rule;
    const FleetRow *first = own->pdata[0];
    GArray *times = g_array_set_size(reading->times, 0);
    const Launch *fault = NULL;
    const Launch *unfit = NULL;
    for (guint i = 0; i < own->len; i++) {
        const Launch *launch = &((const FleetRow *)own->pdata[i])->launch;
        fault = launch->use == USE_AS_FAULT ? launch : fault;
        if (!isnan(fleet_row_time_us(own->pdata[i])))
            values_add(times, launch->time_us);
        else if (launch->state != LAUNCH_UNSUPPORTED && launch->use >= USE_AS_BOUND)
            unfit = unfit && unfit->time_us < launch->time_us ? unfit : launch;
    }
    const CaseKey *key = &first->launch.run_case->key;
    unfit = times->len || key->bytes == 0 ? NULL : unfit;
    double time_us = unfit ? unfit->time_us : median_of_times(values_data(times), times->len);
    double value = fault ? NAN : rule->metric->of(key, time_us);
    bool is_met = rule->is_floor ? value >= rule->limit : value <= rule->limit;
    const Launch *cause = fault ? fault : is_met ? NULL : unfit;
    if (fault)
        g_hash_table_add(reading->judged, (gpointer)fault->run);
    for (guint i = 0; !reading->results && times->len && !is_met && i < own->len; i++)
        ((FleetRow *)own->pdata[i])->misses_rule |= !isnan(value);
    if (cause || !isnan(value))
        add_result(reading,
                   (RuleResult){key, first->team, value, cause ? launch_reason(cause) : NULL,
                                is_met            ? RULE_MET
                                : fault || !cause ? RULE_MISSED
                                                  : RULE_OPEN});
}

static void read_case(Reading *reading, const FleetCase *fleet_case)
{
    const Filter *filter = reading->rule->filter;
    if (isnan(reading->rule->metric->of(&fleet_case->key, 1)))
        return;
    /* All places of a scan's case answer alike, unless the rule is about places. */
    bool asks_once = fleet_case->is_placed && !filter_has_key(filter, "place");
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    guint examples = reading->examples->len;
    bool holds = false;
    for (guint i = 0; i < fleet_case->rows->len; i++) {
        FleetRow *each = fleet_row_at(fleet_case, i);
        if (i == 0 || !asks_once || each->launch.run != each[-1].launch.run)
            holds = filter_holds(filter, each->launch.run, each->launch.run_case);
        if (holds && each->is_newest && !each->team->is_outdated)
            g_ptr_array_add(own, each);
        if (own->len && reading->examples->len == examples)
            g_ptr_array_add(reading->examples, each);
        if (own->len && (i + 1 == fleet_case->rows->len || each[1].team != each->team)) {
            read_team(reading, own);
            g_ptr_array_set_size(own, 0);
        }
    }
}

/* Our own runs list the cases that they did not reach. A log that ends in a crash is held to what
 * other launches of its job went on to. */
static void read_crash(Reading *reading, const FleetRow *crash)
{
    const Launch *launch = &crash->launch;
    if (launch->state != LAUNCH_FAILED || !g_str_equal(launch->run->state, RUN_IMPORTED) ||
        crash->team->is_outdated || g_hash_table_contains(reading->judged, launch->run))
        return;
    for (guint i = 0; i < reading->examples->len; i++) {
        const Launch *other = &((const FleetRow *)reading->examples->pdata[i])->launch;
        if (run_find_case(launch->run, &other->run_case->key) ||
            !filter_holds(reading->rule->filter, launch->run, other->run_case) ||
            !cases_repeat_job(other->run->cases, &launch->run_case->key))
            continue;
        add_result(reading, (RuleResult){&other->run_case->key, crash->team, NAN,
                                         launch_reason(launch), RULE_MISSED});
        g_hash_table_add(reading->judged, (gpointer)launch->run);
        return;
    }
}

static void read_absence(Reading *reading, const Team *team)
{
    const Filter *filter = reading->rule->filter;
    for (guint i = 0; i < team->hosts->len; i++)
        if (!g_hash_table_contains(reading->judged, team->hosts->pdata[i]) &&
            filter_holds(filter, team->run,
                         ((const FleetRow *)reading->examples->pdata[0])->launch.run_case))
            add_result(reading, (RuleResult){NULL, team, NAN, "it has no result under this rule",
                                             RULE_OPEN});
}

static void read_fleet(const Requirement *rule, const Teams *all, GArray *results)
{
    g_autoptr(GPtrArray) examples = g_ptr_array_new();
    g_autoptr(GHashTable) judged = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) times = values_new();
    Reading reading = {rule, results, examples, judged, times};
    for (guint i = 0; i < all->cases->len; i++)
        read_case(&reading, all->cases->pdata[i]);
    for (guint i = 0; i < all->faults->len; i++)
        read_crash(&reading, all->faults->pdata[i]);
    for (guint i = 0;
         results && examples->len && !filter_has_key(rule->filter, "place") && i < all->teams->len;
         i++)
        read_absence(&reading, all->teams->pdata[i]);
}

void contract_mark_misses(const GPtrArray *requirements, const Teams *all)
{
    for (guint i = 0; i < requirements->len; i++)
        read_fleet(requirements->pdata[i], all, NULL);
}

static int worst_first(gconstpointer first, gconstpointer second, gpointer requirement)
{
    const RuleResult *a = first;
    const RuleResult *b = second;
    double sign = ((const Requirement *)requirement)->is_floor ? 1 : -1;
    double values[] = {fmax(sign * a->value, -INFINITY), fmax(sign * b->value, -INFINITY)};
    return a->standing != b->standing ? (int)a->standing - (int)b->standing
                                      : (values[0] > values[1]) - (values[0] < values[1]);
}

static GArray *unsorted_results(const Expectation *expectation)
{
    GArray *results = g_array_new(FALSE, FALSE, sizeof(RuleResult));
    for (guint i = 0; i < expectation->fleets->len; i++)
        read_fleet(expectation->requirement, ((const Fleet *)expectation->fleets->pdata[i])->all,
                   results);
    return results;
}

GArray *expectation_results(const Expectation *expectation)
{
    GArray *results = unsorted_results(expectation);
    g_array_sort_with_data(results, worst_first, (gpointer)expectation->requirement);
    return results;
}

static void keep_if_among_worst(Expectation *expectation, const RuleResult *result)
{
    GArray *worst = expectation->worst;
    guint place = worst->len;
    while (place > 0 && worst_first(result, rule_result_at(worst, place - 1),
                                    (gpointer)expectation->requirement) < 0)
        place--;
    if (place < RULE_RESULTS_KEPT)
        g_array_insert_vals(worst, place, result, 1);
    if (worst->len > RULE_RESULTS_KEPT)
        g_array_set_size(worst, RULE_RESULTS_KEPT);
}

static Expectation *expectation_new(const Requirement *requirement, const GPtrArray *fleets,
                                    guint first, guint end)
{
    Expectation own = {requirement, ((const Fleet *)fleets->pdata[first])->asked, g_ptr_array_new(),
                       g_array_new(FALSE, FALSE, sizeof(RuleResult)), .hosts = g_ptr_array_new()};
    for (guint i = first; i < end; i++)
        g_ptr_array_add(own.fleets, fleets->pdata[i]);
    g_autoptr(GArray) results = unsorted_results(&own);
    for (guint i = 0; i < results->len; i++) {
        const RuleResult *result = rule_result_at(results, i);
        keep_if_among_worst(&own, result);
        own.counts[result->standing]++;
        own.has_failure |= result->standing == RULE_MISSED && result->reason;
        bool accuses = result->standing == RULE_MISSED && team_is_bad(result->team);
        for (guint h = 0; accuses && h < result->team->hosts->len; h++)
            for (guint f = first; f < end; f++) {
                const FleetMember *member =
                    fleet_member(fleets->pdata[f], result->team->hosts->pdata[h]);
                if (member && member->suspect && suspect_is_to_drain(member->suspect))
                    g_ptr_array_add(own.hosts, (gpointer)member->value);
            }
    }
    texts_sort_unique(own.hosts);
    return g_memdup2(&own, sizeof own);
}

/* A rule need not match in every --within value, so long as it does in one. */
static void add_expectations(const Requirement *requirement, const GPtrArray *fleets,
                             GPtrArray *expectations)
{
    guint before = expectations->len;
    for (guint first = 0, end = 0; first < fleets->len; first = end) {
        while (end < fleets->len && ((const Fleet *)fleets->pdata[end])->asked ==
                                        ((const Fleet *)fleets->pdata[first])->asked)
            end++;
        Expectation *expectation = expectation_new(requirement, fleets, first, end);
        expectation->within = expectation->worst->len ? expectation->within : NULL;
        if (expectation->worst->len || (end == fleets->len && expectations->len == before))
            g_ptr_array_add(expectations, expectation);
        else
            expectation_free(expectation);
    }
}

void expectations_find(const GPtrArray *requirements, const GPtrArray *fleets,
                       GPtrArray *expectations)
{
    for (guint i = 0; i < requirements->len; i++)
        add_expectations(requirements->pdata[i], fleets, expectations);
    const FleetRow *failure = NULL;
    for (guint i = 0; i < fleets->len; i++) {
        const GPtrArray *faults = ((const Fleet *)fleets->pdata[i])->all->faults;
        for (guint f = faults->len; f-- > 0;)
            failure = ((const FleetRow *)faults->pdata[f])->team->is_outdated ? failure
                                                                              : faults->pdata[f];
    }
    for (guint i = 0; i < expectations->len; i++)
        failure = ((const Expectation *)expectations->pdata[i])->has_failure ? NULL : failure;
    if (expectations->len)
        ((Expectation *)expectations->pdata[0])->other_failure = failure;
}

void expectation_free(Expectation *expectation)
{
    g_ptr_array_unref(expectation->fleets);
    g_array_unref(expectation->worst);
    g_ptr_array_unref(expectation->hosts);
    g_free(expectation);
}
