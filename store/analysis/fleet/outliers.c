#include "store/analysis/fleet/outliers.h"

#include "store/analysis/findings.h"
#include "store/analysis/fleet/teams.h"
#include "store/analysis/selection.h"
#include "store/analysis/subsets.h"
#include "store/base/statistics.h"

#include <math.h>

#define MAX_NAMED 5
#define MAX_FAULTS_NAMED 2

/* A set of Teams that something is wrong with, and that no outlier accounts for yet. */
typedef GHashTable Spoiled;

/* A suspect's claim to the blame: spoiled teams with no other suspect in them, then all spoiled. */
static guint64 guilt_of(const Host *host, Spoiled *spoiled, GHashTable *suspects)
{
    guint64 alone = 0;
    guint64 all = 0;
    for (guint t = 0; t < host->teams->len; t++) {
        const Team *team = host->teams->pdata[t];
        if (!g_hash_table_contains(spoiled, team))
            continue;
        guint found = 0;
        for (guint h = 0; h < team->hosts->len; h++)
            if (g_hash_table_contains(suspects, team->hosts->pdata[h]))
                found++;
        alone += found == 1;
        all++;
    }
    return alone << 32 | all;
}

static bool are_inseparable(const Host *a, const Host *b)
{
    return a->teams->len == b->teams->len &&
           memcmp(a->teams->pdata, b->teams->pdata, a->teams->len * sizeof(gpointer)) == 0;
}

/* Moves from `suspects` the fewest Hosts that account for the spoiled teams. The rest only ran with
 * those. Hosts that never ran apart share the blame. */
static GPtrArray *take_culprits(GPtrArray *suspects, Spoiled *spoiled)
{
    g_autoptr(GHashTable) set = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < suspects->len; i++)
        g_hash_table_add(set, suspects->pdata[i]);

    GPtrArray *culprits = g_ptr_array_new();
    for (;;) {
        const Host *worst = NULL;
        guint64 greatest = 0;
        for (guint i = 0; i < suspects->len; i++) {
            guint64 guilt = guilt_of(suspects->pdata[i], spoiled, set);
            if (guilt > greatest) {
                greatest = guilt;
                worst = suspects->pdata[i];
            }
        }
        if (!worst)
            return culprits;
        for (guint i = suspects->len; i-- > 0;)
            if (are_inseparable(suspects->pdata[i], worst))
                g_ptr_array_add(culprits, g_ptr_array_steal_index(suspects, i));
        for (guint t = 0; t < worst->teams->len; t++)
            g_hash_table_remove(spoiled, worst->teams->pdata[t]);
    }
}

static void add_reason(FleetMember *member, const char *sentence)
{
    g_autofree char *earlier = member->reason;
    member->reason = earlier ? g_strjoin(" ", earlier, sentence, NULL) : g_strdup(sentence);
}

/* Warns of the spoiled teams that are left: a link, say, and not a host. */
static void warn_unexplained(const Teams *ran, Spoiled *spoiled, Fleet *fleet, const char *fault)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint t = 0; t < ran->teams->len; t++) {
        const Team *team = ran->teams->pdata[t];
        if (team->hosts->len > 1 && g_hash_table_contains(spoiled, team))
            g_ptr_array_add(names, g_strdup_printf("(%s)", team->name));
    }
    g_autofree char *list = text_list(names, MAX_NAMED);
    if (names->len)
        findings_add(fleet->findings, FINDING_WARNING,
                     "Runs on %s %s, though each %s does well with others. Run them again, and "
                     "check the links between them.",
                     list, fault, fleet->key);
}

static bool mostly_fails(const Host *host)
{
    guint failed = 0;
    for (guint t = 0; t < host->teams->len; t++) {
        const Team *team = host->teams->pdata[t];
        if (team->failed_runs && team->hosts->len == 1)
            return true;
        failed += team->failed_runs > 0;
    }
    return 2 * failed > host->teams->len;
}

static void note_failing(const Host *host)
{
    size_t failed = 0;
    const char *failure = NULL;
    for (guint t = 0; t < host->teams->len; t++) {
        const Team *team = host->teams->pdata[t];
        failed += team->failed_runs;
        failure = team->failure ? team->failure : failure;
    }
    FleetMember *member = host->member;
    g_autofree char *sentence = member->runs->len == 1
                                    ? g_strdup_printf("Its run went wrong (%s).", failure)
                                    : g_strdup_printf("%zu of its %u runs went wrong (%s).", failed,
                                                      member->runs->len, failure);
    add_reason(member, sentence);
    member->outlier = member->failed = true;
}

static void find_failing(const Teams *ran, Fleet *fleet)
{
    g_autoptr(GHashTable) spoiled = g_hash_table_new(NULL, NULL);
    for (guint t = 0; t < ran->teams->len; t++)
        if (((const Team *)ran->teams->pdata[t])->failed_runs)
            g_hash_table_add(spoiled, ran->teams->pdata[t]);
    g_autoptr(GPtrArray) suspects = g_ptr_array_new();
    for (guint h = 0; h < ran->hosts->len; h++)
        if (mostly_fails(ran->hosts->pdata[h]))
            g_ptr_array_add(suspects, ran->hosts->pdata[h]);

    g_autoptr(GPtrArray) culprits = take_culprits(suspects, spoiled);
    for (guint i = 0; i < culprits->len; i++)
        note_failing(culprits->pdata[i]);
    warn_unexplained(ran, spoiled, fleet, "failed or gave wrong results");
    for (guint t = 0; t < ran->teams->len; t++) {
        const Team *team = ran->teams->pdata[t];
        if (g_hash_table_contains(spoiled, team))
            g_array_append_vals(fleet->faults, &(FleetFault){intern(team->name), team->failure}, 1);
    }
}

/* Teams with that quantile of their lags beyond `limit`. */
static Spoiled *slow_teams(const Teams *ran, double fraction, double limit)
{
    Spoiled *spoiled = g_hash_table_new(NULL, NULL);
    for (guint t = 0; t < ran->teams->len; t++) {
        Team *team = ran->teams->pdata[t];
        sort_values(values_data(team->lags), team->lags->len);
        if (quantile_of_sorted(values_data(team->lags), team->lags->len, fraction) > limit)
            g_hash_table_add(spoiled, team);
    }
    return spoiled;
}

static void find_slow(const Teams *ran, Fleet *fleet)
{
    g_autoptr(GPtrArray) suspects = teams_slow_hosts(ran, fleet);
    g_autoptr(GHashTable) ever_slow = slow_teams(ran, 1, log1p(fleet->threshold));
    g_autoptr(GHashTable) mostly_slow = slow_teams(ran, 0.5, 2 * log(fleet->detectable));
    g_autoptr(GPtrArray) culprits = take_culprits(suspects, ever_slow);
    for (guint i = 0; i < culprits->len; i++) {
        const Host *host = culprits->pdata[i];
        host->member->outlier = true;
        for (guint t = 0; t < host->teams->len; t++)
            g_hash_table_remove(mostly_slow, host->teams->pdata[t]);
    }
    for (guint i = 0; i < suspects->len; i++)
        add_reason(((const Host *)suspects->pdata[i])->member,
                   "But it ran only with outliers, which accounts for that.");
    warn_unexplained(ran, mostly_slow, fleet, "were slow");
}

static void note_inseparable(const Host *host, Fleet *fleet)
{
    const Team *team = host->teams->pdata[0];
    g_autoptr(GPtrArray) partners = g_ptr_array_new();
    for (guint h = 0; h < team->hosts->len; h++) {
        const Host *other = team->hosts->pdata[h];
        if (other != host && are_inseparable(host, other))
            g_ptr_array_add(partners, (gpointer)other->member->value);
    }
    if (partners->len == 0)
        return;
    g_autofree char *list = text_list(partners, MAX_NAMED);
    g_autofree char *sentence = g_strdup_printf(
        "It never ran without %s, so the fault may lie there: run each with another %s.", list,
        fleet->key);
    add_reason(host->member, sentence);
}

static void warn_left_out(const Teams *ran, Fleet *fleet)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < ran->keyless->len; i++) {
        const SelectedRun *selected = ran->keyless->pdata[i];
        g_ptr_array_add(names, (gpointer)keyless_run_name(selected->run));
    }
    texts_sort_unique(names);
    g_autofree char *list = text_list(names, MAX_NAMED);
    if (names->len)
        findings_add(fleet->findings, FINDING_WARNING,
                     "Runs that record no %s are left out of the ranking, in %s.", fleet->key,
                     list);

    guint hopeless = 0;
    for (guint i = 0; i < ran->cases->len; i++)
        hopeless += ((const FleetCase *)ran->cases->pdata[i])->fails_everywhere;
    if (hopeless)
        findings_add(fleet->findings, FINDING_WARNING,
                     "%u case%s failed in every run, which singles out no %s.", hopeless,
                     text_plural(hopeless), fleet->key);

    g_ptr_array_set_size(names, 0);
    for (guint i = 0; i < fleet->members->len; i++) {
        const FleetMember *member = fleet->members->pdata[i];
        if (member->cases == 0 && !member->outlier)
            g_ptr_array_add(names, (gpointer)member->value);
    }
    g_autofree char *untimed = text_list(names, MAX_NAMED);
    if (names->len && !isnan(fleet->detectable))
        findings_add(fleet->findings, FINDING_WARNING,
                     "The speed of %s is unknown: no time there is of a case that two others ran.",
                     untimed);
}

static int compare_members(gconstpointer a, gconstpointer b)
{
    const FleetMember *first = *(const FleetMember *const *)a;
    const FleetMember *second = *(const FleetMember *const *)b;
    if (first->outlier != second->outlier || first->failed != second->failed)
        return (second->outlier + second->failed) - (first->outlier + first->failed);
    double ratios[] = {fmax(first->ratio, 0), fmax(second->ratio, 0)};
    if (ratios[0] != ratios[1])
        return ratios[0] > ratios[1] ? -1 : 1;
    return text_compare(first->value, second->value);
}

static char *describe_outliers(const Fleet *fleet)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < fleet->outlier_count; i++) {
        const FleetMember *member = fleet->members->pdata[i];
        g_autofree char *change = ratio_format(member->ratio);
        g_ptr_array_add(
            names, g_strdup_printf("%s (%s)", member->value, member->failed ? "failed" : change));
    }
    g_autofree char *list = text_list(names, MAX_NAMED);
    g_autofree char *among =
        g_str_equal(fleet->key, "host")
            ? g_strdup_printf("%u hosts", fleet->members->len)
            : g_strdup_printf("%u values of %s", fleet->members->len, fleet->key);
    if (names->len)
        return g_strdup_printf("%u outlier%s among %s: %s.", names->len, text_plural(names->len),
                               among, list);
    if (isnan(fleet->detectable))
        return g_strdup_printf("Too few runs share a case to find an outlier among %s.", among);
    return g_strdup_printf("No outlier among %s.", among);
}

static char *headline_of(const Fleet *fleet)
{
    g_autofree char *outliers = describe_outliers(fleet);
    const SkippedInput *lost = skipped_find_lost(fleet->skipped);
    if (lost && !fleet_fails(fleet))
        return g_strdup_printf("A run may be lost: '%s' is %s. %s", lost->path, lost->why,
                               outliers);
    if (fleet->faults->len == 0)
        return g_steal_pointer(&outliers);
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < fleet->faults->len; i++) {
        const FleetFault *fault = &g_array_index(fleet->faults, FleetFault, i);
        g_ptr_array_add(faults, g_strdup_printf("%s (%s)", fault->where, fault->failure));
    }
    g_autofree char *list = text_list(faults, MAX_FAULTS_NAMED);
    return g_strdup_printf("Runs went wrong with no one %s to blame: %s. %s", fleet->key, list,
                           outliers);
}

static void describe_trust(const Teams *ran, Fleet *fleet)
{
    guint cases = 0;
    for (guint i = 0; i < ran->cases->len; i++)
        if (!isnan(((const FleetCase *)ran->cases->pdata[i])->time))
            cases++;
    if (isnan(fleet->detectable))
        return;
    g_autofree char *detectable = percent_format(fleet->detectable - 1);
    findings_add(fleet->findings, FINDING_TRUST,
                 "%zu runs were compared over %u case%s%s. The smallest detectable slowdown is "
                 "about %s.",
                 fleet->run_count, cases, text_plural(cases),
                 ran->teams->len == ran->hosts->len &&
                         ((const Team *)ran->teams->pdata[0])->hosts->len == 1
                     ? ""
                     : ", judging each by its fastest partners",
                 detectable);
}

static void member_free(gpointer data)
{
    FleetMember *member = data;
    g_ptr_array_unref(member->runs);
    g_free(member->reason);
    g_free(member);
}

static Fleet *fleet_new(const Pairing *part, const char *key, const GArray *skipped,
                        const Rules *rules)
{
    Fleet *fleet = g_new(Fleet, 1);
    *fleet = (Fleet){
        .key = text_intern(key),
        .within = g_strdup(part->within),
        .threshold = rules->threshold,
        .skipped = skipped,
        .members = g_ptr_array_new_with_free_func(member_free),
        .faults = g_array_new(FALSE, FALSE, sizeof(FleetFault)),
        .findings = findings_new(),
    };
    g_autoptr(Teams) ran = teams_new(part->baseline, rules, fleet);
    find_slow(ran, fleet);
    find_failing(ran, fleet);
    for (guint h = 0; h < ran->hosts->len; h++) {
        const Host *host = ran->hosts->pdata[h];
        fleet->outlier_count += host->member->outlier;
        if (host->member->outlier)
            note_inseparable(host, fleet);
    }
    g_ptr_array_sort(fleet->members, compare_members);
    warn_left_out(ran, fleet);
    describe_trust(ran, fleet);
    findings_add_skipped(fleet->findings, skipped);
    fleet->headline = headline_of(fleet);
    return fleet;
}

bool fleet_fails(const Fleet *fleet)
{
    return fleet->outlier_count > 0 || fleet->faults->len > 0;
}

void fleet_free(Fleet *fleet)
{
    if (!fleet)
        return;
    g_free(fleet->within);
    g_ptr_array_unref(fleet->members);
    g_array_unref(fleet->faults);
    g_free(fleet->headline);
    g_ptr_array_unref(fleet->findings);
    g_free(fleet);
}

bool outliers_find(const Selection *selection, const char *key, const Rules *rules,
                   GPtrArray *fleets, GError **error)
{
    if (g_str_equal(key, "cluster"))
        g_ptr_array_add(rules->ignored, (gpointer)intern(key));
    g_autoptr(GPtrArray) parts = pairings_new(selection->runs, selection->runs, rules, error);
    if (!parts)
        return false;

    bool any_judged = false;
    for (guint i = 0; i < parts->len; i++) {
        Fleet *fleet = fleet_new(parts->pdata[i], key, selection->dataset->skipped, rules);
        g_ptr_array_add(fleets, fleet);
        any_judged = any_judged || fleet_fails(fleet) || !isnan(fleet->detectable);
    }
    return any_judged ||
           error_false(error, ERROR_INPUT,
                       "--outliers needs a case that was timed on at least %d different values of "
                       "'%s', or sets of them; %s",
                       LEAST_TEAMS, key,
                       parts->len > 1
                           ? "each cluster and --within value is a fleet of its own, and "
                             "--ignore cluster pools clusters"
                           : "compare two with --by, or match unlike cases with --ignore");
}
