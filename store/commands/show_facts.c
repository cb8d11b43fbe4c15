/* The environment: each fact's distinct values over all runs. */
#include "store/commands/show.h"
#include "store/workload/known_facts.h"

#define MAX_FACT_ROWS 12
#define VALUE_WIDTH 70

/* In the order of the table. Details wait for --all, since a run has about fifty. */
typedef enum { WARNINGS, HEADLINES, REQUESTS, DETAILS, SECTION_COUNT } Section;

static Section section_of(const Fact *fact)
{
    if (g_str_equal(fact->kind, FACT_WARNING))
        return WARNINGS;
    /* Only variables, and not the sweep's own settings. */
    if (g_str_equal(fact->kind, FACT_REQUESTED) && fact_is_variable(fact->name))
        return REQUESTS;
    return fact_has_trait(fact->name, FACT_IS_HEADLINE) ? HEADLINES : DETAILS;
}

/* Maps each name to a set of texts. A single screen puts all findings, or requests, in one row. */
static GTree *gather_section(const Extract *extract, Section section, bool all)
{
    GTree *names = g_tree_new_full(compare_texts, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < extract->count; i++) {
        const GPtrArray *facts = extract->excerpts[i].run->facts;
        for (guint j = 0; j < facts->len; j++) {
            const Fact *fact = facts->pdata[j];
            if (section_of(fact) != section || g_str_equal(fact->name, FACT_SOURCE))
                continue;
            bool pooled = !all && (section == WARNINGS || section == REQUESTS);
            const char *name = pooled ? fact->kind : fact->name;
            if (!g_tree_lookup(names, name))
                g_tree_insert(names, (gpointer)name, text_set_new());
            g_autofree char *setting = g_strconcat(fact->name, "=", fact->text, NULL);
            text_set_add(g_tree_lookup(names, name), !pooled               ? fact->text
                                                     : section == WARNINGS ? fact->name
                                                                           : text_intern(setting));
        }
    }
    return names;
}

void show_facts(const Extract *extract, bool all)
{
    static const char *const notes[SECTION_COUNT] = {" (warning)", "", " (requested)", ""};
    g_autoptr(TextTable) table = text_table_new();
    text_table_column(table, "Environment", ALIGN_LEFT);
    text_table_column(table, "Values", ALIGN_LEFT);
    size_t shown = 0;
    size_t left_out = 0;
    for (Section section = 0; section < SECTION_COUNT; section++) {
        g_autoptr(GTree) names = gather_section(extract, section, all);
        for (GTreeNode *node = g_tree_node_first(names); node; node = g_tree_node_next(node)) {
            if (!all && (shown == MAX_FACT_ROWS || (section == DETAILS && shown > 0))) {
                left_out++;
                continue;
            }
            text_table_cell(table, "%s%s", (const char *)g_tree_node_key(node),
                            all ? notes[section] : "");
            text_table_take(table, text_set_format(g_tree_node_value(node), all ? 0 : VALUE_WIDTH));
            shown++;
        }
    }
    if (shown > 0)
        show_table(table, left_out, left_out == 1 ? "more fact" : "more facts", all);
}
