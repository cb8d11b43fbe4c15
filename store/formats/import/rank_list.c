#include "store/formats/import/rank_list.h"

#include "store/model/run.h"

JobSize rank_list_size(const GArray *ranks)
{
    if (ranks->len == 0)
        return (JobSize){NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE};
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) groups = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    int64_t first_group = g_array_index(ranks, LoggedRank, 0).group;
    int64_t members = 0;
    JobSize size = {0};
    for (guint i = 0; i < ranks->len; i++) {
        LoggedRank *logged = &g_array_index(ranks, LoggedRank, i);
        size.jobs += logged->rank == 0;
        size.ranks = MAX(size.ranks, logged->rank + 1);
        if (!g_hash_table_add(numbers, &logged->rank))
            continue;
        g_hash_table_add(groups, &logged->group);
        if (logged->group == first_group) {
            members++;
            g_hash_table_add(hosts, (gpointer)logged->host);
        }
    }
    bool whole = g_hash_table_size(numbers) == size.ranks;
    size.groups = g_hash_table_size(groups);
    size.nodes = whole ? (int64_t)g_hash_table_size(hosts) : NO_VALUE;
    if (size.groups > 1)
        size.ranks = whole ? members : NO_VALUE;
    return size;
}

void rank_list_describe(const GArray *ranks, GArray *facts)
{
    for (guint i = 0; i < ranks->len; i++) {
        const LoggedRank *logged = &g_array_index(ranks, LoggedRank, i);
        Fact host = fact_new(FACT_OBSERVED, "host", logged->host);
        host.host = logged->host;
        host.rank = logged->rank;
        g_array_append_val(facts, host);
        if (!logged->gpu)
            continue;
        Fact gpu = fact_new(FACT_OBSERVED, "gpu", logged->gpu);
        gpu.host = logged->host;
        g_array_append_val(facts, gpu);
    }
}
