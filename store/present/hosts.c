/* A line for each host to drain: its name, a tab, and the reason. */
#include "store/base/text.h"
#include "store/present/format.h"
#include "store/present/questions/fleet_words.h"

#define MAX_REASON_LENGTH 200

/* Takes over the reason. */
static void add_reason(GHashTable *reasons, const char *host, char *reason)
{
    const char *earlier = g_hash_table_lookup(reasons, host);
    g_hash_table_insert(reasons, (gpointer)host,
                        g_strconcat(earlier ? earlier : "", earlier ? "; " : "", reason, NULL));
    g_free(reason);
}

static void write_hosts(const Analysis *analysis, FILE *stream)
{
    g_autoptr(GHashTable) reasons = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint f = 0; f < analysis->fleets->len; f++) {
        const Fleet *fleet = analysis->fleets->pdata[f];
        for (guint i = 0; i < fleet->blame.suspects->len; i++) {
            const Suspect *suspect = fleet->blame.suspects->pdata[i];
            g_autofree char *name = suspect_name(fleet, suspect);
            g_autofree char *fault = suspect_fault(suspect);
            if (!suspect->provisional && suspect_is_of_one_host(suspect))
                add_reason(reasons, suspect->hosts->pdata[0], g_strjoin(" ", name, fault, NULL));
        }
    }
    for (guint e = 0; e < analysis->expectations->len; e++) {
        const Expectation *expectation = analysis->expectations->pdata[e];
        for (guint i = 0; i < expectation->hosts->len; i++)
            add_reason(reasons, expectation->hosts->pdata[i],
                       g_strconcat("misses ", expectation->requirement->text, NULL));
    }
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    g_autoptr(GList) keys = g_hash_table_get_keys(reasons);
    for (const GList *key = keys; key; key = key->next)
        g_ptr_array_add(hosts, key->data);
    texts_sort_unique(hosts);
    for (guint i = 0; i < hosts->len; i++) {
        g_autofree char *host = text_printable(hosts->pdata[i]);
        g_autofree char *whole = text_printable(g_hash_table_lookup(reasons, hosts->pdata[i]));
        g_autofree char *reason = text_clip(whole, MAX_REASON_LENGTH);
        fprintf(stream, "%s\t%s\n", host, reason);
    }
}

const Format hosts_format = {.name = "hosts", .write = write_hosts};
