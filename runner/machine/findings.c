#include "runner/machine/findings.h"

#include "runner/machine/facts.h"

static GArray *warnings_of(const HostFacts *host, const Fabric *fabric)
{
    GArray *warnings = facts_new();
    for (guint i = 0; i < host->facts->len; i++)
        if (g_str_equal(fact_at(host->facts, i)->kind, FACT_WARNING))
            g_array_append_vals(warnings, fact_at(host->facts, i), 1);
    check_placement(host, fabric->hosts, warnings);
    check_network(host, fabric, warnings);
    return warnings;
}

void findings_list(const GPtrArray *hosts, GArray *facts)
{
    Fabric fabric = fabric_of_hosts(hosts);
    g_autoptr(GArray) distinct = facts_new();
    g_autoptr(GHashTable) hosts_by_text =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint h = 0; h < hosts->len; h++) {
        const HostFacts *host = host_at(hosts, h);
        g_autoptr(GArray) warnings = warnings_of(host, &fabric);
        for (guint i = 0; i < warnings->len; i++) {
            const Fact *warning = fact_at(warnings, i);
            GPtrArray *names = g_hash_table_lookup(hosts_by_text, warning->text);
            if (!names) {
                g_hash_table_insert(hosts_by_text, (void *)warning->text,
                                    names = g_ptr_array_new());
                g_array_append_vals(distinct, warning, 1);
            }
            if (names->len == 0 || names->pdata[names->len - 1] != host->name)
                g_ptr_array_add(names, (void *)host->name);
        }
    }
    g_hash_table_unref(fabric.port_gigabits);

    for (guint i = 0; i < distinct->len; i++) {
        const Fact *warning = fact_at(distinct, i);
        g_autofree char *where =
            text_list(g_hash_table_lookup(hosts_by_text, warning->text), MAX_HOSTS_LISTED);
        facts_warn(facts, warning->name, "on %s, %s", where, warning->text);
    }
    check_differences(hosts, facts);
}
