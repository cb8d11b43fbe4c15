#include "store/formats/topology.h"

#include "store/base/text.h"
#include "store/formats/text_file.h"

#define MAX_MEMBERSHIPS 2000000
#define MAX_DEPTH 16
#define CSV_SEPARATORS ",;\t|"

typedef struct {
    GPtrArray *switches;
    GHashTable *by_name;
    GPtrArray *links; /* names: a parent, then its child */
    size_t names;     /* listed so far */
} Reading;

static void switch_free(gpointer data)
{
    g_hash_table_unref(((Switch *)data)->hosts);
    g_free(data);
}

static Reading reading_new(void)
{
    return (Reading){g_ptr_array_new_with_free_func(switch_free), g_hash_table_new(NULL, NULL),
                     g_ptr_array_new(), 0};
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

/* "r[1-2]n[01,03-04]" gives six names. */
static bool expand_name(Reading *reading, const char *name, GPtrArray *names, GError **error)
{
    const char *open = strchr(name, '[');
    const char *close = open ? strchr(open, ']') : NULL;
    if (++reading->names > MAX_MEMBERSHIPS || strlen(name) > MAX_LISTED_LENGTH)
        return error_false(error, ERROR_INPUT, "it lists over %d names, or one that is too long",
                           MAX_MEMBERSHIPS);
    if (!close) {
        g_ptr_array_add(names, (gpointer)intern(name));
        return !strpbrk(name, "[]") ||
               error_false(error, ERROR_INPUT, "'%s' has an unpaired bracket", name);
    }
    g_autofree char *inside = g_strndup(open + 1, (size_t)(close - open - 1));
    g_auto(GStrv) ranges = g_strsplit(*inside ? inside : "-", ",", -1);
    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = g_strsplit(**range ? *range : "-", "-", 2);
        guint64 first = 0;
        guint64 last = 0;
        if (!g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXINT, &first, NULL) ||
            !g_ascii_string_to_unsigned(ends[ends[1] != NULL], 10, first, G_MAXINT, &last, NULL))
            return error_false(error, ERROR_INPUT, "'%s' in '%s' is not a range", *range, name);
        for (guint64 number = first; number <= last; number++) {
            g_autofree char *one =
                g_strdup_printf("%.*s%0*" G_GUINT64_FORMAT "%s", (int)(open - name), name,
                                (int)strlen(ends[0]), number, close + 1);
            if (!expand_name(reading, one, names, error))
                return false;
        }
    }
    return true;
}

static bool add_members(Reading *reading, Switch *parent, const char *list, bool are_hosts,
                        GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const char *start = list, *at = list; *start; at++) {
        at = *at == '[' && strchr(at, ']') ? strchr(at, ']') : at;
        if (*at && *at != ',')
            continue;
        g_autofree char *name = g_strndup(start, (size_t)(at - start));
        if (*name && !expand_name(reading, name, names, error))
            return false;
        start = *at ? at + 1 : at;
    }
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
    g_auto(GStrv) words = g_strsplit_set(line, " \t", -1);
    Switch *parent = NULL;
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        g_auto(GStrv) sides = g_strsplit(*word, "=", 2);
        g_autofree char *name = g_ascii_strdown(sides[0], -1);
        if (sides[1] && g_strv_contains(NAMES("linkspeed", "blocksizes"), name))
            continue;
        bool names_it = g_strv_contains(NAMES("switchname", "blockname"), name);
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

typedef struct {
    int host, name;
} CsvColumns;

static GStrv split_cells(const char *line)
{
    GStrv cells = g_strsplit_set(line, CSV_SEPARATORS, -1);
    for (char **cell = cells; *cell; cell++)
        g_strstrip(g_strdelimit(*cell, "\"", ' '));
    return cells;
}

static bool is_header(const char *line, CsvColumns *columns)
{
    g_auto(GStrv) cells = split_cells(line);
    CsvColumns found = {-1, -1};
    for (int i = 0; cells[i]; i++) {
        found.host = g_ascii_strcasecmp(cells[i], "host") == 0 ? i : found.host;
        found.name = g_ascii_strcasecmp(cells[i], "switch") == 0 ? i : found.name;
    }
    *columns = found.host >= 0 && found.name >= 0 ? found : *columns;
    return found.host >= 0 && found.name >= 0;
}

static bool read_csv_line(Reading *reading, const char *line, CsvColumns *columns, GError **error)
{
    if (strspn(line, CSV_SEPARATORS "\" ") == strlen(line) || is_header(line, columns))
        return true;
    g_auto(GStrv) cells = split_cells(line);
    if ((int)g_strv_length(cells) <= MAX(columns->host, columns->name) || !*cells[columns->host] ||
        !*cells[columns->name])
        return error_false(error, ERROR_INPUT, "it lacks a host or a switch");
    return add_members(reading, switch_named(reading, cells[columns->name]), cells[columns->host],
                       true, error);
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
    g_auto(GStrv) lines = text_file_lines(path, FALSE, error);
    if (!lines)
        return NULL;
    g_auto(Reading) reading = reading_new();
    CsvColumns columns = {-1, -1};
    size_t first = 0;
    while (lines[first] && !is_header(lines[first], &columns))
        first++;
    bool is_csv = lines[first] != NULL;
    for (size_t i = is_csv ? first : 0; lines[i]; i++)
        if (!(is_csv ? read_csv_line(&reading, lines[i], &columns, error)
                     : read_slurm_line(&reading, lines[i], error))) {
            g_prefix_error(error, "'%s', line %zu: ", path, i + 1);
            return NULL;
        }
    return join_levels(&reading, path, error) ? g_ptr_array_ref(reading.switches) : NULL;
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
