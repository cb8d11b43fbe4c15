#include "store/commands/input_options.h"

#include "store/base/intern.h"
#include "store/formats/import/importer.h"
#include "store/formats/import/path_pattern.h"
#include "store/workload/primitives.h"

const OptionSpec shape_options[] = {
    OPTION_GROUP("What a log does not say"),
    {"primitive", 0, "NAME", .help = "The primitive, such as all_gather"},
    {"ranks", 0, "N", "The number of ranks", WHOLE_NUMBER(1, MAX_RANKS)},
    {"nodes", 0, "N", "The number of nodes", WHOLE_NUMBER(1, MAX_RANKS)},
    {"ranks-per-node", 0, "N", "With the nodes, it gives the ranks", WHOLE_NUMBER(1, MAX_RANKS)},
    {0},
};

const OptionSpec path_options[] = {
    {"from-path", 0, "PATTERN",
     .help = "Take values from the end of each path, as in '{cluster}/{nodes}/*'"},
    {0},
};

bool shape_hints_parse(const Options *options, InputHints *hints, GError **error)
{
    *hints = (InputHints){.ranks = options_integer(options, "ranks"),
                          .nodes = options_integer(options, "nodes"),
                          .ranks_per_node = MAX(options_integer(options, "ranks-per-node"), 0)};
    const char *primitive = options_value(options, "primitive");
    hints->primitive = primitive ? known_primitive(primitive) : NULL;
    if (primitive && !hints->primitive) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (const PrimitiveSpec *spec = primitive_specs; spec->name; spec++)
            g_ptr_array_add(names, (gpointer)spec->name);
        g_ptr_array_add(names, NULL);
        return error_unknown(error, "--primitive", primitive, (const char *const *)names->pdata);
    }
    input_hints_complete(hints);
    return !hints->ranks_per_node || hints->nodes == NO_VALUE ||
           hints->ranks == hints->nodes * hints->ranks_per_node ||
           error_false(error, ERROR_INPUT,
                       "--nodes times --ranks-per-node must be the number of ranks, at most %d",
                       MAX_RANKS);
}

bool input_hints_parse(const Options *options, InputHints *hints, GError **error)
{
    if (!shape_hints_parse(options, hints, error))
        return false;
    hints->path_pattern = intern(options_value(options, "from-path"));
    return !hints->path_pattern || path_pattern_check(hints->path_pattern, error);
}

const OptionSpec relabelling_options[] = {
    OPTION_GROUP("What to call the runs"),
    {"cluster", 0, "NAME", .help = "The cluster that the runs were made on"},
    {"label", 0, "KEY=VALUE",
     .help = "Set a label, or remove it with an empty VALUE; may be repeated"},
    {"started", 0, "TIME", .help = "When the runs started, as 2026-03-31 or 2026-03-31T14:05:00Z"},
    {0},
};

static bool add_label(Relabelling *relabelling, const char *assignment, GError **error)
{
    const char *equals = strchr(assignment, '=');
    bool removes = equals && equals > assignment && !equals[1];
    g_autofree char *whole = g_strconcat(assignment, removes ? "nothing" : "", NULL);
    Label label;
    if (!label_parse(whole, &label, error))
        return false;
    if (removes)
        label.value = NULL;
    g_array_append_val(relabelling->labels, label);
    return true;
}

Relabelling *relabelling_parse(const Options *options, GError **error)
{
    g_autoptr(Relabelling) relabelling = g_new(Relabelling, 1);
    *relabelling = (Relabelling){NULL, NO_VALUE, g_array_new(FALSE, FALSE, sizeof(Label)), NULL};
    const char *cluster = options_value(options, "cluster");
    relabelling->cluster = cluster ? name_parse("--cluster", cluster, error) : NULL;
    if (cluster && !relabelling->cluster)
        return NULL;
    const char *started = options_value(options, "started");
    if (started && !instant_parse(started, &relabelling->started, error)) {
        g_prefix_error(error, "--started: ");
        return NULL;
    }
    for (const char *const *label = options_values(options, "label"); *label; label++)
        if (!add_label(relabelling, *label, error))
            return NULL;
    return g_steal_pointer(&relabelling);
}
