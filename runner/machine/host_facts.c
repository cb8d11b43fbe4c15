#include "runner/machine/host_facts.h"

#include "runner/machine/facts.h"

#define PACKET_TYPE "(sa(sss)a(sss))"

/* These tell ranks apart, so they keep their rank even when it is alone on its host. */
static const char *const identities[] = {"host", "gpu_uuid", "gpu_pci", NULL};

static GVariant *pack_facts(const GArray *facts)
{
    GVariantBuilder list;
    g_variant_builder_init(&list, G_VARIANT_TYPE("a(sss)"));
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = fact_at(facts, i);
        g_variant_builder_add(&list, "(sss)", fact->kind, fact->name, fact->text);
    }
    return g_variant_builder_end(&list);
}

GBytes *host_facts_pack(const char *host, const GArray *host_facts, const GArray *rank_facts)
{
    g_autofree char *name = g_utf8_make_valid(host, -1);
    g_autoptr(GVariant) packet = g_variant_ref_sink(
        g_variant_new("(s@a(sss)@a(sss))", name, pack_facts(host_facts), pack_facts(rank_facts)));
    return g_variant_get_data_as_bytes(packet);
}

static void unpack_facts(GVariant *list, HostFacts *host, int64_t rank)
{
    GVariantIter next;
    g_variant_iter_init(&next, list);
    const char *kind = NULL;
    const char *name = NULL;
    const char *text = NULL;
    while (g_variant_iter_next(&next, "(&s&s&s)", &kind, &name, &text)) {
        Fact fact = fact_new(intern(kind), intern(name), text);
        fact.host = host->name;
        fact.rank = rank;
        g_array_append_val(host->facts, fact);
    }
}

static guint hash_statement(const void *fact)
{
    return g_direct_hash(((const Fact *)fact)->name) * 31 +
           g_direct_hash(((const Fact *)fact)->text);
}

static gboolean same_statement(const void *first, const void *second)
{
    const Fact *a = first;
    const Fact *b = second;
    return a->kind == b->kind && a->name == b->name && a->text == b->text;
}

/* Who made one statement. */
typedef struct {
    guint ranks;
    int64_t last_rank;
    bool whole_host;
    bool listed;
} MismatchCount;

/* Drops repeats, and keeps once, with no rank, what every rank of the host stated. */
static void fold(HostFacts *host)
{
    g_autoptr(GArray) stated = g_steal_pointer(&host->facts);
    g_autoptr(GHashTable) tallies =
        g_hash_table_new_full(hash_statement, same_statement, NULL, g_free);
    g_autofree bool *repeats = g_new0(bool, stated->len);
    for (guint i = 0; i < stated->len; i++) {
        Fact *fact = fact_at(stated, i);
        MismatchCount *tally = g_hash_table_lookup(tallies, fact);
        if (!tally)
            g_hash_table_insert(tallies, fact, tally = g_new0(MismatchCount, 1));
        repeats[i] = tally->ranks > 0 && tally->last_rank == fact->rank;
        tally->ranks += !repeats[i];
        tally->last_rank = fact->rank;
        tally->whole_host |= fact->rank == NO_VALUE || (tally->ranks == host->ranks->len &&
                                                        !g_strv_contains(identities, fact->name));
    }

    host->facts = facts_new();
    for (guint i = 0; i < stated->len; i++) {
        Fact fact = *fact_at(stated, i);
        MismatchCount *tally = g_hash_table_lookup(tallies, &fact);
        if (repeats[i] || (tally->whole_host && tally->listed))
            continue;
        tally->listed = true;
        if (tally->whole_host)
            fact.rank = NO_VALUE;
        g_array_append_val(host->facts, fact);
    }
}

/* CollNet works for a whole host or not at all. But only the ranks next to an adapter log their
 * connection, and only the host's first rank logs a failure. */
static void agree_on_collnet(HostFacts *host)
{
    const char *state = facts_have(host->facts, "collnet", "failed") ? "failed"
                        : facts_have(host->facts, "collnet", "on")   ? "on"
                                                                     : "off";
    for (guint i = 0; i < host->facts->len; i++)
        if (g_str_equal(fact_at(host->facts, i)->name, "collnet"))
            fact_at(host->facts, i)->text = intern(state);
}

static void host_free(void *data)
{
    HostFacts *host = data;
    g_array_unref(host->ranks);
    g_array_unref(host->facts);
    g_free(host);
}

static HostFacts *find_host(GPtrArray *hosts, GHashTable *by_name, const char *name)
{
    HostFacts *host = g_hash_table_lookup(by_name, name);
    if (host)
        return host;
    host = g_new(HostFacts, 1);
    *host = (HostFacts){intern(name), g_array_new(FALSE, FALSE, sizeof(int64_t)), facts_new()};
    g_ptr_array_add(hosts, host);
    g_hash_table_insert(by_name, (void *)host->name, host);
    return host;
}

GPtrArray *host_facts_unpack(const GPtrArray *packets)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func(host_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (int64_t rank = 0; rank < packets->len; rank++) {
        g_autoptr(GVariant) packet = g_variant_ref_sink(
            g_variant_new_from_bytes(G_VARIANT_TYPE(PACKET_TYPE), packets->pdata[rank], TRUE));
        const char *name = NULL;
        g_autoptr(GVariant) host_facts = NULL;
        g_autoptr(GVariant) rank_facts = NULL;
        g_variant_get(packet, "(&s@a(sss)@a(sss))", &name, &host_facts, &rank_facts);

        HostFacts *host = find_host(hosts, by_name, name);
        g_array_append_val(host->ranks, rank);
        unpack_facts(host_facts, host, NO_VALUE);
        unpack_facts(rank_facts, host, rank);
    }
    for (guint i = 0; i < hosts->len; i++) {
        agree_on_collnet(hosts->pdata[i]);
        fold(hosts->pdata[i]);
    }
    return hosts;
}

const char *host_rank_text(const HostFacts *host, int64_t rank, const char *name)
{
    for (guint i = 0; i < host->facts->len; i++) {
        const Fact *fact = fact_at(host->facts, i);
        if ((fact->rank == rank || fact->rank == NO_VALUE) && g_str_equal(fact->name, name))
            return fact->text;
    }
    return NULL;
}

void host_facts_list(const GPtrArray *hosts, GArray *facts)
{
    for (guint h = 0; h < hosts->len; h++) {
        const GArray *known = host_at(hosts, h)->facts;
        for (guint i = 0; i < known->len; i++)
            if (!g_str_equal(fact_at(known, i)->kind, FACT_WARNING))
                g_array_append_vals(facts, fact_at(known, i), 1);
    }
}
