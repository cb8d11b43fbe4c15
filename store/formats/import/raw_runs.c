#include "store/formats/import/raw_runs.h"

#include "store/formats/export/csv_text.h"

typedef struct {
    const char *key;
    guint position;
} LabelColumn;

struct RawRuns {
    Import *import;
    CsvReader *reader;
    GArray *labels;    /* LabelColumn */
    GArray *positions; /* guint: of every cell about the run */
    GString *cells;
    GHashTable *by_cells; /* so that each description is parsed once */
    GHashTable *by_id;
    GHashTable *by_name; /* the runs that have no id */
};

RawRuns *raw_runs_new(Import *import, CsvReader *reader)
{
    RawRuns *runs = g_new(RawRuns, 1);
    *runs = (RawRuns){
        .import = import,
        .reader = reader,
        .labels = g_array_new(FALSE, FALSE, sizeof(LabelColumn)),
        .positions = g_array_new(FALSE, FALSE, sizeof(guint)),
        .cells = g_string_new(NULL),
        .by_cells = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_id = g_hash_table_new(NULL, NULL),
        .by_name = g_hash_table_new(NULL, NULL),
    };
    return runs;
}

void raw_runs_free(RawRuns *runs)
{
    if (!runs)
        return;
    g_array_unref(runs->labels);
    g_array_unref(runs->positions);
    g_string_free(runs->cells, TRUE);
    g_hash_table_unref(runs->by_cells);
    g_hash_table_unref(runs->by_id);
    g_hash_table_unref(runs->by_name);
    g_free(runs);
}

/* A key keeps its letter case, unless the prefix shows that the whole header's was changed. */
static bool add_label_column(RawRuns *runs, const char *heading, guint position, GHashTable *keys,
                             GError **error)
{
    g_autofree char *restored = csv_text_restore(heading);
    const char *key = (restored ? restored : heading) + strlen(LABEL_COLUMN_PREFIX);
    g_autofree char *cased =
        g_str_has_prefix(heading, LABEL_COLUMN_PREFIX) ? g_strdup(key) : g_utf8_strdown(key, -1);
    g_autofree char *assignment = g_strconcat(cased, "=value", NULL);
    Label label;
    if (strchr(cased, '=') || !label_parse(assignment, &label, NULL))
        return import_error(runs->import, csv_line(runs->reader), error,
                            "the column '%s' names no usable label; rename it", heading);
    if (!g_hash_table_add(keys, (gpointer)label.key))
        return import_error(runs->import, csv_line(runs->reader), error,
                            "two columns are named '%s'; rename or remove one", heading);
    LabelColumn column = {label.key, position};
    g_array_append_val(runs->labels, column);
    g_array_append_val(runs->positions, position);
    return true;
}

bool raw_runs_read_header(RawRuns *runs, GError **error)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);
    g_hash_table_remove_all(runs->by_cells);
    g_array_set_size(runs->labels, 0);
    csv_positions(runs->reader, RAW_RUN, RAW_SHARED_GPU, runs->positions);
    for (guint i = 0; i < csv_header_width(runs->reader); i++) {
        const char *heading = csv_row_cell(csv_row(runs->reader), i);
        if (g_ascii_strncasecmp(heading, LABEL_COLUMN_PREFIX, strlen(LABEL_COLUMN_PREFIX)) == 0 &&
            !add_label_column(runs, heading, i, keys, error))
            return false;
    }
    return true;
}

static bool describe_run(const RawRuns *runs, Run *run, GError **error)
{
    CsvReader *reader = runs->reader;
    /* An export calls a run with no name by the start of its id. */
    const char *name = csv_intern(csv_cell(reader, RAW_RUN));
    run->name = run->id && name == run_title(run) ? NULL : name;
    const char *cluster = csv_intern(csv_cell(reader, RAW_CLUSTER));
    run->cluster = cluster ? cluster : run->cluster;
    for (guint i = 0; i < runs->labels->len; i++) {
        const LabelColumn *label = &g_array_index(runs->labels, LabelColumn, i);
        run_set_label(run, label->key, csv_intern(csv_row_cell(csv_row(reader), label->position)));
    }

    const char *started = csv_intern(csv_cell(reader, RAW_STARTED));
    if (started && !instant_parse(started, &run->started, error))
        return import_locate(runs->import, csv_line(reader), error);
    return csv_whole_number(reader, RAW_REVISION, 0, MAX_WHOLE_NUMBER, &run->revision, error) &&
           csv_boolean(reader, "shared_gpu", csv_cell(reader, RAW_SHARED_GPU), &run->shared_gpu,
                       error);
}

static const char *differing_column(const Run *a, const Run *b)
{
    bool same_labels = a->labels->len == b->labels->len;
    for (guint i = 0; same_labels && i < a->labels->len; i++) {
        const Label *label = &g_array_index(a->labels, Label, i);
        same_labels = run_label(b, label->key) == label->value;
    }
    return a->name != b->name               ? "name"
           : a->started != b->started       ? "start time"
           : a->cluster != b->cluster       ? "cluster"
           : a->revision != b->revision     ? "revision"
           : a->shared_gpu != b->shared_gpu ? "shared_gpu"
           : !same_labels                   ? "label"
                                            : NULL;
}

static Run *find_or_start_run(RawRuns *runs, GError **error)
{
    const char *id = csv_intern(csv_cell(runs->reader, RAW_RUN_ID));
    GHashTable *index = id ? runs->by_id : runs->by_name;
    const char *identity = id ? id : csv_intern(csv_cell(runs->reader, RAW_RUN));
    Run *run = g_hash_table_lookup(index, identity);
    if (!run) {
        run = import_add_run(runs->import, "raw-csv", id, error);
        g_hash_table_insert(index, (gpointer)identity, run);
        return run && describe_run(runs, run, error) ? run : NULL;
    }

    g_autoptr(Run) described = run_new(id, run->origin);
    if (!describe_run(runs, described, error))
        return NULL;
    const char *difference = differing_column(run, described);
    if (!difference)
        return run;
    import_set_error(runs->import, csv_line(runs->reader), error,
                     "an earlier row with the same '%s' has another %s; give each launch its own",
                     id ? "run_id" : "run", difference);
    return NULL;
}

Run *raw_runs_read_row(RawRuns *runs, GError **error)
{
    csv_row_join(csv_row(runs->reader), runs->positions, runs->cells);
    Run *run = g_hash_table_lookup(runs->by_cells, runs->cells->str);
    if (run)
        return run;
    run = find_or_start_run(runs, error);
    if (run)
        g_hash_table_insert(runs->by_cells, g_strdup(runs->cells->str), run);
    return run;
}
