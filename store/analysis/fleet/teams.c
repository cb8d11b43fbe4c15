#include "store/analysis/fleet/teams.h"

#include "store/analysis/findings.h"
#include "store/analysis/launches.h"
#include "store/analysis/selection.h"
#include "store/base/statistics.h"
#include "store/workload/query.h"

#include <math.h>

#define MAX_HOSTS_NAMED 4

/* One run's attempt at a FleetCase. */
typedef struct {
    guint team;
    Launch launch;
} Entry;

typedef struct {
    Teams *ran;
    Fleet *fleet;
    GHashTable *hosts; /* by interned value */
    GHashTable *teams; /* indices, by the bytes of their values' addresses */
    GHashTable *cases; /* by key */
} Builder;

#define entry_at(fleet_case, index) (&g_array_index((fleet_case)->entries, Entry, index))

static void host_free(gpointer data)
{
    Host *host = data;
    g_ptr_array_unref(host->teams);
    g_free(host->lags);
    g_free(host);
}

static void team_free(gpointer data)
{
    Team *team = data;
    g_free(team->name);
    g_ptr_array_unref(team->hosts);
    g_array_unref(team->lags);
    g_free(team);
}

static void fleet_case_free(gpointer data)
{
    g_array_unref(((FleetCase *)data)->entries);
    g_free(data);
}

void teams_free(Teams *ran)
{
    g_ptr_array_unref(ran->hosts);
    g_ptr_array_unref(ran->teams);
    g_ptr_array_unref(ran->cases);
    g_ptr_array_unref(ran->keyless);
    g_free(ran);
}

static Host *host_for(Builder *builder, const char *value)
{
    Host *host = g_hash_table_lookup(builder->hosts, value);
    if (host)
        return host;
    FleetMember *member = g_new(FleetMember, 1);
    *member = (FleetMember){.value = value, .runs = g_ptr_array_new(), .ratio = NAN};
    g_ptr_array_add(builder->fleet->members, member);
    host = g_new(Host, 1);
    *host = (Host){.member = member, .teams = g_ptr_array_new()};
    g_ptr_array_add(builder->ran->hosts, host);
    g_hash_table_insert(builder->hosts, (gpointer)value, host);
    return host;
}

static guint team_for(Builder *builder, const GPtrArray *values)
{
    g_autoptr(GBytes) identity = g_bytes_new(values->pdata, values->len * sizeof *values->pdata);
    gpointer index = NULL;
    if (g_hash_table_lookup_extended(builder->teams, identity, NULL, &index))
        return GPOINTER_TO_UINT(index);

    Team *team = g_new(Team, 1);
    *team = (Team){.name = text_list(values, MAX_HOSTS_NAMED),
                   .hosts = g_ptr_array_new(),
                   .lags = values_new()};
    for (guint i = 0; i < values->len; i++) {
        Host *host = host_for(builder, values->pdata[i]);
        g_ptr_array_add(team->hosts, host);
        g_ptr_array_add(host->teams, team);
    }
    GPtrArray *teams = builder->ran->teams;
    g_hash_table_insert(builder->teams, g_steal_pointer(&identity), GUINT_TO_POINTER(teams->len));
    g_ptr_array_add(teams, team);
    return teams->len - 1;
}

static FleetCase *case_for(Builder *builder, CaseKey key)
{
    FleetCase *fleet_case = g_hash_table_lookup(builder->cases, &key);
    if (!fleet_case) {
        fleet_case = g_new(FleetCase, 1);
        *fleet_case = (FleetCase){key, NAN, false, g_array_new(FALSE, FALSE, sizeof(Entry))};
        g_ptr_array_add(builder->ran->cases, fleet_case);
        g_hash_table_insert(builder->cases, &fleet_case->key, fleet_case);
    }
    return fleet_case;
}

static void add_run(Builder *builder, const SelectedRun *selected, const Rules *rules)
{
    g_autoptr(GPtrArray) values = query_values(selected->run, NULL, builder->fleet->key);
    if (values->len == 0) {
        g_ptr_array_add(builder->ran->keyless, (gpointer)selected);
        return;
    }
    guint index = team_for(builder, values);
    Team *team = builder->ran->teams->pdata[index];
    team->runs++;
    builder->fleet->run_count++;
    for (guint i = 0; i < team->hosts->len; i++)
        g_ptr_array_add(((Host *)team->hosts->pdata[i])->member->runs, (gpointer)selected->run);
    for (guint i = 0; i < selected->cases->len; i++) {
        const RunCase *run_case = selected->cases->pdata[i];
        Entry entry = {index, {.run = selected->run, .run_case = run_case}};
        g_array_append_val(case_for(builder, rules_mask(rules, &run_case->key))->entries, entry);
    }
}

/* A case that nobody can run, such as one that is too large, singles nobody out. A wrong result is
 * never excused. */
static void count_failures(Teams *ran, FleetCase *fleet_case, GHashTable *failed_runs)
{
    guint failures = 0;
    bool any_wrong = false;
    for (guint i = 0; i < fleet_case->entries->len; i++) {
        const Measurement *failure = launches_find_failure(&entry_at(fleet_case, i)->launch, 1);
        failures += failure != NULL;
        any_wrong = any_wrong || (failure && measurement_is(failure, STATUS_INVALID));
    }
    guint teams = 1;
    for (guint i = 1; i < fleet_case->entries->len; i++)
        teams += entry_at(fleet_case, i)->team != entry_at(fleet_case, i - 1)->team;
    fleet_case->fails_everywhere = !any_wrong && failures == fleet_case->entries->len &&
                                   teams == ran->teams->len && !case_is_whole_job(&fleet_case->key);

    for (guint i = 0; failures && !fleet_case->fails_everywhere && i < fleet_case->entries->len;
         i++) {
        const Entry *entry = entry_at(fleet_case, i);
        const Measurement *failure = launches_find_failure(&entry->launch, 1);
        if (failure && g_hash_table_add(failed_runs, (gpointer)entry->launch.run)) {
            Team *team = ran->teams->pdata[entry->team];
            team->failed_runs++;
            team->failure = failure_describe(failure);
        }
    }
}

/* Fills `times` by team, each the median over its runs, and gives the number that have one. */
static guint time_teams(const FleetCase *fleet_case, double *times)
{
    Statistic statistic = STATISTIC_MEDIAN;
    for (guint i = 0; i < fleet_case->entries->len; i++)
        if (launch_lacks_median(entry_at(fleet_case, i)->launch.run_case))
            statistic = STATISTIC_MEAN;

    g_autoptr(GArray) own = values_new();
    guint timed = 0;
    for (guint i = 0; i < fleet_case->entries->len; i++) {
        const Entry *entry = entry_at(fleet_case, i);
        double time_us = launch_time_us(entry->launch.run_case, statistic);
        if (time_us > 0 && !entry->launch.run->shared_gpu)
            values_add(own, log(time_us));
        if (i + 1 < fleet_case->entries->len && entry[1].team == entry->team)
            continue;
        times[entry->team] = values_median(own);
        timed += own->len > 0;
        g_array_set_size(own, 0);
    }
    return timed;
}

static void measure_lags(Teams *ran, guint index, double *times)
{
    FleetCase *fleet_case = ran->cases->pdata[index];
    bool comparable = time_teams(fleet_case, times) >= LEAST_TEAMS;
    for (guint i = 0; comparable && i < fleet_case->entries->len; i++) {
        guint team = entry_at(fleet_case, i)->team;
        const GPtrArray *hosts = ((const Team *)ran->teams->pdata[team])->hosts;
        for (guint h = 0; h < hosts->len; h++) {
            double *best = &((Host *)hosts->pdata[h])->lags[index];
            *best = fmin(*best, times[team]);
        }
    }

    g_autoptr(GArray) best_times = values_new();
    for (guint h = 0; h < ran->hosts->len; h++) {
        Host *host = ran->hosts->pdata[h];
        if (!isnan(host->lags[index])) {
            values_add(best_times, host->lags[index]);
            host->member->cases++;
        }
    }
    fleet_case->time = values_median(best_times);
    for (guint h = 0; h < ran->hosts->len; h++)
        ((Host *)ran->hosts->pdata[h])->lags[index] -= fleet_case->time;
    for (guint i = 0; comparable && i < fleet_case->entries->len; i++) {
        guint team = entry_at(fleet_case, i)->team;
        if (!isnan(times[team]))
            values_add(((Team *)ran->teams->pdata[team])->lags, times[team] - fleet_case->time);
    }
}

static int compare_entries(gconstpointer a, gconstpointer b)
{
    guint first = ((const Entry *)a)->team;
    guint second = ((const Entry *)b)->team;
    return (first > second) - (first < second);
}

static int compare_cases(gconstpointer a, gconstpointer b)
{
    return case_key_compare(&(*(const FleetCase *const *)a)->key,
                            &(*(const FleetCase *const *)b)->key);
}

static int compare_hosts(gconstpointer a, gconstpointer b)
{
    return text_compare((*(const Host *const *)a)->member->value,
                        (*(const Host *const *)b)->member->value);
}

static void measure(Teams *ran)
{
    g_ptr_array_sort(ran->cases, compare_cases);
    g_ptr_array_sort(ran->hosts, compare_hosts);
    for (guint h = 0; h < ran->hosts->len; h++) {
        Host *host = ran->hosts->pdata[h];
        host->lags = g_new(double, ran->cases->len);
        for (guint i = 0; i < ran->cases->len; i++)
            host->lags[i] = NAN;
    }

    g_autoptr(GHashTable) failed_runs = g_hash_table_new(NULL, NULL);
    g_autofree double *times = g_new0(double, ran->teams->len);
    for (guint i = 0; i < ran->cases->len; i++) {
        FleetCase *fleet_case = ran->cases->pdata[i];
        g_array_sort(fleet_case->entries, compare_entries);
        count_failures(ran, fleet_case, failed_runs);
        measure_lags(ran, i, times);
    }
}

static const Measurement *own_failure(const Builder *builder, const SelectedRun *selected,
                                      const Rules *rules)
{
    for (guint i = 0; i < selected->cases->len; i++) {
        Launch launch = {.run = selected->run, .run_case = selected->cases->pdata[i]};
        CaseKey key = rules_mask(rules, &launch.run_case->key);
        const FleetCase *fleet_case = g_hash_table_lookup(builder->cases, &key);
        const Measurement *failure = launches_find_failure(&launch, 1);
        if (failure && (measurement_is(failure, STATUS_INVALID) || !fleet_case ||
                        !fleet_case->fails_everywhere))
            return failure;
    }
    return NULL;
}

/* A run that dies early may do so before it says where it ran. */
static void add_keyless_faults(const Builder *builder, const Rules *rules)
{
    g_autoptr(GHashTable) inputs = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < builder->ran->keyless->len; i++) {
        const SelectedRun *selected = builder->ran->keyless->pdata[i];
        const Measurement *failure = own_failure(builder, selected, rules);
        const char *where = keyless_run_name(selected->run);
        if (failure && g_hash_table_add(inputs, (gpointer)where))
            g_array_append_vals(builder->fleet->faults,
                                &(FleetFault){where, failure_describe(failure)}, 1);
    }
}

const char *keyless_run_name(const Run *run)
{
    return intern(run->input ? run->input : run_title(run));
}

Teams *teams_new(const GPtrArray *runs, const Rules *rules, Fleet *fleet)
{
    Teams *ran = g_new(Teams, 1);
    *ran = (Teams){
        .hosts = g_ptr_array_new_with_free_func(host_free),
        .teams = g_ptr_array_new_with_free_func(team_free),
        .cases = g_ptr_array_new_with_free_func(fleet_case_free),
        .keyless = g_ptr_array_new(),
    };
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) teams =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GHashTable) cases = g_hash_table_new(case_key_hash, case_key_equal);
    Builder builder = {ran, fleet, hosts, teams, cases};
    for (guint i = 0; i < runs->len; i++)
        add_run(&builder, runs->pdata[i], rules);
    measure(ran);
    add_keyless_faults(&builder, rules);
    return ran;
}
