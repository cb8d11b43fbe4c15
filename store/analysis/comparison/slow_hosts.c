/* Where both sides ran on the same hosts, each host against itself. The others show how far a host
 * moves by chance. */
#include "store/analysis/comparison/rule.h"
#include "store/analysis/launches/hosts.h"
#include "store/base/distributions.h"
#include "store/base/statistics.h"

#include <math.h>

#define FALSE_ALARMS 0.01
#define LEAST_HOSTS_FOR_SPREAD 5
#define LEAST_SPREAD 0.015
#define ASSUMED_SPREAD 0.03
#define SPREAD_FREEDOM 10

/* One host in one portion: medians over the cases, as logarithms. */
typedef struct {
    const char *hosts;
    double change;   /* from its baseline to its candidate's fastest launch */
    double accident; /* how far its other launches lag their side's fastest */
    double launches; /* of the candidate */
} HostChange;

static GArray *changes_in(const GPtrArray *contrasts)
{
    g_autoptr(GHashTable) changes = values_table_new();
    g_autoptr(GHashTable) accidents = values_table_new();
    g_autoptr(GHashTable) launches = values_table_new();
    for (guint i = 0; i < contrasts->len; i++) {
        g_autoptr(GHashTable) tallies =
            hosts_in_common(((const Contrast *)contrasts->pdata[i])->sides, true);
        g_autoptr(GList) hosts = tallies ? g_hash_table_get_keys(tallies) : NULL;
        for (const GList *each = hosts; each; each = each->next) {
            const HostTally *tally = g_hash_table_lookup(tallies, each->data);
            values_add(values_under(changes, each->data),
                       tally->fastest[1] - tally->sums[0] / tally->counts[0]);
            values_add(values_under(accidents, each->data),
                       tally->sums[0] - tally->counts[0] * tally->fastest[0] + tally->sums[1] -
                           tally->counts[1] * tally->fastest[1]);
            values_add(values_under(launches, each->data), tally->counts[1]);
        }
    }
    GArray *all = g_array_new(FALSE, FALSE, sizeof(HostChange));
    g_autoptr(GList) hosts = g_hash_table_get_keys(changes);
    for (const GList *each = hosts; each; each = each->next)
        g_array_append_vals(all,
                            &(HostChange){each->data,
                                          values_median(values_under(changes, each->data)),
                                          values_median(values_under(accidents, each->data)),
                                          values_median(values_under(launches, each->data))},
                            1);
    return all;
}

/* `found` maps hosts to their SlowHost. The whole sweep keeps its place unless a part is worse. */
static void judge_hosts(const GArray *changes, const char *part, double limit, double chance,
                        GHashTable *found)
{
    const HostChange *all = (const HostChange *)(void *)changes->data;
    g_autoptr(GArray) values = values_new();
    for (guint i = 0; i < changes->len; i++)
        values_add(values, all[i].change);
    double spread = changes->len < LEAST_HOSTS_FOR_SPREAD
                        ? ASSUMED_SPREAD
                        : fmax(robust_deviation(values_data(values), values->len), LEAST_SPREAD);
    double bar = limit + fmin(log(SLOW_LAUNCH_RATIO),
                              spread * student_critical(chance / changes->len,
                                                        SPREAD_FREEDOM + changes->len));
    double accidents = 0;
    for (guint i = 0; i < changes->len; i++)
        accidents += (all[i].accident > bar) / (2 * all[i].launches * changes->len);
    for (const HostChange *host = all; host < all + changes->len; host++) {
        const SlowHost *known = g_hash_table_lookup(found, host->hosts);
        SlowHost slow = {host->hosts, part, exp(host->change),
                         host->launches >= 2 &&
                             changes->len * pow(accidents, host->launches) < FALSE_ALARMS};
        if (host->change > (known ? log(known->ratio) + bar : bar))
            g_hash_table_insert(found, (gpointer)host->hosts, g_memdup2(&slow, sizeof slow));
    }
}

static int worst_first(gconstpointer first, gconstpointer second)
{
    const SlowHost *a = first;
    const SlowHost *b = second;
    return a->is_firm != b->is_firm ? b->is_firm - a->is_firm
           : a->ratio != b->ratio   ? (a->ratio < b->ratio) - (a->ratio > b->ratio)
                                    : text_compare(a->hosts, b->hosts);
}

void find_slow_hosts(Comparison *comparison, const GArray *portions)
{
    g_autoptr(GHashTable) found = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < portions->len && (i == 0 || comparison->paired_hosts); i++) {
        const Portion *portion = &g_array_index(portions, Portion, i);
        g_autoptr(GArray) changes = changes_in(portion->contrasts);
        comparison->paired_hosts = MAX(comparison->paired_hosts, changes->len);
        if (changes->len)
            judge_hosts(changes, portion->name, log1p(comparison->threshold),
                        FALSE_ALARMS / portions->len, found);
    }
    g_autoptr(GList) slow = g_hash_table_get_values(found);
    for (const GList *each = slow; each; each = each->next)
        g_array_append_vals(comparison->slow_hosts, each->data, 1);
    g_array_sort(comparison->slow_hosts, worst_first);
}
