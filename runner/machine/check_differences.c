/* Hosts, or the GPUs of one host, that should be alike and are not. */
#include "runner/machine/facts.h"
#include "runner/machine/findings.h"
#include "store/base/text.h"

#define VALUES_SHOWN 4
#define VALUE_CHARACTERS 80

/* The GPUs of one host should agree on these too. */
static const char *const gpu_facts[] = {
    "gpu", "gpu_vbios", "gpu_power_limit_w", "gpu_max_clock_mhz", "gpu_application_clock_mhz",
    "ecc", "mig",       "pcie_link",         "nvlink_links",      NULL,
};

static const char *const host_facts[] = {
    "cpu",
    "cpu_governor",
    "os",
    "kernel",
    "virtualization",
    "container",
    "iommu",
    "driver_version",
    "cuda_version",
    "nccl_version",
    "cublas_version",
    "mpi_version",
    "blas_version",
    "blas_core",
    "ddlb_version",
    "library",
    "nccl_plugin",
    "ofed_version",
    "peermem_version",
    "ib_firmware",
    "ipoib_mode",
    "ipoib_mtu",
    "network",
    NULL,
};

/* Settings that are meant to differ. */
static const char *const own_settings[] = {"CUDA_VISIBLE_DEVICES", "NCCL_HOSTID", "NCCL_DEBUG_FILE",
                                           NULL};

static bool should_agree(const Fact *fact)
{
    if (g_str_equal(fact->kind, FACT_REQUESTED))
        return !g_strv_contains(own_settings, fact->name);
    return g_str_equal(fact->kind, FACT_OBSERVED) &&
           (g_strv_contains(host_facts, fact->name) || g_strv_contains(gpu_facts, fact->name));
}

/* One text of one name, and who has it. */
typedef struct {
    const char *text;
    GPtrArray *holders; /* names */
} Value;

/* The Values of one name. */
typedef struct {
    const Fact *example;
    GPtrArray *values;
    GHashTable *by_text;
} Variety;

static void value_free(void *data)
{
    g_ptr_array_unref(((Value *)data)->holders);
    g_free(data);
}

static Variety *variety_new(const Fact *example)
{
    Variety *variety = g_new(Variety, 1);
    *variety = (Variety){example, g_ptr_array_new_with_free_func(value_free),
                         g_hash_table_new(NULL, NULL)};
    return variety;
}

static void variety_free(void *data)
{
    Variety *variety = data;
    g_ptr_array_unref(variety->values);
    g_hash_table_unref(variety->by_text);
    g_free(variety);
}

/* A holder's texts arrive together. */
static void variety_add(Variety *variety, const char *text, const char *holder)
{
    Value *value = g_hash_table_lookup(variety->by_text, text);
    if (!value) {
        value = g_new(Value, 1);
        *value = (Value){text, g_ptr_array_new()};
        g_hash_table_insert(variety->by_text, (void *)text, value);
        g_ptr_array_add(variety->values, value);
    }
    if (value->holders->len == 0 || value->holders->pdata[value->holders->len - 1] != holder)
        g_ptr_array_add(value->holders, (void *)holder);
}

static int rarest_first(const void *a, const void *b)
{
    guint first = (*(Value *const *)a)->holders->len;
    guint second = (*(Value *const *)b)->holders->len;
    return (first > second) - (first < second);
}

/* "'a' on x, 'b' on y and z, absent on w", or NULL if all of `everyone` agree. */
static char *describe_variety(Variety *variety, const GPtrArray *everyone)
{
    g_ptr_array_sort(variety->values, rarest_first);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < variety->values->len; i++) {
        const Value *value = variety->values->pdata[i];
        if (value->holders->len == everyone->len)
            break;
        for (guint h = 0; h < value->holders->len; h++)
            g_hash_table_add(named, value->holders->pdata[h]);
        if (i == VALUES_SHOWN)
            g_string_append(text, ", other values elsewhere");
        if (i >= VALUES_SHOWN)
            continue;
        g_autofree char *clipped = text_clip(value->text, VALUE_CHARACTERS);
        g_autofree char *holders = text_list(value->holders, MAX_HOSTS_LISTED);
        g_string_append_printf(text, "%s'%s' on %s", i > 0 ? ", " : "", clipped, holders);
    }
    if (text->len == 0)
        return NULL;

    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    for (guint i = 0; i < everyone->len; i++)
        if (!g_hash_table_contains(named, everyone->pdata[i]))
            g_ptr_array_add(rest, everyone->pdata[i]);
    g_autofree char *others = text_list(rest, MAX_HOSTS_LISTED);
    if (rest->len > 0)
        g_string_append_printf(text, ", but not on %s", others);
    return g_string_free(g_steal_pointer(&text), FALSE);
}

static void compare_hosts(const GPtrArray *hosts, GArray *warnings)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) varieties = g_ptr_array_new_with_free_func(variety_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (guint h = 0; h < hosts->len; h++) {
        const HostFacts *host = host_at(hosts, h);
        g_ptr_array_add(names, (void *)host->name);
        for (guint i = 0; i < host->facts->len; i++) {
            const Fact *fact = fact_at(host->facts, i);
            if (!should_agree(fact))
                continue;
            Variety *variety = g_hash_table_lookup(by_name, fact->name);
            if (!variety) {
                g_ptr_array_add(varieties, variety = variety_new(fact));
                g_hash_table_insert(by_name, (void *)fact->name, variety);
            }
            variety_add(variety, fact->text, host->name);
        }
    }
    for (guint i = 0; i < varieties->len; i++) {
        Variety *variety = varieties->pdata[i];
        g_autofree char *values = describe_variety(variety, names);
        bool setting = g_str_equal(variety->example->kind, FACT_REQUESTED);
        if (values)
            facts_warn(warnings, setting ? "settings_differ" : "hosts_differ", "%s is %s; %s",
                       variety->example->name, values,
                       setting ? "give every rank the same settings (mpirun -x NAME, srun "
                                 "--export=ALL) and every host the same nccl.conf"
                               : "make the hosts alike, or leave the odd ones out");
    }
}

static void compare_gpus(const HostFacts *host, const char *name, GArray *warnings)
{
    g_autoptr(GPtrArray) ranks = g_ptr_array_new_with_free_func(g_free);
    Variety *variety = variety_new(NULL);
    for (guint i = 0; i < host->facts->len; i++) {
        const Fact *fact = fact_at(host->facts, i);
        if (fact->rank == NO_VALUE || !g_str_equal(fact->name, name))
            continue;
        g_ptr_array_add(ranks, g_strdup_printf("rank %" G_GINT64_FORMAT, fact->rank));
        variety_add(variety, fact->text, ranks->pdata[ranks->len - 1]);
    }
    g_autofree char *values = describe_variety(variety, ranks);
    if (values)
        facts_warn(warnings, "gpus_differ",
                   "on %s, %s is %s; the slowest GPU sets the pace, so look at `nvidia-smi -q`",
                   host->name, name, values);
    variety_free(variety);
}

void check_differences(const GPtrArray *hosts, GArray *warnings)
{
    compare_hosts(hosts, warnings);
    for (guint h = 0; h < hosts->len; h++)
        for (const char *const *name = gpu_facts; *name; name++)
            compare_gpus(host_at(hosts, h), *name, warnings);
}
