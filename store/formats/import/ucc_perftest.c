/* UCC's ucc_perftest, which prints its options, then a table, and never the number of ranks. */
#include "store/base/text.h"
#include "store/formats/import/plain_table.h"
#include "store/workload/dtypes.h"
#include "store/workload/primitives.h"

#include <string.h>

typedef struct {
    PlainTable plain;
    const char *collective;
    GString *impl;
    guint prefix_words;
    bool has_header;
    bool has_total; /* as it has since July 2025, when a size became all that a rank sends */
} UccTable;

static void ucc_table_free(gpointer data)
{
    UccTable *table = data;
    g_array_unref(table->plain.rows);
    g_string_free(table->impl, TRUE);
    g_free(table);
}

/* The last word of "NAME VALUE", or NULL for any other line. */
static const char *value_of(const LogLine *line, const char *name)
{
    const char *rest = log_after(line, name);
    return rest && rest == log_text_from(line, line->words->len - 1) ? rest : NULL;
}

static bool read_title(Log *log, const LogLine *line)
{
    const char *name = value_of(line, "Collective: ");
    const char *primitive = name ? primitive_in_name(name) : NULL;
    if (!name ||
        !(primitive || g_strv_contains(NAMES("Barrier", "Fanin", "Fanout", "Memcpy"), name)))
        return false;
    UccTable *table = g_new(UccTable, 1);
    *table = (UccTable){{case_key_blank(), .rank_statistic = "mean",
                         .rows = g_array_new(FALSE, FALSE, sizeof(PlainRow))},
                        text_intern(name),
                        g_string_new("ucc_perftest"),
                        .prefix_words = line->words->len - 2};
    table->plain.key.primitive = strcasestr(name, "dt") ? NULL : primitive;
    table->plain.key.method = "cpu_clock";
    if (primitive && !known_primitive(name))
        g_string_append(table->impl, ";vector");
    LogTest *test = log_begin_test(log, &ucc_log_format, table, line->number);
    test->name = table->collective;
    return true;
}

static bool read_option(UccTable *table, const LogLine *line)
{
    const char *memory = value_of(line, "Memory type: ");
    const char *type = value_of(line, "Datatype: ");
    const char *operation = value_of(line, "Reduction: ");
    const char *mode = value_of(line, "Iteration mode: ");
    if (memory)
        table->plain.key.device = g_ascii_strcasecmp(memory, "host") == 0 ? "cpu" : "cuda";
    if (memory && !g_strv_contains(NAMES("host", "cuda"), memory))
        g_string_append_printf(table->impl, ";memory=%s", memory);
    if (type)
        table->plain.key.dtype = dtype_of(type);
    if (operation && !g_strv_contains(NAMES("sum", "N/A"), operation))
        g_string_append_printf(table->impl, ";redop=%s", operation);
    if (g_strcmp0(value_of(line, "Inplace: "), "1") == 0)
        g_string_append(table->impl, ";placement=in");
    if (mode && strcasestr(mode, "pipe"))
        table->plain.key.method = "cpu_clock;no_barrier";
    table->has_total |= log_after(line, "Iteration mode:") != NULL;
    table->has_header = log_after(line, "Count Size Time") != NULL;
    return memory || type || operation || table->has_header;
}

static LineUse read_line(Log *log, const LogLine *line, GError **error)
{
    if (read_title(log, line))
        return LINE_TAKEN;
    LogTest *test = log_recent_test(log, &ucc_log_format, 0);
    UccTable *table = test && !test->closed ? test->table : NULL;
    if (!table)
        return LINE_FOREIGN;
    if (!table->plain.failure && log_is_crash(line))
        table->plain.failure = text_intern(line->text->str);
    if (!table->has_header)
        return read_option(table, line) ? LINE_TAKEN : LINE_FOREIGN;
    test->closed = log_after(line, "Total time: ") != NULL;
    table->has_total |= test->closed;
    LineUse use = LINE_FOREIGN;
    for (guint first = table->prefix_words; use != LINE_FAILED && first + 1 < line->words->len;
         first++) {
        PlainRow row = {word_as_count(log_word(line, first + 1)), .iterations = NO_VALUE};
        int64_t count = word_as_count(log_word(line, first));
        if (count == NO_VALUE || row.size < count ||
            (first > table->prefix_words && use != LINE_TAKEN))
            continue;
        const char *text = log_word(line, first + 2);
        if (strchr(text, '.') && word_as_number(text, &row.time_us))
            use = plain_table_add(log, &table->plain, line, text, row, error);
        else
            import_warn(log->import, line->number, "skipped a row that is cut short or garbled");
    }
    return use;
}

static bool record(Import *import, LogTest *test, Run *run, GError **error)
{
    UccTable *table = test->table;
    CaseKey *key = &table->plain.key;
    if (!key->primitive) {
        import_warn(import, test->line,
                    "skipped ucc_perftest's %s, which matches none of the primitives",
                    table->collective);
        return true;
    }
    JobSize job = log_test_size(import, test);
    key->impl = text_intern(table->impl->str);
    key->ranks = job.ranks;
    key->nodes = job.nodes;
    bool gathers = g_str_has_suffix(key->primitive, "gather");
    table->plain.is_per_rank =
        gathers || (!table->has_total && (size_is_per_rank(key->primitive) ||
                                          g_str_equal(key->primitive, "reduce_scatter")));
    import_overrule_ranks(import, test->line, key->ranks);
    if (key->ranks == NO_VALUE && table->plain.rows->len)
        return import_error(
            import, test->line, error,
            "ucc_perftest does not print the number of ranks; give it with --ranks");
    return plain_table_record(import, test, &table->plain, run, error);
}

const LogFormat ucc_log_format = {
    .origin = "ucc_perftest",
    .program_mark = "ucc_perftest",
    .read_line = read_line,
    .record = record,
    .free_table = ucc_table_free,
};
