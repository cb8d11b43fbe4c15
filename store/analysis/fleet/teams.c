#include "store/analysis/fleet/teams.h"

#include "store/analysis/launches/nights.h"
#include "store/analysis/launches/stacks.h"
#include "store/analysis/ranks.h"
#include "store/base/statistics.h"
#include "store/base/text.h"
#include "store/workload/checks.h"

#include <inttypes.h>
#include <math.h>

#define MAX_HOSTS_NAMED 4

typedef struct {
    Teams *all;
    const char *key;
    const Rules *rules;
    GHashTable *teams;     /* by identity */
    GHashTable *cases[2];  /* by key, for whole jobs and for places */
    GHashTable *job_ranks; /* the first that a job of so many hosts had */
    GHashTable *newest;    /* RunCases */
    GHashTable *campaigns;
    guint last_campaign;
    bool takes_older; /* which join teams and cases, and make none */

    /* Of the run in hand. */
    const Run *run;
    const char *stack;
    GArray *values;       /* Endpoint: its values of the key */
    GHashTable *hardware; /* by host, and under NULL for all */
    GHashTable *known;    /* its whole job's Teams, by ranks */
} Builder;

static void team_free(gpointer data)
{
    Team *team = data;
    g_array_unref(team->ends);
    g_ptr_array_unref(team->hosts);
    g_ptr_array_unref(team->witnesses);
    g_free(team);
}

static void fleet_case_free(gpointer data)
{
    g_array_unref(((FleetCase *)data)->rows);
    g_free(data);
}

void teams_free(Teams *all)
{
    g_ptr_array_unref(all->teams);
    g_ptr_array_unref(all->cases);
    g_ptr_array_unref(all->faults);
    g_free(all);
}

static const char *hardware_of(const Builder *builder, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) models = g_ptr_array_new();
    for (guint i = 0; i < hosts->len; i++) {
        gpointer own = g_hash_table_lookup(builder->hardware, hosts->pdata[i]);
        g_ptr_array_add(models, own ? own : g_hash_table_lookup(builder->hardware, NULL));
    }
    texts_sort_unique(models);
    g_ptr_array_remove(models, NULL);
    g_autofree char *list = text_list(models, MAX_HOSTS_NAMED);
    return intern(list);
}

static const char *name_of(const Builder *builder, const Endpoint *ends, guint count,
                           bool is_placed)
{
    if (is_placed)
        return place_format(ends, count);
    if (count == 0)
        return builder->run->input ? builder->run->input : run_title(builder->run);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(names, (gpointer)place_format(&ends[i], 1));
    g_autofree char *list = text_list(names, MAX_HOSTS_NAMED);
    return intern(list);
}

/* A job that crashed may not have said how many ranks it had. */
static const char *trial_of(const Builder *builder, guint hosts, int64_t ranks, bool is_placed)
{
    gpointer usual = g_hash_table_lookup(builder->job_ranks, GUINT_TO_POINTER(hosts));
    if (!usual && !is_placed && ranks > 0)
        g_hash_table_insert(builder->job_ranks, GUINT_TO_POINTER(hosts), GSIZE_TO_POINTER(ranks));
    g_autofree char *text = g_strdup_printf(
        "%u %zu %d", hosts, ranks > 0 ? (size_t)ranks : GPOINTER_TO_SIZE(usual), is_placed);
    return intern(text);
}

static Team *team_for(Builder *builder, const Endpoint *ends, guint count, int64_t ranks,
                      bool is_placed)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    GString *identity = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(hosts, (gpointer)ends[i].host);
        g_string_append_printf(identity, "%p:%d ", (const void *)ends[i].host, ends[i].device);
    }
    texts_sort_unique(hosts);
    const char *trial = trial_of(builder, hosts->len, is_placed ? count : ranks, is_placed);
    g_string_append_printf(identity, "%s %p %s", trial, (const void *)builder->stack,
                           count ? "" : name_of(builder, ends, 0, false));
    Team *team = g_hash_table_lookup(builder->teams, identity->str);
    if (!team && !builder->takes_older) {
        team = g_new(Team, 1);
        *team = (Team){builder->all->teams->len,
                       name_of(builder, ends, count, is_placed),
                       g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *ends), ends, count),
                       is_placed && count == 2,
                       g_ptr_array_ref(hosts),
                       hardware_of(builder, hosts),
                       builder->stack,
                       LAYOUT_UNKNOWN,
                       builder->run,
                       trial,
                       .ratio = NAN,
                       .time_us = NAN,
                       .usual_us = NAN,
                       .witnesses = g_ptr_array_new()};
        g_ptr_array_add(builder->all->teams, team);
    }
    g_hash_table_insert(builder->teams, g_string_free(identity, FALSE), team);
    return team;
}

static void add_row(Builder *builder, FleetRow row)
{
    const CaseKey *whole = &row.launch.run_case->key;
    bool is_placed = whole->place != NULL;
    CaseKey key = rules_mask(builder->rules, whole);
    key.place = NULL;
    FleetCase *fleet_case = g_hash_table_lookup(builder->cases[is_placed], &key);
    if (builder->takes_older && !(fleet_case && row.team))
        return;
    if (!fleet_case) {
        fleet_case = g_new(FleetCase, 1);
        *fleet_case = (FleetCase){key, is_placed, g_array_new(FALSE, FALSE, sizeof(FleetRow))};
        g_ptr_array_add(builder->all->cases, fleet_case);
        g_hash_table_insert(builder->cases[is_placed], &fleet_case->key, fleet_case);
    }
    row.age = builder->last_campaign -
              GPOINTER_TO_UINT(g_hash_table_lookup(builder->campaigns, builder->run));
    row.moment = builder->run->started +
                 MAX(run_soak_second(builder->run, row.launch.run_case, row.round), 0);
    row.is_newest = !builder->takes_older;
    row.team->measured |= fleet_row_campaign(&row);
    builder->all->newest += row.is_newest;
    builder->all->disturbed += row.is_newest && row.launch.state == LAUNCH_DISTURBED;
    g_array_append_val(fleet_case->rows, row);
}

static void add_place(Builder *builder, const RunCase *run_case)
{
    Endpoint ends[2];
    guint count = (guint)place_parse(run_case->key.place, ends);
    Team *team = team_for(builder, ends, count, count, true);
    for (guint i = 0; i < run_case->measurements->len; i++) {
        const Measurement *round = run_case_at(run_case, i);
        Launch launch = launch_of_round(builder->run, run_case, round, QUESTION_FLEET);
        add_row(builder, (FleetRow){team, launch, .round = round->round});
    }
}

/* A host that several groups share is listed by its ranks, and one that a group has whole once. */
static GArray *ends_of_group(const RankTimes *times, Grouping grouping, int first)
{
    GArray *ends = g_array_new(FALSE, FALSE, sizeof(Endpoint));
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0, rank = first; i < grouping.size; i++, rank += grouping.stride) {
            RankSeat seat = times->seats[rank];
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, seat.host));
            if (pass == 0)
                g_hash_table_insert(counts, (gpointer)seat.host, GUINT_TO_POINTER(count + 1));
            else if (count < seat.ranks || seat.index == 0)
                g_array_append_vals(
                    ends, &(Endpoint){seat.host, count < seat.ranks ? (int)seat.index : WHOLE_HOST},
                    1);
        }
    return ends;
}

/* False unless the case ran in groups whose hosts and times are known. */
static bool add_groups(Builder *builder, Launch launch)
{
    const CaseKey *key = &launch.run_case->key;
    if (!key->params || param_number(key, "groups") < 2 || launch.use == USE_AS_FAULT ||
        !launch_with_ranks(&(CaseSide){&launch, .count = 1}))
        return false;
    g_autoptr(RankTimes) times = rank_times_read(&launch, NULL);
    Grouping grouping = case_grouping(key);
    if (!times || times->count % ((size_t)grouping.size * (size_t)grouping.stride) != 0)
        return false;
    for (size_t rank = 0; rank < times->count; rank++)
        if (!times->seats[rank].host)
            return false;
    for (int first = 0; first < (int)times->count; first++) {
        if (grouping_rank(grouping, first) != 0)
            continue;
        launch.time_us = 0;
        for (int i = 0; i < grouping.size; i++)
            launch.time_us = fmax(launch.time_us, times->times_us[first + i * grouping.stride]);
        g_autoptr(GArray) ends = ends_of_group(times, grouping, first);
        Team *team =
            team_for(builder, (const Endpoint *)(void *)ends->data, ends->len, key->ranks, false);
        add_row(builder, (FleetRow){team, launch, .round = NO_VALUE});
    }
    return true;
}

static void add_job(Builder *builder, Launch launch)
{
    const RunCase *run_case = launch.run_case;
    gpointer ranks = GSIZE_TO_POINTER(run_case->key.ranks + 1);
    Team *team = g_hash_table_lookup(builder->known, ranks);
    if (!team)
        team = team_for(builder, (const Endpoint *)(void *)builder->values->data,
                        builder->values->len, run_case->key.ranks, false);
    g_hash_table_insert(builder->known, ranks, team);
    add_row(builder, (FleetRow){team, launch, .round = NO_VALUE});
}

static void begin_run(Builder *builder, const Run *run)
{
    builder->run = run;
    g_hash_table_remove_all(builder->known);
    g_hash_table_remove_all(builder->hardware);
    g_array_set_size(builder->values, 0);
    g_autoptr(GPtrArray) values = query_values(run, NULL, builder->key);
    for (guint i = 0; i < values->len; i++)
        g_array_append_vals(builder->values, &(Endpoint){values->pdata[i], WHOLE_HOST}, 1);
    g_autoptr(GPtrArray) facts = run_facts_named(run, NULL, "gpu");
    if (facts->len == 0)
        g_ptr_array_extend_and_steal(facts, run_facts_named(run, NULL, "cpu"));
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = facts->pdata[i];
        g_hash_table_insert(builder->hardware, (gpointer)fact->host, (gpointer)fact->text);
        g_hash_table_insert(builder->hardware, NULL, (gpointer)fact->text);
    }
}

/* Jobs of unknown size come in a second pass, to join those like them. */
static void add_run(Builder *builder, const SelectedRun *selected, bool unknown_ranks)
{
    bool by_host = g_str_equal(builder->key, "host");
    builder->run = NULL;
    for (guint i = 0; i < selected->cases->len; i++) {
        const RunCase *run_case = selected->cases->pdata[i];
        if ((run_case->key.ranks == NO_VALUE) != unknown_ranks ||
            g_hash_table_contains(builder->newest, run_case) == builder->takes_older)
            continue;
        if (!builder->run)
            begin_run(builder, selected->run);
        if (by_host && run_case->key.place) {
            add_place(builder, run_case);
            continue;
        }
        Launch launch = launch_new(selected->run, run_case, NULL, QUESTION_FLEET);
        if (!by_host || !add_groups(builder, launch))
            add_job(builder, launch);
    }
}

static int by_team(gconstpointer a, gconstpointer b)
{
    return fleet_rows_compare(a, b);
}

int fleet_rows_compare(const FleetRow *a, const FleetRow *b)
{
    const Run *runs[] = {a->launch.run, b->launch.run};
    if (a->team != b->team)
        return (int)a->team->index - (int)b->team->index;
    if (runs[0] == runs[1])
        return (a->round > b->round) - (a->round < b->round);
    uint64_t starts[] = {(uint64_t)runs[0]->started, (uint64_t)runs[1]->started}; /* undated last */
    return starts[0] != starts[1] ? (starts[0] > starts[1]) - (starts[0] < starts[1])
                                  : strcmp(runs[0]->id, runs[1]->id);
}

static int by_key(gconstpointer a, gconstpointer b)
{
    const FleetCase *first = *(FleetCase *const *)a;
    const FleetCase *second = *(FleetCase *const *)b;
    return first->is_placed != second->is_placed ? first->is_placed - second->is_placed
                                                 : case_key_compare(&first->key, &second->key);
}

static GHashTable *cases_in(const GPtrArray *runs)
{
    GHashTable *cases = g_hash_table_new(NULL, NULL);
    for (guint r = 0; r < runs->len; r++)
        for (guint i = 0; i < ((const SelectedRun *)runs->pdata[r])->cases->len; i++)
            g_hash_table_add(cases, ((const SelectedRun *)runs->pdata[r])->cases->pdata[i]);
    return cases;
}

Teams *teams_new(GPtrArray *runs, const GPtrArray *newest, const char *key, const Rules *rules)
{
    Teams *all = g_new(Teams, 1);
    *all = (Teams){g_ptr_array_new_with_free_func(team_free),
                   g_ptr_array_new_with_free_func(fleet_case_free), g_ptr_array_new(), 0, 0};
    g_autoptr(GHashTable) teams = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) jobs = g_hash_table_new(case_key_hash, case_key_equal);
    g_autoptr(GHashTable) places = g_hash_table_new(case_key_hash, case_key_equal);
    g_autoptr(GHashTable) job_ranks = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(Endpoint));
    g_autoptr(GHashTable) hardware = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) newest_cases = cases_in(newest);
    g_autoptr(GHashTable) campaigns = campaigns_of(runs);
    Builder builder = {all,
                       key,
                       rules,
                       teams,
                       {jobs, places},
                       job_ranks,
                       newest_cases,
                       campaigns,
                       .values = values,
                       .hardware = hardware,
                       .known = known};
    for (guint i = 0; i < runs->len; i++)
        builder.last_campaign =
            MAX(builder.last_campaign, GPOINTER_TO_UINT(g_hash_table_lookup(
                                           campaigns, ((const SelectedRun *)runs->pdata[i])->run)));
    g_autoptr(GPtrArray) stacks = stacks_of(runs, rules);
    for (int pass = 0; pass < 4; pass++)
        for (guint s = 0; s < stacks->len; s++) {
            const Pairing *stack = stacks->pdata[s];
            builder.stack = intern(stack->within);
            builder.takes_older = pass / 2;
            for (guint i = 0; i < stack->candidate->len; i++)
                add_run(&builder, stack->candidate->pdata[i], pass % 2);
        }
    g_ptr_array_sort(all->cases, by_key);
    for (guint c = 0; c < all->cases->len; c++) {
        const FleetCase *fleet_case = all->cases->pdata[c];
        g_array_sort(fleet_case->rows, by_team);
        for (guint i = 0; i < fleet_case->rows->len; i++)
            if (fleet_row_at(fleet_case, i)->launch.use == USE_AS_FAULT &&
                fleet_row_at(fleet_case, i)->is_newest)
                g_ptr_array_add(all->faults, fleet_row_at(fleet_case, i));
    }
    return all;
}

/* Both directions and all rails of a pair are measured together, so they are one launch. */
const char *fleet_row_witness(const FleetRow *row)
{
    if (row->round == NO_VALUE)
        return row->launch.run->id;
    const GPtrArray *hosts = row->team->hosts;
    g_autofree char *text =
        g_strdup_printf("%s %" PRId64 " %s %s", row->launch.run->id, row->round,
                        (char *)hosts->pdata[0], (char *)hosts->pdata[hosts->len - 1]);
    return intern(text);
}

guint fleet_rows_end(const FleetCase *fleet_case, guint first)
{
    guint end = first + 1;
    while (end < fleet_case->rows->len &&
           fleet_row_at(fleet_case, end)->team == fleet_row_at(fleet_case, first)->team)
        end++;
    return end;
}

double fleet_row_time_us(const FleetRow *row)
{
    const Launch *launch = &row->launch;
    bool is_fit = launch_is_used(launch) && launch->use < USE_AS_BOUND;
    return is_fit && launch->run_case->key.bytes != 0 ? launch->time_us : NAN;
}

double fleet_rows_time_us(const FleetCase *fleet_case, guint first, guint end)
{
    g_autoptr(GArray) times = values_new();
    for (guint i = first; i < end; i++)
        if (fleet_row_at(fleet_case, i)->is_newest &&
            !isnan(fleet_row_time_us(fleet_row_at(fleet_case, i))))
            values_add(times, fleet_row_time_us(fleet_row_at(fleet_case, i)));
    return median_of_times(values_data(times), times->len);
}
