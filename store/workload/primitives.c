#include "store/workload/primitives.h"

#include "store/base/text.h"

const PrimitiveSpec primitive_specs[] = {
    {"all_reduce", .passes = 2, .has_shortcuts = true},
    {"all_gather", .passes = 1},
    {"reduce_scatter", .passes = 1},
    {"all_to_all", .passes = 1, .reach = REACH_EVERYONE},
    {"broadcast", .passes = 0},
    {"send_recv", .passes = 0, .reach = REACH_NEIGHBOUR},
    {"reduce", .passes = 0},
    {"gather", .passes = 1},
    {"scatter", .passes = 1},
    {"all_to_allv", .passes = 1},
    {"hypercube", .passes = 1, .algbw_is_busbw = true},
    {"tp_columnwise", GEMM_BY_ORDER, .collective = "all_gather"},
    {"tp_rowwise", GEMM_DIVIDED, .collective = "reduce_scatter"},
    {"tp_allreduce", GEMM_DIVIDED, .collective = "all_reduce"},
    {"ep_dispatch", GEMM_DISPATCHED, .collective = "all_to_all"},
    {"ep_combine", GEMM_COMBINED, .collective = "all_to_all"},
    {0},
};

static const PrimitiveSpec *find(const char *name)
{
    for (const PrimitiveSpec *spec = primitive_specs; name && spec->name; spec++)
        if (g_str_equal(spec->name, name))
            return spec;
    return NULL;
}

const PrimitiveSpec *primitive_collective(const char *name)
{
    const PrimitiveSpec *spec = find(name);
    return spec && spec->collective ? find(spec->collective) : spec;
}

GemmShare primitive_gemm(const char *name)
{
    const PrimitiveSpec *spec = find(name);
    return spec ? spec->gemm : GEMM_NONE;
}

static void drop_suffix(char *text, const char *suffix)
{
    if (g_str_has_suffix(text, suffix))
        text[strlen(text) - strlen(suffix)] = '\0';
}

const char *known_primitive(const char *text)
{
    if (find(text))
        return intern(text);
    g_autofree char *wanted = text_squeeze(text);
    drop_suffix(wanted, "mpi");
    drop_suffix(wanted, "perf");
    for (const PrimitiveSpec *spec = primitive_specs; spec->name; spec++) {
        g_autofree char *known = text_squeeze(spec->name);
        if (g_str_equal(wanted, known))
            return intern(spec->name);
    }
    return g_str_equal(wanted, "bcast") ? intern("broadcast") : NULL;
}

bool size_is_per_rank(const char *primitive)
{
    return g_strv_contains(NAMES("all_gather", "all_to_all", "all_to_allv", "gather", "scatter"),
                           primitive);
}
