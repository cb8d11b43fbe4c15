#include "store/analysis/launches/hosts.h"

#include <math.h>

static bool has_several_hosts(const CaseSide *side)
{
    each_launch(launch, side)
        if (launch->hosts != side->launches[0].hosts)
            return true;
    return false;
}

static gboolean is_one_sided(gpointer hosts G_GNUC_UNUSED, gpointer tally,
                             gpointer data G_GNUC_UNUSED)
{
    return ((const HostTally *)tally)->counts[0] * ((const HostTally *)tally)->counts[1] == 0;
}

GHashTable *hosts_in_common(const CaseSide *const sides[2], bool with_slow_launches)
{
    if (!has_several_hosts(sides[0]) || !has_several_hosts(sides[1]))
        return NULL;
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (int side = 0; side < 2; side++)
        each_launch(launch, sides[side]) {
            if (!launch->hosts || !(launch_is_used(launch) ||
                                    (with_slow_launches && launch->left_out == LEFT_OUT_SLOW)))
                continue;
            HostTally *tally = g_hash_table_lookup(tallies, launch->hosts);
            if (!tally) {
                tally = g_memdup2(&(HostTally){.fastest = {NAN, NAN}}, sizeof *tally);
                g_hash_table_insert(tallies, (gpointer)launch->hosts, tally);
            }
            tally->counts[side]++;
            tally->sums[side] += log(launch->time_us);
            tally->fastest[side] = fmin(tally->fastest[side], log(launch->time_us));
        }
    g_hash_table_foreach_remove(tallies, is_one_sided, NULL);
    g_autoptr(GList) common = g_hash_table_get_values(tallies);
    HostTally all = {0};
    for (const GList *each = common; each; each = each->next) {
        HostTally *tally = each->data;
        tally->level = fmin(tally->fastest[0], tally->fastest[1]);
        all.level += tally->level / g_hash_table_size(tallies);
        all.counts[0] += tally->counts[0];
        all.counts[1] += tally->counts[1];
    }
    for (const GList *each = common; each; each = each->next)
        ((HostTally *)each->data)->level -= all.level;
    bool hold_most =
        2 * all.counts[0] > (double)sides[0]->used && 2 * all.counts[1] > (double)sides[1]->used;
    return g_hash_table_size(tallies) > 1 && hold_most ? g_steal_pointer(&tallies) : NULL;
}
