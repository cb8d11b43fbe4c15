/* A line for each host to drain: its name, a tab, and the reason. */
#include "store/base/text.h"
#include "store/present/format.h"
#include "store/present/questions/fleet_words.h"

#define MAX_REASON_LENGTH 200

static int by_name(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return text_compare(a, b);
}

/* Maps each host, in order, to its reasons. */
static GTree *hosts_to_drain(const Analysis *analysis)
{
    const GPtrArray *fleets = analysis_host_fleets(analysis);
    GTree *reasons = g_tree_new_full(by_name, NULL, NULL, g_free);
    for (guint f = 0; f < fleets->len; f++) {
        const Fleet *fleet = fleets->pdata[f];
        for (guint i = 0; i < fleet->blame.suspects->len; i++) {
            const Suspect *suspect = fleet->blame.suspects->pdata[i];
            if (!suspect_is_to_drain(suspect))
                continue;
            g_autofree char *name = suspect_name(fleet, suspect);
            g_autofree char *fault = suspect_fault(suspect);
            const char *earlier = g_tree_lookup(reasons, suspect->hosts->pdata[0]);
            g_tree_insert(
                reasons, suspect->hosts->pdata[0],
                g_strconcat(earlier ? earlier : "", earlier ? "; " : "", name, " ", fault, NULL));
        }
    }
    return reasons;
}

/* scontrol takes some words for sets of nodes, and expands lists and ranges. */
static bool names_one_node(const char *name)
{
    static GRegex *plain;
    return g_regex_match(regex_once(&plain, "^(?!(?i:all)\\z)[A-Za-z0-9][A-Za-z0-9._-]*\\z"), name,
                         0, NULL);
}

static bool check_hosts(const Analysis *analysis, GError **error)
{
    const GPtrArray *fleets = analysis_host_fleets(analysis);
    g_autoptr(GPtrArray) clusters = g_ptr_array_new();
    for (guint f = 0; f < fleets->len; f++) {
        const GPtrArray *runs = ((const Fleet *)fleets->pdata[f])->runs;
        for (guint i = 0; i < runs->len; i++)
            g_ptr_array_add(clusters, (gpointer)((const Run *)runs->pdata[i])->cluster);
    }
    texts_sort_unique(clusters);
    g_autofree char *list = text_list(clusters, 4);
    if (clusters->len > 1)
        return error_false(error, ERROR_INPUT,
                           "--format hosts: the inputs are of the clusters %s, and a list of names "
                           "is for one; choose it with --where cluster=NAME",
                           list);
    g_autoptr(GTree) hosts = hosts_to_drain(analysis);
    for (GTreeNode *node = g_tree_node_first(hosts); node; node = g_tree_node_next(node))
        if (!names_one_node(g_tree_node_key(node)))
            return error_false(error, ERROR_INPUT,
                               "--format hosts: the host '%s' is faulty, but scontrol could take "
                               "that name for other nodes; read the table, and drain by hand",
                               (const char *)g_tree_node_key(node));
    return true;
}

static void write_hosts(const Analysis *analysis, FILE *stream)
{
    g_autoptr(GTree) hosts = hosts_to_drain(analysis);
    for (GTreeNode *node = g_tree_node_first(hosts); node; node = g_tree_node_next(node)) {
        g_autofree char *whole = text_printable(g_tree_node_value(node));
        g_autofree char *reason = text_clip(whole, MAX_REASON_LENGTH);
        fprintf(stream, "%s\t%s\n", (const char *)g_tree_node_key(node), reason);
    }
}

const Format hosts_format = {.name = "hosts", .write = write_hosts, .check = check_hosts};
