#include "store/formats/import/launch_line.h"

#include "store/base/host_list.h"
#include "store/base/text.h"
#include "store/formats/import/importer.h"
#include "store/workload/known_facts.h"

#include <string.h>

#define MAX_WORDS 512

typedef enum { TOTAL, NODES, PER_NODE, SETS, PER_SET, COUNT_KINDS } CountKind;

/* Each list is between spaces. */
static const struct {
    const char *names;
    const char *hosts;
    const char *options[COUNT_KINDS];
} launchers[] = {
    {" srun ",
     " -w --nodelist ",
     {" -n --ntasks ", " -N --nodes ", " --ntasks-per-node --tasks-per-node ", "", ""}},
    {" flux ", "", {" -n --ntasks ", " -N --nodes ", " --tasks-per-node ", "", ""}},
    {" jsrun ", "", {" -p --np ", "", "", " -n --nrs ", " -a --tasks_per_rs "}},
    {" mpirun mpiexec orterun prterun aprun ibrun mpirun_rsh ",
     " -H -host --host -hosts --hosts ",
     {" -n -np --np --n -c ", "", " -N -npernode --npernode -ppn --ppn -perhost ", "", ""}},
};

static bool lists(const char *words, const char *word, size_t length)
{
    g_autofree char *wanted = g_strdup_printf(" %.*s ", (int)length, word);
    return strstr(words, wanted) != NULL;
}

static const char *base_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

bool line_names_benchmark(const char *text)
{
    return strstr(text, "_perf") || strstr(text, "osu_") || strstr(text, "IMB-");
}

static bool is_benchmark(const char *word)
{
    static GRegex *program;
    return *word != '-' && !strchr(word, '=') &&
           g_regex_match(regex_once(&program, "^(\\w+_perf(_mpi|test)?|osu_\\w+|IMB-[A-Z0-9-]+)$"),
                         base_name(word), 0, NULL);
}

void setting_add(GPtrArray *variables, const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    g_autofree char *name = equals ? g_strndup(assignment, (size_t)(equals - assignment)) : NULL;
    if (name && equals[1] && !strchr(equals, '$') && setting_is_stored(name))
        g_ptr_array_add(variables, (gpointer)text_intern(assignment));
}

/* -x A=B, --export=ALL,A=B, --env=A=B, -genv A B, --mca a b, or a bare A=B. */
static void read_variables(char **word, GPtrArray *variables)
{
    const char *option = word[0] + strspn(word[0], "-");
    bool is_mca = g_str_equal(option, "mca");
    if (option > word[0] && (is_mca || g_strv_contains(NAMES("genv", "env"), option)) && word[1] &&
        word[2] && !strchr(word[1], '=')) {
        g_autofree char *joined =
            g_strconcat(is_mca ? "OMPI_MCA_" : "", word[1], "=", word[2], NULL);
        setting_add(variables, joined);
    }
    const char *list = option > word[0] && strchr(option, '=') ? strchr(option, '=') + 1 : word[0];
    static GRegex *comma;
    g_auto(GStrv) items = g_regex_split(regex_once(&comma, ",(?=[A-Z]\\w*=)"), list, 0);
    for (char **item = items; *item; item++)
        setting_add(variables, *item);
}

static int64_t job_count(const char *text)
{
    int64_t count = text ? word_as_count(text) : NO_VALUE;
    return count > 0 && count <= MAX_RANKS ? count : NO_VALUE;
}

/* "-n 4", "-n4" or "--ntasks=4"; and Open MPI's "ppr:4:node". */
static void read_count(char **word, const char *const *options, int64_t counts[COUNT_KINDS])
{
    size_t length = strcspn(word[0], "=" G_CSET_DIGITS);
    const char *value = word[0][length] ? word[0] + length + (word[0][length] == '=') : word[1];
    for (CountKind kind = 0; kind < COUNT_KINDS; kind++)
        if (length > 0 && lists(options[kind], word[0], length))
            counts[kind] = job_count(value);
    const char *mapping = strstr(word[0], "ppr:");
    g_autofree char *each = mapping ? g_strndup(mapping + 4, strcspn(mapping + 4, ":")) : NULL;
    if (each && strstr(mapping, ":node"))
        counts[PER_NODE] = job_count(each);
}

/* "a,b", "a:8,b:8" or "n[1-2]". A file's name or a variable names none. */
static void read_hosts(char **word, const char *options, GPtrArray *hosts)
{
    static GRegex *slots;
    size_t length = g_str_has_prefix(word[0], "-w") ? 2 : strcspn(word[0], "=");
    const char *list = word[0][length] ? word[0] + length + (word[0][length] == '=') : word[1];
    if (!list || !lists(options, word[0], length) || strpbrk(list, "$/`({<"))
        return;
    g_autofree char *names =
        g_regex_replace(regex_once(&slots, ":[\\d*]+"), list, -1, 0, "", 0, NULL);
    if (!names || !host_list_expand(names, MAX_LOGGED_HOSTS, hosts, NULL))
        g_ptr_array_set_size(hosts, 0);
    texts_sort_unique(hosts);
}

/* A launcher may use only some of the hosts that it is offered, or more than it must have. */
static void settle_hosts(LoggedCommand *command)
{
    int64_t count = command->hosts->len;
    if ((command->nodes != NO_VALUE && command->nodes != count) ||
        (command->processes != NO_VALUE && command->processes < count))
        g_ptr_array_set_size(command->hosts, 0);
}

static void settle_size(const int64_t counts[COUNT_KINDS], bool is_flux, LoggedCommand *command)
{
    int64_t total = counts[TOTAL];
    if (total == NO_VALUE && counts[SETS] != NO_VALUE)
        total = counts[SETS] * MAX(counts[PER_SET], 1);
    if (total == NO_VALUE && counts[NODES] != NO_VALUE && (is_flux || counts[PER_NODE] != NO_VALUE))
        total = counts[NODES] * MAX(counts[PER_NODE], 1);
    command->processes = total <= MAX_RANKS ? total : NO_VALUE;
    command->nodes = counts[NODES] == NO_VALUE && total != NO_VALUE && counts[PER_NODE] != NO_VALUE
                         ? (total + counts[PER_NODE] - 1) / counts[PER_NODE]
                         : counts[NODES];
}

/* What runs the program, such as `numactl -N 0`, has options of its own. */
static bool ends_options(char **word)
{
    return g_strv_contains(NAMES("numactl", "taskset", "singularity", "apptainer", "nsys", "bash",
                                 "sh", "env", "time", "hwloc-bind"),
                           base_name(*word)) ||
           g_str_has_suffix(*word, ".sh");
}

void launch_line_read(char **words, LoggedCommand *command)
{
    guint count = MIN(g_strv_length(words), MAX_WORDS);
    int64_t counts[COUNT_KINDS] = {NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE};
    const char *const *options = NULL;
    const char *host_options = NULL;
    bool is_flux = false;
    bool is_launched = false;
    guint at = 0;
    for (; at < count; at++) {
        bool is_name =
            at > 0 && g_strv_contains(NAMES("-J", "--job-name", "-o", "--output"), words[at - 1]);
        if (!is_name && is_benchmark(words[at]))
            break;
        read_variables(words + at, command->variables);
        options = ends_options(words + at) ? NULL : options;
        if (options) {
            read_count(words + at, options, counts);
            read_hosts(words + at, host_options, command->hosts);
        }
        const char *name = base_name(words[at]);
        for (size_t i = 0; !is_launched && i < G_N_ELEMENTS(launchers); i++)
            if (lists(launchers[i].names, name, strcspn(name, "."))) {
                options = launchers[i].options;
                host_options = launchers[i].hosts;
                is_launched = true;
                is_flux = g_str_equal(name, "flux");
            }
    }
    /* Prose and error messages name programs too. */
    if (at == count || !(is_launched || at == 0 || strchr(words[at - 1], '=')))
        return;
    command->program = text_intern(base_name(words[at]));
    settle_size(counts, is_flux, command);
    settle_hosts(command);
    for (at++; at < count && *words[at] && !strchr("|>&;", *words[at]) &&
               !g_str_has_prefix(words[at], "2>");
         at++)
        g_ptr_array_add(command->arguments, (gpointer)text_intern(words[at]));
}

static int64_t count_of(const json_t *value)
{
    json_int_t count = json_integer_value(value);
    return count > 0 && count <= MAX_RANKS ? count : NO_VALUE;
}

void jobspec_read(const json_t *jobspec, LoggedCommand *command)
{
    const json_t *task = json_array_get(json_object_get(jobspec, "tasks"), 0);
    const json_t *parts = json_object_get(task, "command");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "flux");
    g_strv_builder_add(builder, "env");
    for (size_t i = 0; i < json_array_size(parts); i++)
        if (json_string_length(json_array_get(parts, i)))
            g_strv_builder_add(builder, json_string_value(json_array_get(parts, i)));
    g_auto(GStrv) words = g_strv_builder_end(builder);
    launch_line_read(words, command);

    const json_t *level = json_array_get(json_object_get(jobspec, "resources"), 0);
    int64_t slots = 1;
    if (g_strcmp0(json_string_value(json_object_get(level, "type")), "node") == 0) {
        slots = command->nodes = count_of(json_object_get(level, "count"));
        level = json_array_get(json_object_get(level, "with"), 0);
    }
    const json_t *system = json_object_get(json_object_get(jobspec, "attributes"), "system");
    const json_t *options = json_object_get(json_object_get(system, "shell"), "options");
    const json_t *per_node = json_object_get(options, "per-resource");
    const json_t *tasks = json_object_get(task, "count");
    int64_t each = count_of(json_object_get(per_node ? per_node : level, "count"));
    int64_t total = count_of(json_object_get(tasks, "total"));
    if (total == NO_VALUE && slots > 0 && each > 0 && slots * each <= MAX_RANKS &&
        (!per_node || g_strcmp0(json_string_value(json_object_get(per_node, "type")), "node") == 0))
        total = slots * each;
    command->processes = total;

    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(system, "environment"), name, value) {
        g_autofree char *assignment = g_strconcat(name, "=", json_string_value(value), NULL);
        if (command->variables->len < MAX_WORDS)
            setting_add(command->variables, assignment);
    }
}
