#include "runner/machine/libraries.h"

#include "runner/machine/facts.h"
#include "runner/machine/settings.h"
#include "store/workload/known_facts.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* Open MPI 5 keeps the old name as an alias, which outlives the component. */
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5
#define SHARED_MEMORY "sm"
#else
#define SHARED_MEMORY "vader"
#endif

#define TUNED_PREFIX "OMPI_MCA_coll_tuned_"

bool library_function(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

/* Open MPI drops the variables of each component that it closes, so those that remain are the
 * selected ones. MPI_T would show the same, but starting it opens all components again. */
static char *open_mpi_components(void)
{
    static const struct {
        const char *project;
        const char *framework;
        const char *components[10];
    } candidates[] = {
        {"ompi", "pml", {"ob1", "ucx", "cm"}},
        {"ompi", "mtl", {"ofi", "psm2"}},
        {"opal", "btl", {"self", SHARED_MEMORY, "smcuda", "tcp", "openib", "uct", "ofi", "usnic"}},
        {"ompi", "coll", {"hcoll", "ucc"}},
    };
    int (*find_group)(const char *, const char *, const char *) = NULL;
    if (!library_function(RTLD_DEFAULT, "mca_base_var_group_find", &find_group))
        return NULL;

    GString *open = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        for (const char *const *name = candidates[i].components; *name; name++)
            if (find_group(candidates[i].project, candidates[i].framework, *name) >= 0)
                g_string_append_printf(open, "%s/%s ", candidates[i].framework, *name);
    return g_strchomp(g_string_free(open, FALSE));
}

/* `line` may be "mca:FRAMEWORK:COMPONENT:param:NAME:value:VALUE", with quotes around a colon. */
static void note_open_mpi_value(const char *line, bool overrides, GHashTable *tuned, GArray *facts)
{
    enum { NAME = 4, FIELD, VALUE, FIELD_COUNT };
    g_auto(GStrv) fields = g_strsplit(line, ":", FIELD_COUNT);
    if (g_strv_length(fields) < FIELD_COUNT || !g_str_equal(fields[FIELD], "value"))
        return;
    g_autofree char *name = g_strconcat("OMPI_MCA_", fields[NAME], NULL);
    for (guint i = facts->len; overrides && i-- > 0;)
        if (g_str_equal(fact_at(facts, i)->name, name))
            g_array_remove_index(facts, i);
    if (g_str_has_prefix(name, TUNED_PREFIX))
        g_hash_table_insert(tuned, g_strdup(name), g_strdup(fields[VALUE]));
    if (setting_is_stored(name) && !facts_text(facts, name))
        facts_add(facts, FACT_REQUESTED, name, g_strstrip(g_strdelimit(fields[VALUE], "\"", ' ')));
}

/* `tuned` has the values that Open MPI took. It drops a number that it does not know, and heeds no
 * choice of algorithm without dynamic rules. */
static void describe_open_mpi_algorithms(GHashTable *tuned, GArray *facts)
{
    bool is_heeded =
        g_strcmp0(g_hash_table_lookup(tuned, TUNED_PREFIX "use_dynamic_rules"), "true") == 0;
    for (guint i = 0, count = facts->len; i < count; i++) {
        const char *name = fact_at(facts, i)->name;
        const char *taken = g_hash_table_lookup(tuned, name);
        if (!g_str_has_prefix(name, TUNED_PREFIX) || !g_str_has_suffix(name, "_algorithm") ||
            g_strcmp0(taken, "ignore") == 0)
            continue;
        g_autofree char *fact = g_strconcat("mpi_", name + strlen(TUNED_PREFIX), NULL);
        if (taken && is_heeded)
            facts_observe(facts, fact, taken);
        else
            facts_warn(facts, WARNING_SETTING_IGNORED, "%s has no effect; %s", name,
                       taken ? "set " TUNED_PREFIX "use_dynamic_rules=1 too"
                             : "see 'ompi_info --param coll tuned --level 9' for its values");
    }
}

/* Open MPI also takes values from the user's, the site's and --tune's files. */
static void describe_open_mpi_values(GArray *facts)
{
    enum {
        SOURCE_DEFAULT = 0,
        SOURCE_SET_BY_CODE = 4,
        SOURCE_OVERRIDE_FILE = 5,
        DUMP_PARSABLE = 1
    };
    int (*get_count)(void) = NULL;
    int (*get_value)(int, const void *, int *, const char **) = NULL;
    int (*dump)(int, char ***, int) = NULL;
    if (!library_function(RTLD_DEFAULT, "mca_base_var_get_count", &get_count) ||
        !library_function(RTLD_DEFAULT, "mca_base_var_get_value", &get_value) ||
        !library_function(RTLD_DEFAULT, "mca_base_var_dump", &dump))
        return;
    g_autoptr(GHashTable) tuned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int i = 0; i < get_count(); i++) {
        int source = SOURCE_DEFAULT;
        char **lines = NULL;
        if (get_value(i, NULL, &source, NULL) != 0 || source == SOURCE_DEFAULT ||
            source == SOURCE_SET_BY_CODE || dump(i, &lines, DUMP_PARSABLE) != 0)
            continue;
        for (char **line = lines; *line; line++) {
            note_open_mpi_value(*line, source == SOURCE_OVERRIDE_FILE, tuned, facts);
            free(*line);
        }
        free(lines);
    }
    describe_open_mpi_algorithms(tuned, facts);
}

void libraries_describe_mpi(GArray *facts)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    if (MPI_Get_library_version(version, &length) == MPI_SUCCESS) {
        version[strcspn(version, ",\n")] = '\0';
        facts_observe(facts, "mpi_version", g_strdelimit(version, "\t", ' '));
    }
    facts_observe_take(facts, "mpi_components", open_mpi_components());
    describe_open_mpi_values(facts);
}

/* The kernel names the file itself and not the link to it, so the name often holds the version. */
void libraries_describe_loaded(const char *maps, GArray *facts)
{
    g_autoptr(GRegex) wanted = g_regex_new(
        "/(lib(nccl-[^/ ]*|ucp|ucc|sharp_coll|hcoll|fabric|ibverbs|mlx5|efa|gdrapi)\\.so[.0-9]*)"
        "( \\(deleted\\))?$",
        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(wanted, maps ? maps : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (!facts_have(facts, "library", name))
            facts_observe(facts, "library", name);
    }
}

/* The loader's complaint, or NULL if the library loads. */
static char *load_failure(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return g_strdup(dlerror());
    dlclose(library);
    return NULL;
}

/* NCCL takes a file's name or path, or the X of PREFIX-X.so. */
static char *plugin_failure(const char *prefix, const char *name)
{
    char *failure = load_failure(name);
    if (!failure || strchr(name, '/') || strstr(name, ".so"))
        return failure;
    g_free(failure);
    g_autofree char *file = g_strdup_printf("%s-%s.so", prefix, name);
    return load_failure(file);
}

static void check_plugins(const GArray *settings, const char *variable, const char *prefix,
                          GArray *facts)
{
    const char *list = facts_text(settings, variable);
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", -1);
    for (char **name = names; *name; name++) {
        if (g_ascii_strcasecmp(*name, "none") == 0 || g_str_equal(*name, "STATIC_PLUGIN"))
            continue;
        g_autofree char *failure = plugin_failure(prefix, *name);
        if (failure)
            facts_warn(facts, "library_missing",
                       "the plug-in '%s' of %s will not load (%s), so NCCL runs without it; add "
                       "its folder, and those of the libraries it needs, to LD_LIBRARY_PATH",
                       *name, variable, failure);
    }
}

void libraries_check(const GArray *settings, bool has_infiniband, GArray *facts)
{
    check_plugins(settings, "NCCL_NET_PLUGIN", "libnccl-net", facts);
    check_plugins(settings, "NCCL_TUNER_PLUGIN", "libnccl-tuner", facts);
    check_plugins(settings, "NCCL_PROFILER_PLUGIN", "libnccl-profiler", facts);

    g_autofree char *failure = has_infiniband ? load_failure("libibverbs.so.1") : NULL;
    if (failure)
        facts_warn(facts, "library_missing",
                   "the verbs library will not load (%s), so NCCL cannot use InfiniBand; install "
                   "rdma-core, in the container too if there is one",
                   failure);
}
