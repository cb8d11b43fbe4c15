#include "store/commands/show.h"

#include "store/commands/command.h"

#include <inttypes.h>
#include <stdlib.h>

#define SCREEN_WIDTH 120

static const OptionSpec show_options[] = {
    {"all", 0, NULL, .help = "List everything, however many screens it takes"},
    {0},
};

static const char *const statuses[] = {
    STATUS_OK, STATUS_INVALID, STATUS_FAILED, STATUS_TIMEOUT, STATUS_UNSUPPORTED,
};

int compare_texts(gconstpointer a, gconstpointer b, gpointer unused)
{
    (void)unused;
    return text_compare(a, b);
}

GHashTable *text_set_new(void)
{
    return g_hash_table_new(NULL, NULL);
}

void text_set_add(GHashTable *set, const char *text)
{
    if (text)
        g_hash_table_add(set, (gpointer)text);
}

char *text_set_format(GHashTable *set, size_t width)
{
    GList *texts = g_list_sort_with_data(g_hash_table_get_keys(set), compare_texts, NULL);
    GString *list = g_string_new(NULL);
    const GList *next = texts;
    for (; next; next = next->next) {
        if (width > 0 && next != texts && text_width(list->str) + text_width(next->data) > width)
            break;
        g_string_append_printf(list, "%s%s", next != texts ? ", " : "", (const char *)next->data);
    }
    if (next)
        g_string_append_printf(list, " and %u more", g_list_length((GList *)next));
    g_list_free(texts);
    return g_string_free(list, FALSE);
}

void show_table(const TextTable *table, size_t left_out, const char *things, bool all)
{
    putchar('\n');
    text_table_print(table, stdout, all ? 0 : SCREEN_WIDTH);
    if (left_out > 0)
        printf("... and %zu %s (--all lists them)\n", left_out, things);
}

void status_counts_add(StatusCounts *counts, const RunCase *run_case)
{
    G_STATIC_ASSERT(G_N_ELEMENTS(statuses) == G_N_ELEMENTS(counts->by_status));
    for (guint i = 0; i < run_case->measurements->len; i++) {
        int64_t *count = &counts->other;
        for (size_t j = 0; j < G_N_ELEMENTS(statuses); j++)
            if (measurement_is(run_case_at(run_case, i), statuses[j]))
                count = &counts->by_status[j];
        ++*count;
    }
}

char *status_counts_format(const StatusCounts *counts)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i <= G_N_ELEMENTS(statuses); i++) {
        bool known = i < G_N_ELEMENTS(statuses);
        int64_t count = known ? counts->by_status[i] : counts->other;
        if (count > 0)
            g_string_append_printf(text, "%s%" PRId64 " %s", text->len ? ", " : "", count,
                                   known ? statuses[i] : "other");
    }
    return g_string_free(text->len ? text : g_string_append(text, "none"), FALSE);
}

static void show_totals(const Extract *extract)
{
    g_autoptr(GHashTable) cases = g_hash_table_new(case_key_hash, case_key_equal);
    g_autoptr(GHashTable) clusters = text_set_new();
    StatusCounts counts = {0};
    for (size_t i = 0; i < extract->count; i++) {
        const Excerpt *excerpt = &extract->excerpts[i];
        text_set_add(clusters, excerpt->run->cluster);
        for (guint j = 0; j < excerpt->cases->len; j++) {
            RunCase *run_case = excerpt->cases->pdata[j];
            g_hash_table_add(cases, &run_case->key);
            status_counts_add(&counts, run_case);
        }
    }
    g_autofree char *measurements = status_counts_format(&counts);
    guint case_count = g_hash_table_size(cases);
    guint cluster_count = g_hash_table_size(clusters);
    printf("%zu run%s on %u cluster%s, %u case%s. Measurements: %s.\n", extract->count,
           text_plural((int64_t)extract->count), cluster_count, text_plural(cluster_count),
           case_count, text_plural(case_count), measurements);
}

static int run_show(const Options *options, GError **error)
{
    g_autoptr(Dataset) dataset = NULL;
    g_autoptr(Extract) extract = command_extract(options, &dataset, error);
    if (!extract)
        return EXIT_BAD_INPUT;
    bool all = options_given(options, "all");
    show_totals(extract);
    show_runs(extract, all);
    show_cases(extract, all);
    show_problems(extract, all);
    show_facts(extract, all);
    return EXIT_SUCCESS;
}

const Command show_command = {
    .spec.purpose = "Say what is in a file, on one screen",
    .spec.name = "ddlb-store show",
    .spec.arguments = "INPUT...",
    .spec.summary = "Summarises the runs, cases, statuses and environment of the inputs.",
    .spec.examples = "Examples:\n"
                     "  ddlb-store show a.h5\n"
                     "  ddlb-store show --all --where cluster=east all.h5\n"
                     "  ddlb-store show --ranks 16 osu_allgather.out\n",
    .spec.options = (const OptionSpec *const[]){show_options, where_options, INPUT_OPTIONS, NULL},
    .run = run_show,
};
