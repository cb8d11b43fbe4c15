#include "store/formats/import/rank_list.h"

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

Fact fact_of_host(const char *host)
{
    Fact fact = fact_new(FACT_OBSERVED, "host", host);
    fact.host = fact.text;
    return fact;
}

void run_add_hosts(Run *run, const GPtrArray *hosts)
{
    for (guint i = 0; i < hosts->len; i++) {
        Fact fact = fact_of_host(hosts->pdata[i]);
        run_add_fact(run, &fact);
    }
}

void rank_list_describe(const GArray *ranks, Run *run)
{
    bool is_whole = rank_list_size(ranks).nodes != NO_VALUE;
    for (guint i = 0; i < run->cases->len; i++)
        is_whole &= ((const RunCase *)run->cases->pdata[i])->key.ranks <= (int64_t)ranks->len;
    for (guint i = 0; i < ranks->len; i++) {
        const LoggedRank *logged = &g_array_index(ranks, LoggedRank, i);
        Fact host = fact_of_host(logged->host);
        host.rank = logged->rank;
        if (is_whole)
            run_add_fact(run, &host);
        Fact gpu = fact_new(FACT_OBSERVED, "gpu", logged->gpu);
        gpu.host = is_whole ? logged->host : NULL;
        if (logged->gpu)
            run_add_fact(run, &gpu);
    }
}
