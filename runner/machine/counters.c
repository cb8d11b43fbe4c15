#include "runner/machine/counters.h"

#include "runner/drivers/system_files.h"
#include "store/base/text.h"

#include <string.h>

GHashTable *counters_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void counters_put(GHashTable *counters, const char *name, const char *counter, guint64 count)
{
    g_hash_table_insert(counters, g_strjoin(" ", name, counter, NULL), GSIZE_TO_POINTER(count));
}

static void put_text(GHashTable *counters, const char *name, const char *counter, const char *text)
{
    guint64 count = 0;
    if (text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXSIZE, &count, NULL))
        counters_put(counters, name, counter, count);
}

void counters_read_pci(GHashTable *counters, const char *name, const char *folder)
{
    for (const char *const *kind = NAMES("correctable", "nonfatal", "fatal"); *kind; kind++) {
        g_autofree char *text = system_read("%s/aer_dev_%s", folder, *kind);
        g_autofree char *counter = g_strconcat("pcie_", *kind, NULL);
        const char *total = text ? strstr(text, "TOTAL_ERR_") : NULL;
        put_text(counters, name, counter,
                 total && strchr(total, ' ') ? strchr(total, ' ') + 1 : NULL);
    }
}

static void read_port(GHashTable *counters, const char *folder, const char *name)
{
    static const char *const files[] = {
        "counters/symbol_error",
        "counters/link_error_recovery",
        "counters/link_downed",
        "counters/port_rcv_errors",
        "counters/port_xmit_discards",
        "counters/local_link_integrity_errors",
        "counters/excessive_buffer_overrun_errors",
        "hw_counters/packet_seq_err",
        "hw_counters/local_ack_timeout_err",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *text = system_read("%s/%s", folder, files[i]);
        put_text(counters, name, strchr(files[i], '/') + 1, text);
    }
}

void counters_read_adapters(GHashTable *counters, const char *root)
{
    g_auto(GStrv) devices = system_list("%s/sys/class/infiniband", root);
    for (char **device = devices; *device; device++) {
        g_autofree char *folder = g_strconcat(root, "/sys/class/infiniband/", *device, NULL);
        g_autofree char *pci = g_strconcat(folder, "/device", NULL);
        counters_read_pci(counters, *device, pci);
        g_auto(GStrv) ports = system_list("%s/ports", folder);
        for (char **port = ports; *port; port++) {
            g_autofree char *inside = g_strconcat(folder, "/ports/", *port, NULL);
            g_autofree char *name = g_strjoin(":", *device, *port, NULL);
            read_port(counters, inside, name);
        }
    }
}

char *counters_describe_rise(GHashTable *before, GHashTable *after)
{
    GString *lines = g_string_new(NULL);
    GHashTableIter at;
    gpointer name;
    gpointer count;
    gpointer earlier;
    for (g_hash_table_iter_init(&at, after); g_hash_table_iter_next(&at, &name, &count);)
        if (g_hash_table_lookup_extended(before, name, NULL, &earlier) &&
            GPOINTER_TO_SIZE(count) > GPOINTER_TO_SIZE(earlier))
            g_string_append_printf(lines, "%s +%zu\n", (const char *)name,
                                   GPOINTER_TO_SIZE(count) - GPOINTER_TO_SIZE(earlier));
    return g_string_free(lines, FALSE);
}
