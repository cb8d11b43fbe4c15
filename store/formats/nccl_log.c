#include "store/formats/nccl_log.h"

#include <string.h>

/* Far above what NCCL prints; keeps a search of the lists short whatever a file holds. */
#define MAX_DISTINCT_FACTS 1024

struct NcclLog {
    GArray *stated;   /* Fact that a line gave outright */
    GArray *choices;  /* Fact */
    GArray *rdma;     /* Fact: the adapters of NCCL's verbs network */
    GArray *sockets;  /* Fact: the interfaces of its Socket network */
    bool uses_socket; /* the network that it chose */
    bool uses_other;
    bool has_tuner;

    bool channels_counted; /* a communicator came up, so silence about a feature means "off" */
    bool connected_by_network;
    bool gdr;
    bool collnet;
    bool collnet_failed;
    bool nvls;
    bool nvls_failed;
    bool copy_engines_started;
    bool has_plain_crossing; /* a communicator across hosts, whose sends log nothing */
    bool crossed_by_nvlink;
    char *last_warning;
};

static void note(GArray *facts, const char *name, const char *text)
{
    if (*text == '\0' || facts->len >= MAX_DISTINCT_FACTS)
        return;
    Fact fact = fact_new(FACT_OBSERVED, name, text);
    for (guint i = 0; i < facts->len; i++) {
        const Fact *known = &g_array_index(facts, Fact, i);
        if (known->text == fact.text && g_str_equal(known->name, name))
            return;
    }
    g_array_append_val(facts, fact);
}

/* Notes `text` up to the first of the characters in `ends`. */
static void note_until(GArray *facts, const char *name, const char *text, const char *ends)
{
    g_autofree char *start = g_strndup(text, strcspn(text, ends));
    note(facts, name, g_strstrip(start));
}

/* What follows `marker` in `text`, or NULL. */
static const char *after(const char *text, const char *marker)
{
    const char *found = strstr(text, marker);
    return found ? found + strlen(marker) : NULL;
}

/* " [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]; OOB ib0:..." or " [0]eth0:10.0.0.1<0>". From 2.20 to 2.23
 * merged ones are " [0]={[0] mlx5_0:1/RoCE, [1] mlx5_1:1/RoCE}". */
static void note_adapters(GArray *facts, const char *list, const char *name_ends)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const char *at = list; (at = after(at, "["));) {
        size_t digits = strspn(at, G_CSET_DIGITS);
        if (digits == 0 || at[digits] != ']' || at[digits + 1] == '=')
            continue;
        at += digits + 1 + (at[digits + 1] == ' ');
        size_t length = strcspn(at, name_ends);
        g_string_append_c(g_string_append_len(names, at, (gssize)length), ' ');
        at += length;
    }
    note(facts, "network_adapters", g_strchomp(names->str));
}

static void read_rdma_adapters(NcclLog *log, const char *list)
{
    note_adapters(log->rdma, list, "/; ");
}

static void read_socket_adapters(NcclLog *log, const char *list)
{
    note_adapters(log->sockets, list, ": ");
}

static void read_network(NcclLog *log, const char *name)
{
    note_until(log->stated, "network", name, "");
    if (g_str_has_prefix(name, "Socket"))
        log->uses_socket = true;
    else
        log->uses_other = true;
}

/* "eth0:10.0.0.1<0>", which old versions precede with "[0]". */
static void read_interface(NcclLog *log, const char *text)
{
    const char *name = *text == '[' ? after(text, "]") : text;
    if (name)
        note_until(log->stated, "nccl_interface", name, ":");
}

/* "00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA". The "GDR 1" of "Connected all rings" is no
 * evidence: a job on one host prints it too. */
static void read_connection(NcclLog *log, const char *text)
{
    const char *route = after(text, " via ");
    if (!route)
        return;
    note_until(log->stated, "nccl_transport",
               g_str_has_prefix(route, "direct shared memory") ? "SHM"
               : g_str_has_prefix(route, "P2P/MNNVL")          ? "MNNVL"
                                                               : route,
               "/");
    log->crossed_by_nvlink |= g_str_has_prefix(route, "P2P/MNNVL");
    if (g_str_has_prefix(route, "COLLNET/"))
        log->collnet = true;
    else if (!g_str_has_prefix(route, "NET/"))
        return;
    log->connected_by_network = true;
    const char *network = g_str_has_prefix(route, "NET/") ? after(route, "NET/") : NULL;
    if (network && after(network, "/"))
        note_until(log->stated, "nccl_adapter_used", after(network, "/"), "/( ");
    log->gdr |= strstr(route, "/GDRDMA") != NULL;
}

/* "400000 context=...", in Mbit/s. */
static void read_speed(NcclLog *log, const char *text)
{
    note_until(log->stated, "nccl_adapter_mbits", text, " ,");
}

static void read_collnet(NcclLog *log, const char *text)
{
    (void)text;
    log->collnet = true;
}

/* "2 collnet channels, 16 nvls channels, ...". The first count is no evidence: it repeats the
 * number of ordinary channels whether or not there is a CollNet. */
static void read_channel_counts(NcclLog *log, const char *text)
{
    log->channels_counted = true;
    log->nvls |= strstr(text, " nvls channels") && !g_str_has_prefix(text, "0 nvls") &&
                 !strstr(text, " 0 nvls");
}

/* "net plugin IBext_v8 (v8)" */
static void read_plugin(NcclLog *log, const char *text)
{
    g_autoptr(GString) plugin = g_string_new(text);
    g_string_replace(plugin, " plugin ", " ", 1);
    note_until(log->stated, "nccl_plugin", plugin->str, "");
}

/* "Name (v4)", "tuner plugin Name" or "internal tuner plugin." */
static void read_tuner(NcclLog *log, const char *text)
{
    if (g_str_has_prefix(text, "internal "))
        return;
    const char *name = after(text, "tuner plugin ");
    g_autofree char *plugin = g_strconcat("tuner ", name ? name : text, NULL);
    note_until(log->stated, "nccl_plugin", plugin, "");
    note_until(log->stated, "nccl_tuner", name ? name : text, " ");
    log->has_tuner = true;
}

/* "'Name'" */
static void read_named_tuner(NcclLog *log, const char *text)
{
    note_until(log->stated, "nccl_tuner", text + (*text == '\''), "'");
    log->has_tuner = true;
}

/* "efa (found 4 nics)", or "efa, fabric is efa-direct (found 32 nics)". */
static void read_provider(NcclLog *log, const char *text)
{
    note_until(log->stated, "net_provider", text, "(");
    if (after(text, "(found "))
        note_until(log->stated, "net_adapter_count", after(text, "(found "), " ");
}

/* "RING proto LL128 channel...". Older versions print numbers, whose meaning changed over time. */
static void read_algorithm(NcclLog *log, const char *text)
{
    const char *protocol = after(text, " proto ");
    if (!protocol || g_ascii_isdigit(*text))
        return;
    note_until(log->choices, "nccl_algorithm", text, " ");
    note_until(log->choices, "nccl_protocol", protocol, " ");
}

static void read_symmetric_kernel(NcclLog *log, const char *text)
{
    note_until(log->choices, "nccl_algorithm", text, " ");
    note(log->choices, "nccl_used", NCCL_EFFECT_SYMMETRIC);
}

static void read_copy_engine(NcclLog *log, const char *text G_GNUC_UNUSED)
{
    note(log->choices, "nccl_used", NCCL_EFFECT_COPY_ENGINES);
}

static void read_copy_engine_start(NcclLog *log, const char *text G_GNUC_UNUSED)
{
    log->copy_engines_started = true;
    log->has_plain_crossing = false;
}

static void read_registration(NcclLog *log, const char *text G_GNUC_UNUSED)
{
    note(log->choices, "nccl_used", NCCL_EFFECT_REGISTERED);
}

/* "2 localRanks 8 localRank 0 MNNVL 1". Hosts that NVLink joins are one node to NCCL. */
static void read_nodes(NcclLog *log, const char *text)
{
    const char *joined = after(text, " MNNVL ");
    log->has_plain_crossing |= g_ascii_strtoll(text, NULL, 10) > 1;
    if (!joined)
        return;
    note_until(log->stated, "nccl_nodes", text, " ");
    note(log->stated, "mnnvl", *joined == '1' ? "on" : "off");
}

/* The first row whose marker is in an INFO message reads what follows the marker. */
static const struct {
    const char *marker;
    void (*read)(NcclLog *log, const char *rest);
} readers[] = {
    {"Channel ", read_connection},
    {"Ring ", read_connection},
    {"Connected CollNet", read_collnet},
    {"Connected Collnet Chains", read_collnet},
    {"CollNet ", read_connection},
    {"Using network ", read_network},
    {"NET/IB : Using", read_rdma_adapters},
    {" speed=", read_speed},
    {"NET/Socket : Using", read_socket_adapters},
    {"Bootstrap : Using ", read_interface},
    {"Bootstrap: Using ", read_interface},
    {" coll channels, ", read_channel_counts},
    {"NET/Plugin: Loaded ", read_plugin},
    {"TUNER/Plugin: Using ", read_tuner},
    {"Using tuner plugin: ", read_named_tuner},
    {"rovider is ", read_provider},
    {" Bytes -> Algo ", read_algorithm},
    {" Bytes -> Kernel ", read_symmetric_kernel},
    {" [Copy Engine]: ", read_copy_engine},
    {"Init CE, ", read_copy_engine_start},
    {" nNodes ", read_nodes},
    {" - IPC register buffer ", read_registration},
    {" - IPC registered buffer ", read_registration},
    {" - IPC reuse buffer ", read_registration},
    {" - NET register userbuff ", read_registration},
    {" - NET reuse buffer ", read_registration},
    {" - COLLNET register userbuff ", read_registration},
    {" - COLLNET reuse register ", read_registration},
    {" registered NVLS sendbuff ", read_registration},
};

static const char *const plain_facts[][2] = {
    {"NET/OFI Initializing ", "net_plugin_version"},
    {"NET/OFI Using aws-ofi-nccl ", "net_plugin_version"},
    {"NET/OFI Using Libfabric version ", "libfabric_version"},
    {"NET/OFI Using transport protocol ", "net_protocol"},
};

static void read_info(NcclLog *log, const char *message)
{
    for (size_t i = 0; i < G_N_ELEMENTS(plain_facts); i++)
        if (after(message, plain_facts[i][0]))
            note_until(log->stated, plain_facts[i][1], after(message, plain_facts[i][0]), "(");
    const char *sends = after(message, " nvls channels, ");
    if (sends) {
        note_until(log->choices, "nccl_channels", message, " ");
        note_until(log->choices, "nccl_p2p_channels", sends, " ");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        const char *rest = after(message, readers[i].marker);
        if (rest) {
            readers[i].read(log, rest);
            return;
        }
    }
}

NcclLine nccl_log_read(NcclLog *log, const char *line)
{
    log->collnet_failed |= strstr(line, "Cannot initialize CollNet") != NULL;
    log->nvls_failed |= strstr(line, "Proceeding without NVLS") != NULL;

    const char *warning = after(line, "NCCL WARN ");
    if (warning) {
        g_free(log->last_warning);
        log->last_warning = g_strdup(warning);
        return NCCL_LINE_WARN;
    }
    const char *version = after(line, "NCCL version ");
    if (version && g_ascii_isdigit(*version)) {
        note_until(log->stated, "nccl_version", version, "+ ");
        return NCCL_LINE_VERSION;
    }
    const char *message = after(line, "NCCL INFO ");
    if (message)
        read_info(log, message);
    bool traced = strstr(line, "NCCL TRACE ") || strstr(line, "NCCL CALL ");
    return message || traced ? NCCL_LINE_INFO : NCCL_LINE_FOREIGN;
}

static void append_all(GArray *facts, const GArray *more)
{
    g_array_append_vals(facts, more->data, more->len);
}

static void append_state(GArray *facts, const char *name, bool on, bool failed)
{
    Fact fact = fact_new(FACT_OBSERVED, name, failed ? "failed" : on ? "on" : "off");
    g_array_append_val(facts, fact);
}

void nccl_log_describe(const NcclLog *log, GArray *facts)
{
    if (!log->has_tuner && (log->uses_socket || log->uses_other))
        note(facts, "nccl_tuner", "none");
    append_all(facts, log->stated);
    if (log->uses_socket)
        append_all(facts, log->sockets);
    if (log->uses_other)
        append_all(facts, log->rdma);
    if (log->connected_by_network)
        append_state(facts, "gdr", log->gdr, false);
    if (log->channels_counted) {
        append_state(facts, "collnet", log->collnet, log->collnet_failed);
        append_state(facts, "nvls", log->nvls, log->nvls_failed);
    }
}

static bool has_choice(const NcclLog *log, const char *name, const char *text)
{
    for (guint i = 0; i < log->choices->len; i++) {
        const Fact *fact = &g_array_index(log->choices, Fact, i);
        if (g_str_equal(fact->name, name) && (!text || g_str_equal(fact->text, text)))
            return true;
    }
    return false;
}

bool nccl_log_confirm(NcclLog *log, const char *effect)
{
    if (g_str_equal(effect, NCCL_EFFECT_MNNVL)) {
        bool crossed = log->crossed_by_nvlink;
        log->crossed_by_nvlink = false;
        return crossed;
    }
    /* 2.28 logs only their start, but rank 0 logs every collective that runs as a kernel. */
    if (g_str_equal(effect, NCCL_EFFECT_COPY_ENGINES) && log->copy_engines_started &&
        !log->has_plain_crossing && !has_choice(log, "nccl_algorithm", NULL))
        note(log->choices, "nccl_used", effect);
    return has_choice(log, "nccl_used", effect);
}

void nccl_log_take_choices(NcclLog *log, GArray *facts)
{
    append_all(facts, log->choices);
    g_array_set_size(log->choices, 0);
}

const char *nccl_log_last_warning(const NcclLog *log)
{
    return log->last_warning;
}

NcclLog *nccl_log_new(void)
{
    NcclLog *log = g_new0(NcclLog, 1);
    log->stated = g_array_new(FALSE, FALSE, sizeof(Fact));
    log->choices = g_array_new(FALSE, FALSE, sizeof(Fact));
    log->rdma = g_array_new(FALSE, FALSE, sizeof(Fact));
    log->sockets = g_array_new(FALSE, FALSE, sizeof(Fact));
    return log;
}

void nccl_log_free(NcclLog *log)
{
    if (!log)
        return;
    g_array_unref(log->stated);
    g_array_unref(log->choices);
    g_array_unref(log->rdma);
    g_array_unref(log->sockets);
    g_free(log->last_warning);
    g_free(log);
}
