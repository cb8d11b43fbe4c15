#include "store/analysis/fleet/levels.h"

#include "store/base/statistics.h"
#include "store/formats/topology.h"

#include <math.h>

#define GOOD_QUANTILE 0.15
#define ALL_NEWEST G_MAXUINT

/* A scan's shorter times tell of caches and clocks, and not of the part. */
#define SHORTEST_PROBE_US 5

/* A further hop adds microseconds, which do not show in a message as large or as slow as this. */
#define LARGE_MESSAGE (1 << 20)
#define LONG_TIME_US 1000

/* The Switches that the host is under. */
static const GPtrArray *switches_over(GHashTable *known, const GPtrArray *switches, gpointer host)
{
    GPtrArray *over = g_hash_table_lookup(known, host);
    if (over)
        return over;
    g_hash_table_insert(known, host, over = g_ptr_array_new());
    for (guint i = 0; i < switches->len; i++)
        if (switch_has(switches->pdata[i], host))
            g_ptr_array_add(over, switches->pdata[i]);
    return over;
}

/* The switches above its first host that do not hold all of the others, as a count. */
static int hops_of(const Team *team, GHashTable *known, const GPtrArray *switches)
{
    const GPtrArray *first = switches_over(known, switches, team->hosts->pdata[0]);
    int hops = 0;
    for (guint h = 1; h < team->hosts->len; h++) {
        const GPtrArray *other = switches_over(known, switches, team->hosts->pdata[h]);
        if (first->len == 0 || other->len == 0)
            return LAYOUT_UNKNOWN;
        int apart = (int)MAX(first->len, other->len);
        for (guint i = 0; i < other->len; i++)
            apart -= g_ptr_array_find((GPtrArray *)first, other->pdata[i], NULL);
        hops = MAX(hops, apart);
    }
    return hops;
}

static bool is_inside_a_host(const Team *team)
{
    return team->is_directed && team->hosts->len == 1;
}

bool teams_lay_out(Teams *all, const GPtrArray *switches)
{
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) examples = g_hash_table_new(NULL, NULL); /* a host, by hardware */
    g_autoptr(GHashTable) several = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->teams->len; i++) {
        const Team *team = all->teams->pdata[i];
        gpointer hardware = (gpointer)team->hardware;
        if (!is_inside_a_host(team))
            continue;
        gpointer example = g_hash_table_lookup(examples, hardware);
        if (example && example != team->hosts->pdata[0])
            g_hash_table_add(several, hardware);
        g_hash_table_insert(examples, hardware, team->hosts->pdata[0]);
    }
    for (guint i = 0; i < all->teams->len; i++) {
        Team *team = all->teams->pdata[i];
        if (team->hosts->len > 1) {
            team->layout = hops_of(team, known, switches);
        } else if (is_inside_a_host(team) && g_hash_table_contains(several, team->hardware)) {
            guint a = (guint)team_end(team, 0)->device;
            guint b = (guint)team_end(team, 1)->device;
            team->layout = (int)((MAX(a, b) << 15 | MIN(a, b)) & G_MAXINT);
        }
    }
    return g_hash_table_size(several) == g_hash_table_size(examples);
}

double good_quantile(GArray *values, bool are_pairs)
{
    sort_values(values_data(values), values->len);
    guint index = (guint)(GOOD_QUANTILE * (values->len - 1));
    return value_at(values, MAX(index, values->len > LEAST_TEAMS || !are_pairs));
}

/* The teams of one layout in one campaign. */
typedef struct {
    int layout;
    guint age;
    GArray *times; /* one for each */
    double level;  /* NAN for too few */
} Peers;

static guint peers_hash(gconstpointer peers)
{
    return (guint)((const Peers *)peers)->layout * 31 + ((const Peers *)peers)->age;
}

static gboolean peers_equal(gconstpointer a, gconstpointer b)
{
    return ((const Peers *)a)->layout == ((const Peers *)b)->layout &&
           ((const Peers *)a)->age == ((const Peers *)b)->age;
}

static void peers_free(gpointer peers)
{
    g_array_unref(((Peers *)peers)->times);
    g_free(peers);
}

static Peers *peers_of(GHashTable *table, int layout, guint age)
{
    Peers *peers = g_hash_table_lookup(table, &(Peers){layout, age, NULL, NAN});
    if (!peers) {
        peers = g_memdup2(&(Peers){layout, age, values_new(), NAN}, sizeof *peers);
        g_hash_table_add(table, peers);
    }
    return peers;
}

static void add_team(GHashTable *table, const FleetCase *fleet_case, guint first, guint end)
{
    int layout = fleet_row_at(fleet_case, first)->team->layout;
    double newest = fleet_rows_time_us(fleet_case, first, end);
    if (!isnan(newest))
        values_add(peers_of(table, layout, ALL_NEWEST)->times, log(newest));
    g_autoptr(GArray) own = values_new();
    for (guint i = first; i < end; i++) {
        const FleetRow *each = fleet_row_at(fleet_case, i);
        if (!isnan(fleet_row_time_us(each)))
            values_add(own, log(fleet_row_time_us(each)));
        if (own->len && (i + 1 == end || each[1].age != each->age)) {
            values_add(peers_of(table, layout, each->age)->times, values_median(own));
            g_array_set_size(own, 0);
        }
    }
}

/* A campaign with far fewer teams than another may be a retest of the bad ones, so it has no level
 * of its own. */
static void find_levels(GHashTable *table, bool are_pairs)
{
    g_autoptr(GList) all = g_hash_table_get_keys(table);
    g_autoptr(GHashTable) most = g_hash_table_new(NULL, NULL);
    for (int pass = 0; pass < 2; pass++)
        for (const GList *each = all; each; each = each->next) {
            Peers *peers = each->data;
            gpointer layout = GINT_TO_POINTER(peers->layout);
            guint count = peers->times->len;
            guint greatest = GPOINTER_TO_UINT(g_hash_table_lookup(most, layout));
            bool is_all = peers->age == ALL_NEWEST;
            if (!is_all)
                g_hash_table_insert(most, layout, GUINT_TO_POINTER(MAX(greatest, count)));
            if (pass == 1 && count >= LEAST_TEAMS && (is_all || 3 * count > 2 * greatest))
                peers->level = good_quantile(peers->times, are_pairs);
        }
}

static double level_at(GHashTable *table, int layout, guint age)
{
    double own = peers_of(table, layout, age)->level;
    return isnan(own) ? peers_of(table, layout, ALL_NEWEST)->level : own;
}

static bool is_small(const FleetRow *row, double level)
{
    int64_t bytes = row->launch.run_case->key.bytes;
    return bytes != NO_VALUE && bytes < LARGE_MESSAGE && !(level > log(LONG_TIME_US));
}

/* Hops cost little bandwidth, so a large message is held to the nearest hosts' level if its own is
 * far above that. A layout with too few teams is held to that of further hosts. */
static double level_for(GHashTable *table, const FleetRow *row, int most_hops)
{
    const Team *team = row->team;
    double level = level_at(table, team->layout, row->age);
    if (team->hosts->len == 1 || team->layout == LAYOUT_UNKNOWN)
        return level;
    for (int hops = team->layout + 1; isnan(level) && hops <= most_hops; hops++)
        level = level_at(table, hops, row->age);
    for (int hops = 0; hops < team->layout; hops++) {
        double nearer = level_at(table, hops, row->age);
        if (!is_small(row, nearer) && (isnan(level) || level > nearer + SLIGHT_LAG))
            level = nearer;
    }
    return level;
}

static void add_case(SizeSeries *series, const FleetCase *fleet_case, const char *hardware)
{
    g_autoptr(GHashTable) table = g_hash_table_new_full(peers_hash, peers_equal, peers_free, NULL);
    int most_hops = 0;
    for (guint first = 0, end = 0; first < fleet_case->rows->len; first = end) {
        end = fleet_rows_end(fleet_case, first);
        const Team *team = fleet_row_at(fleet_case, first)->team;
        if (team->hardware == hardware && team->hosts->len)
            add_team(table, fleet_case, first, end);
        most_hops = team->hosts->len > 1 ? MAX(most_hops, team->layout) : most_hops;
    }
    find_levels(table, fleet_row_at(fleet_case, 0)->team->ends->len > 1);
    guint before = series->lags->len;
    for (guint i = 0; i < fleet_case->rows->len; i++) {
        const FleetRow *each = fleet_row_at(fleet_case, i);
        if (each->team->hardware != hardware || each->team->hosts->len == 0)
            continue;
        double level = level_for(table, each, most_hops);
        double lag = log(fleet_row_time_us(each)) - level;
        if (!isnan(lag) && (!fleet_case->is_placed || level > log(SHORTEST_PROBE_US)))
            g_array_append_vals(series->lags,
                                &(Lag){each, series->cases->len, lag, level, is_small(each, level)},
                                1);
    }
    if (series->lags->len > before)
        g_ptr_array_add(series->cases, (gpointer)fleet_case);
}

static int by_launch(gconstpointer a, gconstpointer b)
{
    return fleet_rows_compare(((const Lag *)a)->row, ((const Lag *)b)->row);
}

SizeSeries series_new(const GPtrArray *cases, guint first, guint end, const char *hardware)
{
    SizeSeries series = {g_ptr_array_new(), g_array_new(FALSE, FALSE, sizeof(Lag))};
    for (guint i = first; i < end; i++)
        add_case(&series, cases->pdata[i], hardware);
    g_array_sort(series.lags, by_launch);
    return series;
}

void series_clear(SizeSeries *series)
{
    g_ptr_array_unref(series->cases);
    g_array_unref(series->lags);
}
