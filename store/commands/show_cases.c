/* The cases, grouped by primitive and implementation, and why measurements are not ok. */
#include "store/commands/show.h"
#include "store/present/wording.h"
#include "store/workload/impl_name.h"
#include "store/workload/metrics.h"

#include <inttypes.h>
#include <math.h>

#define MAX_GROUP_ROWS 8
#define MAX_PROBLEM_ROWS 3
#define LIST_WIDTH 20

/* What the cases of one row share besides their primitive, from the most to the least. */
typedef enum { BY_IMPL, BY_IMPL_NAME, BY_PRIMITIVE } RowGrain;

typedef struct {
    const char *primitive;
    GHashTable *impls;
    GHashTable *dtypes;
    GHashTable *ranks;
    GHashTable *cases;
    const CaseKey *smallest;
    const CaseKey *largest;
    StatusCounts counts;
    double best_gbs;
} CaseRow;

typedef struct {
    const char *status;
    const char *reason;
    int64_t count;
} Problem;

static void row_free(gpointer data)
{
    CaseRow *group = data;
    g_hash_table_unref(group->impls);
    g_hash_table_unref(group->dtypes);
    g_hash_table_unref(group->ranks);
    g_hash_table_unref(group->cases);
    g_free(group);
}

static void add_case(CaseRow *group, RunCase *run_case, const char *impl)
{
    const CaseKey *key = &run_case->key;
    status_counts_add(&group->counts, run_case);
    group->best_gbs = fmax(group->best_gbs, metric_busbw_gbs(key, run_case_time_us(run_case)));
    if (!g_hash_table_add(group->cases, &run_case->key))
        return;
    g_autofree char *ranks = key_part_format(key_part_find("ranks"), key);
    text_set_add(group->impls, impl);
    text_set_add(group->dtypes, key->dtype);
    text_set_add(group->ranks, intern(ranks));
    if (case_key_magnitude(key) < 0)
        return;
    if (!group->smallest || case_key_magnitude(key) < case_key_magnitude(group->smallest))
        group->smallest = key;
    if (!group->largest || case_key_magnitude(key) > case_key_magnitude(group->largest))
        group->largest = key;
}

static GTree *gather_groups(const Extract *extract, RowGrain grouping)
{
    GTree *groups = g_tree_new_full(compare_texts, NULL, g_free, row_free);
    for (size_t i = 0; i < extract->count; i++) {
        for (guint j = 0; j < extract->excerpts[i].cases->len; j++) {
            RunCase *run_case = extract->excerpts[i].cases->pdata[j];
            const CaseKey *key = &run_case->key;
            const char *impl = grouping == BY_IMPL ? key->impl : impl_name(key->impl);
            g_autofree char *name =
                g_strconcat(key->primitive, " ", grouping == BY_PRIMITIVE ? NULL : impl, NULL);
            CaseRow *group = g_tree_lookup(groups, name);
            if (!group) {
                group = g_new(CaseRow, 1);
                *group = (CaseRow){key->primitive, text_set_new(), text_set_new(), text_set_new(),
                                   .cases = g_hash_table_new(case_key_hash, case_key_equal)};
                g_tree_insert(groups, g_steal_pointer(&name), group);
            }
            add_case(group, run_case, impl);
        }
    }
    return groups;
}

static char *format_sizes(const CaseRow *group)
{
    if (!group->smallest)
        return NULL;
    g_autofree char *smallest = case_key_size_text(group->smallest);
    g_autofree char *largest = case_key_size_text(group->largest);
    return g_strconcat(smallest, group->smallest == group->largest ? NULL : " to ", largest, NULL);
}

void show_cases(const Extract *extract, bool all)
{
    g_autoptr(GTree) groups = gather_groups(extract, BY_IMPL);
    for (RowGrain coarser = BY_IMPL_NAME;
         coarser <= BY_PRIMITIVE && !all && g_tree_nnodes(groups) > MAX_GROUP_ROWS; coarser++) {
        g_tree_unref(groups);
        groups = gather_groups(extract, coarser);
    }
    g_autoptr(TextTable) table = text_table_new();
    text_table_column(table, "Primitive", ALIGN_LEFT);
    text_table_column(table, "Impl", ALIGN_LEFT);
    text_table_column(table, "Dtype", ALIGN_LEFT);
    text_table_column(table, "Ranks", ALIGN_LEFT);
    text_table_column(table, "Sizes", ALIGN_LEFT);
    text_table_column(table, "Cases", ALIGN_RIGHT);
    text_table_column(table, "Measurements", ALIGN_LEFT);
    text_table_column(table, "Bus GB/s", ALIGN_RIGHT);

    size_t shown = 0;
    size_t width = all ? 0 : LIST_WIDTH;
    for (GTreeNode *node = g_tree_node_first(groups); node && (all || shown < MAX_GROUP_ROWS);
         node = g_tree_node_next(node), shown++) {
        const CaseRow *group = g_tree_node_value(node);
        text_table_cell(table, "%s", group->primitive);
        text_table_take(table, text_set_format(group->impls, width));
        text_table_take(table, text_set_format(group->dtypes, width));
        text_table_take(table, text_set_format(group->ranks, width));
        text_table_take(table, format_sizes(group));
        text_table_cell(table, "%u", g_hash_table_size(group->cases));
        text_table_take(table, status_counts_format(&group->counts));
        text_table_take(table, group->best_gbs > 0 ? number_format(group->best_gbs, "") : NULL);
    }
    if (shown > 0)
        show_table(table, (size_t)g_tree_nnodes(groups) - shown, "more primitives", all);
}

/* What went wrong comes before what was merely unsupported, and then the commonest. */
static int compare_problems(gconstpointer first, gconstpointer second)
{
    const Problem *a = first;
    const Problem *b = second;
    int order = (int)g_str_equal(a->status, STATUS_UNSUPPORTED) -
                (int)g_str_equal(b->status, STATUS_UNSUPPORTED);
    return order ? order : (a->count < b->count) - (a->count > b->count);
}

static GArray *gather_problems(const Extract *extract)
{
    GArray *problems = g_array_new(FALSE, FALSE, sizeof(Problem));
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (ExtractCursor at = {0}; extract_next(extract, &at);) {
        Problem problem = {at.measurement->status, at.measurement->reason, 0};
        if (measurement_is(at.measurement, STATUS_OK))
            continue;
        g_autofree char *name = g_strconcat(problem.status, " ", problem.reason, NULL);
        gpointer place = NULL;
        if (!g_hash_table_lookup_extended(places, name, NULL, &place)) {
            place = GUINT_TO_POINTER(problems->len);
            g_hash_table_insert(places, g_steal_pointer(&name), place);
            g_array_append_val(problems, problem);
        }
        g_array_index(problems, Problem, GPOINTER_TO_UINT(place)).count++;
    }
    g_array_sort(problems, compare_problems);
    return problems;
}

void show_problems(const Extract *extract, bool all)
{
    g_autoptr(GArray) problems = gather_problems(extract);
    g_autoptr(TextTable) table = text_table_new();
    text_table_column(table, "Status", ALIGN_LEFT);
    text_table_column(table, "Count", ALIGN_RIGHT);
    text_table_column(table, "Reason", ALIGN_LEFT);
    guint shown = all ? problems->len : MIN(problems->len, MAX_PROBLEM_ROWS);
    for (guint i = 0; i < shown; i++) {
        const Problem *problem = &g_array_index(problems, Problem, i);
        text_table_cell(table, "%s", problem->status);
        text_table_cell(table, "%" PRId64, problem->count);
        text_table_take(table, g_strdup(problem->reason));
    }
    if (shown > 0)
        show_table(table, problems->len - shown, "more reasons", all);
}
