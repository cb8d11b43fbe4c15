#include "runner/machine/fabric.h"

#include "runner/drivers/system_files.h"
#include "runner/machine/facts.h"

#include <math.h>
#include <string.h>

#define ARPHRD_INFINIBAND "32"

static char *read_port(const char *root, const char *device, const char *port, const char *file)
{
    return system_read("%s/sys/class/infiniband/%s/ports/%s/%s", root, device, port, file);
}

static void describe_port(const char *root, const char *device, const char *port, GArray *facts)
{
    g_autofree char *layer = read_port(root, device, port, "link_layer");
    g_autofree char *state = read_port(root, device, port, "state"); /* "4: ACTIVE" */
    g_autofree char *rate = read_port(root, device, port, "rate");
    const char *state_name = state ? strchr(state, ' ') : NULL;
    if (layer && state_name)
        facts_observe_take(facts, "ib_port",
                           g_strchomp(g_strdup_printf("%s:%s %s%s %s", device, port, layer,
                                                      state_name, rate ? rate : "")));
}

bool port_parse(const Fact *fact, Port *port)
{
    if (!g_str_equal(fact->name, "ib_port"))
        return false;
    g_auto(GStrv) words = g_strsplit(fact->text, " ", 4);
    if (g_strv_length(words) < 3)
        return false;
    *port = (Port){
        .name = intern(words[0]),
        .infiniband = g_str_equal(words[1], "InfiniBand"),
        .ethernet = g_str_equal(words[1], "Ethernet"),
        .active = g_str_equal(words[2], "ACTIVE"),
        .gigabits = words[3] ? g_ascii_strtod(words[3], NULL) : 0,
    };
    return true;
}

static void describe_ipoib(const char *root, GArray *facts)
{
    g_auto(GStrv) interfaces = system_list("%s/sys/class/net", root);
    for (char **name = interfaces; *name; name++) {
        g_autofree char *type = system_read("%s/sys/class/net/%s/type", root, *name);
        g_autofree char *state = system_read("%s/sys/class/net/%s/operstate", root, *name);
        if (g_strcmp0(type, ARPHRD_INFINIBAND) != 0 || g_strcmp0(state, "down") == 0)
            continue;
        facts_observe_take(facts, "ipoib_mode",
                           system_read("%s/sys/class/net/%s/mode", root, *name));
        facts_observe_take(facts, "ipoib_mtu", system_read("%s/sys/class/net/%s/mtu", root, *name));
    }
}

void fabric_describe(const char *root, GArray *facts)
{
    g_auto(GStrv) devices = system_list("%s/sys/class/infiniband", root);
    for (char **device = devices; *device; device++) {
        facts_observe_take(facts, "ib_adapter",
                           system_read("%s/sys/class/infiniband/%s/hca_type", root, *device));
        facts_observe_take(facts, "ib_firmware",
                           system_read("%s/sys/class/infiniband/%s/fw_ver", root, *device));
        g_auto(GStrv) ports = system_list("%s/sys/class/infiniband/%s/ports", root, *device);
        for (char **port = ports; *port; port++)
            describe_port(root, *device, *port, facts);
    }
    describe_ipoib(root, facts);
    facts_observe_take(facts, "ofed_version", system_read("%s/sys/module/mlx5_core/version", root));
    facts_observe_take(facts, "peermem_version",
                       system_read("%s/sys/module/nvidia_peermem/version", root));
}

/* "mlx5_0:1" is a port, and "eth0" an interface. Not positive if it is not known. */
static double adapter_gigabits(const char *root, const char *adapter)
{
    g_auto(GStrv) parts = g_strsplit(adapter, ":", 2);
    bool is_port = g_strv_length(parts) == 2;
    g_autofree char *rate = is_port ? read_port(root, parts[0], parts[1], "rate")
                                    : system_read("%s/sys/class/net/%s/speed", root, adapter);
    return rate ? g_ascii_strtod(rate, NULL) / (is_port ? 1 : 1000) : 0;
}

/* The ports of one card differ only in the PCI function, and NCCL joins them. Interned. */
static const char *adapter_card(const char *root, const char *adapter)
{
    g_autofree char *device = g_strndup(adapter, strcspn(adapter, ":"));
    g_autofree char *link = g_strdup_printf("%s/sys/class/infiniband/%s/device", root, device);
    g_autofree char *target = g_file_read_link(link, NULL);
    if (!target)
        return intern(device);
    g_autofree char *address = g_path_get_basename(target);
    address[strcspn(address, ".")] = '\0';
    return intern(address);
}

double fabric_link_rate(const char *root, const char *adapters, int ranks)
{
    g_auto(GStrv) names = g_strsplit(adapters, " ", -1);
    guint count = g_strv_length(names);
    g_autofree double *rates = g_new(double, count);
    g_autofree const char **cards = g_new(const char *, count);
    double total = 0;
    double fastest_card = 0;
    for (guint i = 0; i < count; i++) {
        rates[i] = adapter_gigabits(root, names[i]);
        cards[i] = adapter_card(root, names[i]);
        if (!(rates[i] > 0))
            return NAN;
        double card = 0;
        for (guint j = 0; j <= i; j++)
            card += cards[j] == cards[i] ? rates[j] : 0;
        total += rates[i];
        fastest_card = MAX(fastest_card, card);
    }
    return count > 0 ? MIN(total / ranks, fastest_card) / 8 : NAN;
}
