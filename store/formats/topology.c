#include "store/formats/topology.h"

#include "store/base/host_list.h"
#include "store/base/text.h"
#include "store/formats/import/csv_reader.h"
#include "store/formats/text_file.h"

#define MAX_MEMBERSHIPS 2000000
#define MAX_DEPTH 16
#define MAX_INCLUDES 16

typedef struct {
    GPtrArray *switches;
    GHashTable *by_name;
    GPtrArray *links; /* names: a parent, then its child */
    size_t names;     /* listed so far */
    int includes;
} Reading;

static void switch_free(gpointer data)
{
    g_hash_table_unref(((Switch *)data)->hosts);
    g_free(data);
}

static Reading reading_new(void)
{
    return (Reading){g_ptr_array_new_with_free_func(switch_free), g_hash_table_new(NULL, NULL),
                     g_ptr_array_new(), 0, 0};
}

static void reading_clear(Reading *reading)
{
    g_ptr_array_unref(reading->switches);
    g_hash_table_unref(reading->by_name);
    g_ptr_array_unref(reading->links);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

static Switch *switch_named(Reading *reading, const char *name)
{
    Switch *one = g_hash_table_lookup(reading->by_name, intern(name));
    if (!one) {
        one = g_memdup2(&(Switch){intern(name), g_hash_table_new(NULL, NULL)}, sizeof *one);
        g_hash_table_insert(reading->by_name, (gpointer)one->name, one);
        g_ptr_array_add(reading->switches, one);
    }
    return one;
}

static bool add_members(Reading *reading, Switch *parent, const char *list, bool are_hosts,
                        GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    if (!host_list_expand(list, MAX_MEMBERSHIPS - reading->names, names, error))
        return false;
    reading->names += names->len;
    for (guint i = 0; i < names->len; i++) {
        if (are_hosts) {
            g_hash_table_add(parent->hosts, names->pdata[i]);
        } else {
            g_ptr_array_add(reading->links, (gpointer)parent->name);
            g_ptr_array_add(reading->links, names->pdata[i]);
        }
    }
    return true;
}

static bool read_slurm_line(Reading *reading, const char *line, GError **error)
{
    static GRegex *loose;
    g_autofree char *tight =
        g_regex_replace(regex_once(&loose, "\\s*([=,])\\s*|\""), line, -1, 0, "\\1", 0, NULL);
    g_auto(GStrv) words = g_strsplit_set(tight ? tight : line, " \t", -1);
    Switch *parent = NULL;
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        g_auto(GStrv) sides = g_strsplit(*word, "=", 2);
        g_autofree char *name = g_ascii_strdown(sides[0], -1);
        if (sides[1] && g_strv_contains(NAMES("linkspeed", "blocksizes", "level", "blockindex",
                                              "blocksize", "ringindex", "size"),
                                        name))
            continue;
        bool names_it = g_strv_contains(NAMES("switchname", "blockname", "ringname"), name);
        if (!sides[1] || !*sides[1] || names_it == (parent != NULL) ||
            (!names_it && !g_strv_contains(NAMES("nodes", "switches"), name)))
            return error_false(
                error, ERROR_INPUT,
                "'%s' is out of place; write SwitchName=NAME Nodes=LIST, or CSV with "
                "the columns host and switch",
                *word);
        if (names_it)
            parent = switch_named(reading, sides[1]);
        else if (!add_members(reading, parent, sides[1], g_str_equal(name, "nodes"), error))
            return false;
    }
    return true;
}

static const char *const csv_columns[] = {"host", "switch", NULL};

static bool read_csv(Reading *reading, Stream *stream, const char *path, GError **error)
{
    Import import = {.name = intern(path), .stream = stream};
    g_autoptr(CsvReader) reader = csv_reader_new(&import, csv_columns, error);
    if (!reader && error && error_is(*error, ERROR_UNSUPPORTED)) {
        g_clear_error(error);
        return error_false(
            error, ERROR_INPUT,
            "'%s' names no switch; write SwitchName=NAME Nodes=LIST, or CSV with the "
            "columns host and switch",
            path);
    }
    CsvEvent event = CSV_FAILED;
    while (reader && (event = csv_next(reader, error)) != CSV_FAILED && event != CSV_END) {
        if (event != CSV_ROW)
            continue;
        const char *hosts = csv_intern(csv_cell(reader, 0));
        const char *name = csv_intern(csv_cell(reader, 1));
        if (!hosts || !name)
            return import_error(&import, csv_line(reader), error, "it lacks a host or a switch");
        if (!add_members(reading, switch_named(reading, name), hosts, true, error))
            return import_locate(&import, csv_line(reader), error);
    }
    return event == CSV_END;
}

static bool read_slurm(Reading *reading, Stream *stream, const char *path, GError **error);

/* A name that is not absolute is beside the file that includes it. */
static bool include(Reading *reading, const char *from, const char *name, GError **error)
{
    if (++reading->includes > MAX_INCLUDES)
        return error_false(error, ERROR_INPUT, "it includes over %d files", MAX_INCLUDES);
    g_autofree char *folder = g_path_get_dirname(from);
    g_autofree char *path = g_build_filename(g_path_is_absolute(name) ? "" : folder, name, NULL);
    g_autoptr(Stream) stream = text_file_open(path, error);
    return stream && read_slurm(reading, stream, path, error);
}

static bool read_slurm(Reading *reading, Stream *stream, const char *path, GError **error)
{
    g_auto(GStrv) lines = text_stream_lines(stream, path, FALSE, error);
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; lines && lines[i]; i++) {
        bool goes_on = g_str_has_suffix(lines[i], "\\") && lines[i + 1];
        g_string_append_len(line, lines[i], (gssize)strlen(lines[i]) - goes_on);
        if (goes_on)
            continue;
        bool includes = g_ascii_strncasecmp(line->str, "include ", strlen("include ")) == 0;
        if (includes ? !include(reading, path, g_strchug(line->str + strlen("include ")), error)
                     : !read_slurm_line(reading, line->str, error)) {
            g_prefix_error(error, "'%s', line %zu: ", path, i + 1);
            return false;
        }
        g_string_truncate(line, 0);
    }
    return lines != NULL;
}

/* Hosts rise one level in each pass. */
static bool join_levels(Reading *reading, const char *path, GError **error)
{
    bool grew = true;
    for (int pass = 0; grew && pass < MAX_DEPTH && reading->names <= MAX_MEMBERSHIPS; pass++) {
        grew = false;
        for (guint i = 0; i < reading->links->len && reading->names <= MAX_MEMBERSHIPS; i += 2) {
            const Switch *parent = g_hash_table_lookup(reading->by_name, reading->links->pdata[i]);
            const Switch *child =
                g_hash_table_lookup(reading->by_name, reading->links->pdata[i + 1]);
            if (!child)
                return error_false(error, ERROR_INPUT,
                                   "'%s': the switch '%s' is under '%s', but has no line", path,
                                   (const char *)reading->links->pdata[i + 1], parent->name);
            guint before = g_hash_table_size(parent->hosts);
            g_autoptr(GList) hosts = g_hash_table_get_keys(child->hosts);
            for (const GList *host = hosts; host; host = host->next)
                g_hash_table_add(parent->hosts, host->data);
            grew |= g_hash_table_size(parent->hosts) > before;
            reading->names += g_hash_table_size(parent->hosts) - before;
        }
    }
    if (reading->names > MAX_MEMBERSHIPS)
        return error_false(error, ERROR_INPUT, "'%s' puts over %d hosts under its switches", path,
                           MAX_MEMBERSHIPS);
    return reading->switches->len || error_false(error, ERROR_INPUT, "'%s' names no switch", path);
}

GPtrArray *topology_read(const char *path, GError **error)
{
    g_autoptr(Stream) stream = text_file_open(path, error);
    if (!stream)
        return NULL;
    g_auto(Reading) reading = reading_new();
    size_t size = 0;
    bool is_slurms = g_regex_match_simple("^[ \t]*((Switch|Block|Ring)\\w+ *=|Include )",
                                          stream_head(stream, &size),
                                          G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0);
    bool ok = (is_slurms ? read_slurm : read_csv)(&reading, stream, path, error);
    return ok && join_levels(&reading, path, error) ? g_ptr_array_ref(reading.switches) : NULL;
}

GPtrArray *topology_of_runs(const GPtrArray *runs)
{
    g_auto(Reading) reading = reading_new();
    for (guint r = 0; r < runs->len; r++) {
        g_autoptr(GPtrArray) facts = run_facts_named(runs->pdata[r], NULL, FACT_SWITCH);
        for (guint i = 0; i < facts->len; i++) {
            const Fact *fact = facts->pdata[i];
            if (fact->host && fact->text)
                g_hash_table_add(switch_named(&reading, fact->text)->hosts, (gpointer)fact->host);
        }
    }
    return g_ptr_array_ref(reading.switches);
}

bool switch_has(const Switch *one, const char *host)
{
    const char *dot = strchr(host, '.');
    g_autofree char *brief = dot ? g_strndup(host, (size_t)(dot - host)) : NULL;
    return g_hash_table_contains(one->hosts, host) ||
           (dot && g_hash_table_contains(one->hosts, intern(brief)));
}

const Switch *topology_leaf(const GPtrArray *switches, const char *host)
{
    const Switch *leaf = NULL;
    for (guint i = 0; i < switches->len; i++) {
        const Switch *one = switches->pdata[i];
        if ((!leaf || g_hash_table_size(one->hosts) < g_hash_table_size(leaf->hosts)) &&
            switch_has(one, host))
            leaf = one;
    }
    return leaf;
}
