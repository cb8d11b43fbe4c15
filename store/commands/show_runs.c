/* The runs: one row each, or with too many for that, a row for each cluster and the newest few. */
#include "store/commands/show.h"

#define MAX_RUN_ROWS 8
#define MAX_CLUSTER_ROWS 4
#define NEWEST_RUN_ROWS 3
#define LABEL_WIDTH 40

typedef struct {
    size_t runs;
    int64_t first_start;
    int64_t last_start;
    GHashTable *labels;
    StatusCounts counts;
} Cluster;

static void add_labels(GHashTable *set, const Run *run)
{
    for (guint i = 0; i < run->labels->len; i++) {
        const Label *label = &g_array_index(run->labels, Label, i);
        g_autofree char *text = g_strconcat(label->key, "=", label->value, NULL);
        text_set_add(set, intern(text));
    }
}

static void count_statuses(StatusCounts *counts, const Excerpt *excerpt)
{
    for (guint i = 0; i < excerpt->cases->len; i++)
        status_counts_add(counts, excerpt->cases->pdata[i]);
}

static void add_run_row(TextTable *table, const Excerpt *excerpt, bool all)
{
    const Run *run = excerpt->run;
    g_autoptr(GHashTable) labels = text_set_new();
    add_labels(labels, run);
    g_autoptr(GPtrArray) sources = run_fact_texts(run, NULL, FACT_SOURCE);
    StatusCounts counts = {0};
    count_statuses(&counts, excerpt);

    text_table_cell(table, "%s", run_title(run));
    text_table_take(table, run->name ? text_clip(run->id, all ? MAX_TEXT_LENGTH : 9) : NULL);
    text_table_take(table, date_format(run->started, DATE_AND_TIME));
    text_table_cell(table, "%s", run->cluster);
    text_table_cell(table, "%s%s", g_str_equal(run->state, RUN_IMPORTED) ? run->origin : run->state,
                    run->shared_gpu ? ", shared GPU" : "");
    text_table_cell(table, "%u", excerpt->cases->len);
    text_table_take(table, status_counts_format(&counts));
    text_table_take(table, text_set_format(labels, all ? 0 : LABEL_WIDTH));
    text_table_cell(table, "%s", sources->len ? (const char *)sources->pdata[0] : "");
}

static void show_last_runs(const Extract *extract, size_t count, bool all)
{
    static const char *const headings[] = {
        "Run", "Id", "Started (UTC)", "Cluster", "State", "Cases", "Measurements", "Labels", "File",
    };
    g_autoptr(TextTable) table = text_table_new();
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        text_table_column(table, headings[i],
                          g_str_equal(headings[i], "Cases") ? ALIGN_RIGHT : ALIGN_LEFT);
    for (size_t i = extract->count - count; i < extract->count; i++)
        add_run_row(table, &extract->excerpts[i], all);
    show_table(table, extract->count - count, "earlier runs", all);
}

static void cluster_free(gpointer data)
{
    Cluster *cluster = data;
    g_hash_table_unref(cluster->labels);
    g_free(cluster);
}

/* Runs come in order of their start, the undated first. */
static GTree *gather_clusters(const Extract *extract)
{
    GTree *clusters = g_tree_new_full(compare_texts, NULL, NULL, cluster_free);
    for (size_t i = 0; i < extract->count; i++) {
        const Run *run = extract->excerpts[i].run;
        Cluster *cluster = g_tree_lookup(clusters, run->cluster);
        if (!cluster) {
            cluster = g_new(Cluster, 1);
            *cluster = (Cluster){.first_start = NO_VALUE, .labels = text_set_new()};
            g_tree_insert(clusters, (gpointer)run->cluster, cluster);
        }
        cluster->runs++;
        if (cluster->first_start == NO_VALUE)
            cluster->first_start = run->started;
        cluster->last_start = run->started;
        add_labels(cluster->labels, run);
        count_statuses(&cluster->counts, &extract->excerpts[i]);
    }
    return clusters;
}

static void show_clusters(const Extract *extract)
{
    g_autoptr(TextTable) table = text_table_new();
    text_table_column(table, "Cluster", ALIGN_LEFT);
    text_table_column(table, "Runs", ALIGN_RIGHT);
    text_table_column(table, "First", ALIGN_LEFT);
    text_table_column(table, "Last", ALIGN_LEFT);
    text_table_column(table, "Measurements", ALIGN_LEFT);
    text_table_column(table, "Labels", ALIGN_LEFT);

    g_autoptr(GTree) clusters = gather_clusters(extract);
    size_t shown = 0;
    for (GTreeNode *node = g_tree_node_first(clusters); node && shown < MAX_CLUSTER_ROWS;
         node = g_tree_node_next(node), shown++) {
        const Cluster *cluster = g_tree_node_value(node);
        text_table_cell(table, "%s", (const char *)g_tree_node_key(node));
        text_table_cell(table, "%zu", cluster->runs);
        text_table_take(table, date_format(cluster->first_start, DATE_ONLY));
        text_table_take(table, date_format(cluster->last_start, DATE_ONLY));
        text_table_take(table, status_counts_format(&cluster->counts));
        text_table_take(table, text_set_format(cluster->labels, LABEL_WIDTH));
    }
    show_table(table, (size_t)g_tree_nnodes(clusters) - shown, "more clusters", false);
}

void show_runs(const Extract *extract, bool all)
{
    bool many = !all && extract->count > MAX_RUN_ROWS;
    if (many)
        show_clusters(extract);
    if (extract->count > 0)
        show_last_runs(extract, many ? NEWEST_RUN_ROWS : extract->count, all);
}
