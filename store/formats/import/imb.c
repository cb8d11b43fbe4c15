/* The Intel MPI Benchmarks' IMB-MPI1. One start prints a table for each benchmark and number of
 * processes, and one footer. */
#include "store/base/intern.h"
#include "store/base/text.h"
#include "store/formats/import/plain_table.h"
#include "store/workload/params.h"
#include "store/workload/primitives.h"

#include <inttypes.h>
#include <string.h>

/* From then on, Reduce_scatter's size is one rank's. */
#define YEAR_OF_EQUAL_BLOCKS 2019

/* What the banner said, which holds for every table until the footer. */
typedef struct {
    int64_t year;
    const char *version;
    bool is_off_cache;
} ImbStart;

typedef struct {
    PlainTable plain;
    ImbStart start;
    const char *benchmark; /* NULL if only the banner has come */
    bool has_idle_ranks;
    bool ended;
    bool has_added_columns;
    /* Counted from the column of sizes; 0 where there is none. */
    guint time_column, rate_column, defects_column, columns;
    guint prefix_words;
} ImbTable;

static void imb_table_free(gpointer data)
{
    g_array_unref(((ImbTable *)data)->plain.rows);
    g_free(data);
}

static LogTest *begin_test(Log *log, const LogLine *line, ImbStart start)
{
    ImbTable *table = g_new(ImbTable, 1);
    *table = (ImbTable){{case_key_blank(), .rows = g_array_new(FALSE, FALSE, sizeof(PlainRow))},
                        .start = start};
    LogTest *test = log_begin_test(log, &imb_log_format, table, line->number);
    if (start.version)
        log_test_note(test, FACT_BENCHMARK_VERSION, start.version);
    return test;
}

static bool read_banner(Log *log, const LogLine *line)
{
    const char *rest = log_after(line, "Intel") ? log_after(line, "MPI Benchmark") : NULL;
    if (!rest || !strstr(rest, " part"))
        return false;
    rest += strcspn(rest, G_CSET_DIGITS);
    g_autofree char *version = g_strdup_printf("IMB %.*s", (int)strcspn(rest, ","), rest);
    begin_test(log, line,
               (ImbStart){g_ascii_strtoll(rest, NULL, 10), .version = text_intern(version)});
    return true;
}

static void name_benchmark(ImbTable *table, const char *name)
{
    g_autofree char *lower =
        g_ascii_strdown(name + (g_str_has_prefix(name, "Multi-") ? strlen("Multi-") : 0), -1);
    bool is_pair = g_str_has_prefix(lower, "pingp") ||
                   g_strv_contains(NAMES("sendrecv", "exchange", "uniband", "biband"), lower);
    bool is_vector = g_strv_contains(NAMES("allgatherv", "gatherv", "scatterv"), lower);
    bool is_block = g_str_equal(lower, "reduce_scatter_block");
    g_autofree char *stem =
        g_strndup(lower, strlen(lower) - (is_block ? strlen("_block") : is_vector));
    g_autofree char *impl =
        g_strconcat("imb", is_pair || is_vector || is_block ? ";" : NULL, lower, NULL);
    CaseKey *key = &table->plain.key;
    table->benchmark = text_intern(name);
    key->primitive = is_pair ? "send_recv" : known_primitive(stem);
    key->impl = text_intern(impl);
    key->dtype = strstr(lower, "reduce") ? "float32" : "uint8";
    key->device = "cpu";
    g_autofree char *method = g_strconcat("cpu_clock", is_pair ? ";no_barrier" : "",
                                          table->start.is_off_cache ? ";flush_cache" : "", NULL);
    key->method = intern(method);
    table->plain.is_per_rank =
        key->primitive &&
        (size_is_per_rank(key->primitive) || is_block ||
         (g_str_equal(lower, "reduce_scatter") && table->start.year >= YEAR_OF_EQUAL_BLOCKS));
}

static bool read_title(Log *log, const LogLine *line)
{
    guint word = log_find_word(line, "Benchmarking");
    if (word + 2 != line->words->len || !strchr(line->text->str, '#'))
        return false;
    LogTest *test = log_recent_test(log, &imb_log_format, 0);
    ImbTable *last = test ? test->table : NULL;
    ImbTable probe = {{case_key_blank(), .rows = NULL}, .ended = false};
    name_benchmark(&probe, log_word(line, word + 1));
    if (!last && !probe.plain.key.primitive)
        return false;
    if (!last || last->benchmark)
        test = begin_test(log, line, last && !last->ended ? last->start : (ImbStart){0});
    if (last)
        last->ended |= last != test->table;
    name_benchmark(test->table, log_word(line, word + 1));
    return true;
}

/* "#processes = 4", or "( 2 groups of 4 processes each running simultaneous )". */
static bool read_size(LogTest *test, const LogLine *line)
{
    ImbTable *table = test->table;
    CaseKey *key = &table->plain.key;
    guint groups = log_find_word(line, "groups");
    bool is_grouped = log_after(line, " groups of ") != NULL;
    int64_t ranks = log_number_after(line, is_grouped ? " groups of " : "#processes = ");
    table->has_idle_ranks |= log_after(line, "waiting in MPI_Barrier") || is_grouped;
    int64_t idle =
        log_after(line, "waiting in MPI_Barrier") ? log_number_after(line, "( ") : NO_VALUE;
    if (idle > 0) {
        /* They decide where the others sit, so this is another job than one of that size. */
        g_autofree char *impl = g_strdup_printf("%s;idle_ranks=%" PRId64, key->impl, idle);
        key->impl = intern(impl);
    }
    if (ranks < 1 || ranks > MAX_RANKS)
        return false;
    key->ranks = ranks;
    if (is_grouped)
        param_set_number(key, "groups",
                         CLAMP(word_as_first_count(log_word(line, groups - 1)), 1, MAX_RANKS));
    g_autofree char *name = g_strdup_printf("%s %" PRId64, table->benchmark, ranks);
    test->name = intern(name);
    return true;
}

static bool read_header(Log *log, ImbTable *table, const LogLine *line)
{
    guint size = log_find_word(line, "bytes");
    if (!log_has_word(line, "repetitions") || size == line->words->len)
        return false;
    table->columns = line->words->len - size;
    table->prefix_words = size;
    for (guint i = 1; i < table->columns; i++) {
        const char *word = log_word(line, size + i);
        if (g_str_has_prefix(word, "t[") || g_str_has_prefix(word, "t_max["))
            table->time_column = i;
        if (!g_regex_match_simple(
                "^(#repetitions|t(_\\w+)?\\[usec\\]|Mbytes/sec|Msg/sec|defects|[\\d.]+|overlap.*)$",
                word, G_REGEX_RAW, 0))
            warn_of_added_columns(log, &table->has_added_columns, line,
                                  log_text_from(line, size + i));
        table->rate_column = g_str_equal(word, "Msg/sec") ? i : table->rate_column;
        table->defects_column = g_str_equal(word, "defects") ? i : table->defects_column;
    }
    table->plain.rank_statistic = "max";
    return true;
}

static LineUse read_row(Log *log, ImbTable *table, const LogLine *line, guint first, GError **error)
{
    PlainRow row = {word_as_count(log_word(line, first)),
                    .iterations = word_as_count(log_word(line, first + 1))};
    const char *text = log_word(line, first + MAX(table->time_column, table->rate_column));
    double defects = 0;
    if (row.size == NO_VALUE)
        return LINE_FOREIGN;
    if (row.iterations < 1 || line->words->len < first + table->columns ||
        !word_as_number(text, &row.time_us)) {
        import_warn(log->import, line->number, "skipped a row that has no figures: %s",
                    line->text->str);
        return LINE_FOREIGN;
    }
    const char *added = log_word(line, first + table->columns);
    if (strchr(added, '.') && word_as_number(added, &defects))
        warn_of_added_columns(log, &table->has_added_columns, line, NULL);
    defects = 0;
    /* The rate is that of all pairs together. */
    if (table->rate_column)
        row.time_us = 1e6 * (double)MAX(table->plain.key.ranks / 2, 1) / row.time_us;
    row.is_wrong = table->defects_column &&
                   word_as_number(log_word(line, first + table->defects_column), &defects) &&
                   defects != 0;
    return plain_table_add(log, &table->plain, line, text, row, error);
}

static LineUse read_line(Log *log, const LogLine *line, GError **error)
{
    if (read_banner(log, line) || read_title(log, line))
        return LINE_TAKEN;
    LogTest *test = log_recent_test(log, &imb_log_format, 0);
    ImbTable *table = test ? test->table : NULL;
    if ((!table || table->ended) && log_has_word(line, "repetitions") &&
        log_after(line, "[usec]")) {
        const char *primitive = log->import->hints->primitive;
        if (!primitive || g_strv_contains(NAMES("send_recv", "reduce_scatter"), primitive)) {
            import_set_error(
                log->import, line->number, error,
                "this IMB table has lost its line '# Benchmarking NAME'; put it back%s",
                primitive ? ", with the banner" : ", or give --primitive");
            return LINE_FAILED;
        }
        table = (test = begin_test(log, line, (ImbStart){0}))->table;
        name_benchmark(table, primitive);
    }
    if (!table || table->ended)
        return LINE_FOREIGN;
    table->start.is_off_cache |= !table->benchmark && log_after(line, "-off_cache");
    table->ended = test->closed = log_after(line, "entering MPI_Finalize") != NULL;
    if (!table->plain.failure && log_is_crash(line))
        table->plain.failure = text_intern(line->text->str);
    if (!table->benchmark)
        return LINE_FOREIGN;
    if (read_size(test, line) || read_header(log, table, line))
        return LINE_TAKEN;
    LineUse use = LINE_FOREIGN;
    for (guint first = table->prefix_words;
         (table->time_column || table->rate_column) && first < line->words->len;
         first += table->columns)
        if ((use = read_row(log, table, line, first, error)) != LINE_TAKEN)
            return use == LINE_FOREIGN && first > table->prefix_words ? LINE_TAKEN : use;
    return use;
}

static bool record(Import *import, LogTest *test, Run *run, GError **error)
{
    ImbTable *table = test->table;
    CaseKey *key = &table->plain.key;
    if (!table->benchmark && !table->ended)
        key->primitive = UNKNOWN_PRIMITIVE;
    if (!key->primitive || (table->benchmark && !table->columns && table->ended)) {
        import_warn(import, test->line, "skipped IMB's %s, which matches none of the primitives",
                    table->benchmark ? table->benchmark : "banner");
        return true;
    }
    JobSize job = log_test_size(import, test);
    key->ranks = key->ranks == NO_VALUE ? job.ranks : key->ranks;
    key->nodes = table->has_idle_ranks && job.nodes > 1 ? NO_VALUE : job.nodes;
    if (key->ranks == NO_VALUE && table->plain.rows->len)
        return import_error(
            import, test->line, error,
            "this IMB table has lost its number of processes; give it with --ranks");
    if (!table->plain.failure && !table->ended && table->start.version)
        table->plain.failure = REASON_CUT_SHORT "the test's end";
    return plain_table_record(import, test, &table->plain, run, error);
}

const LogFormat imb_log_format = {
    .origin = "imb",
    .program_mark = "IMB-",
    .read_line = read_line,
    .record = record,
    .free_table = imb_table_free,
};
