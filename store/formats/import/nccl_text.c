/* The text that nccl-tests and rccl-tests print, in every layout. Any of a test's lines may be
 * missing, so each kind of line can begin one. */
#include "store/formats/import/nccl_rows.h"
#include "store/formats/import/plain_table.h"
#include "store/workload/primitives.h"

#include <inttypes.h>

/* The lines that precede the rows, in their order. */
typedef enum { VERSION_LINE, NAME_LINE, BANNER, RANK_LINE, HEADER, ROW } Stage;

typedef struct {
    NcclTable table;
    NcclLayout layout;
    const char *banner; /* from "nThread" on */
    int64_t max_bytes;
    int64_t step;
    bool step_is_factor;
    int64_t ranks_per_process;

    bool announced;    /* it printed its version or its name */
    bool ranks_elided; /* after the last that is listed */
    bool rows_elided;  /* after the last that is there */
    bool lists_ranks;
    int64_t banners;
    int64_t footers;
    bool has_added_columns;
    bool ended;
    bool overlapped; /* it saw the end of a test that began before it */
    bool looks_split;
} NcclText;

static void nccl_text_free(gpointer data)
{
    NcclText *text = data;
    g_array_unref(text->table.rows);
    g_free(text);
}

static LogTest *begin_test(Log *log, const LogLine *line)
{
    NcclText *text = g_new0(NcclText, 1);
    text->table = (NcclTable){line->number, .rows = g_array_new(FALSE, FALSE, sizeof(NcclRow))};
    text->layout.iterations = NO_VALUE;
    return log_begin_test(log, &nccl_log_format, text, line->number);
}

/* The test before the last, if it is the same program and may still be writing. */
static NcclText *running_twin(const Log *log)
{
    const LogTest *last = log_recent_test(log, &nccl_log_format, 0);
    const LogTest *earlier = log_recent_test(log, &nccl_log_format, 1);
    NcclText *twin = last && earlier && earlier->name == last->name ? earlier->table : NULL;
    return twin && twin->banner && twin->banner == ((NcclText *)last->table)->banner &&
                   twin->footers < twin->banners && !twin->table.failure
               ? twin
               : NULL;
}

/* Copies of a program that were started side by side repeat each other's lines, and stay one test.
 */
static LogTest *test_for(Log *log, const LogLine *line, Stage stage)
{
    LogTest *test = log_recent_test(log, &nccl_log_format, 0);
    const NcclText *text = test ? test->table : NULL;
    if (!text)
        return begin_test(log, line);
    bool has_run = text->table.rows->len > 0 || text->table.failure || text->ended;
    bool all_ended = text->ended && text->footers >= text->banners && !running_twin(log);
    bool is_next = stage <= BANNER ? has_run
                   : stage < ROW   ? all_ended || (has_run && !text->banner)
                                   : all_ended;
    return is_next ? begin_test(log, line) : test;
}

static void note_first_word(LogTest *test, const char *name, const char *prefix, const char *text)
{
    g_autofree char *value = g_strdup_printf("%s%.*s", prefix, (int)strcspn(text, " "), text);
    log_test_note(test, name, value);
}

static bool read_version(Log *log, const LogLine *line)
{
    const char *version = log_after(line, "ccl-tests version ");
    const char *rccl_tests = log_after(line, "rccl-tests: Version ");
    const char *rccl = log_after(line, "RCCL version : ");
    const char *built_for = log_after(line, "NCCL Tests compiled with NCCL ");
    int64_t library = log_number_after(line, "ccl-library=");
    if (version && library != NO_VALUE) {
        LogTest *test = test_for(log, line, VERSION_LINE);
        /* A test that stopped silently after its header must not lend this one its lines. */
        if (((NcclText *)test->table)->layout.has_header)
            test = begin_test(log, line);
        ((NcclText *)test->table)->announced = true;
        g_autofree char *library_text = nccl_version_text(library);
        note_first_word(test, FACT_BENCHMARK_VERSION,
                        log_after(line, "rccl-tests") ? "rccl-tests " : "nccl-tests ", version);
        log_test_note(test, "nccl_version", library_text);
        return true;
    }
    LogTest *test = log_recent_test(log, &nccl_log_format, 0);
    test = test && !test->closed ? test : log->upcoming;
    if (rccl_tests)
        note_first_word(test, FACT_BENCHMARK_VERSION, "rccl-tests ", rccl_tests);
    else if (rccl)
        note_first_word(test, "nccl_version", "", rccl);
    else if (built_for)
        note_first_word(test, FACT_BENCHMARK_VERSION, "nccl-tests for NCCL ", built_for);
    return rccl_tests || rccl || built_for;
}

static bool read_name(Log *log, const LogLine *line)
{
    const char *program = log_after(line, "Collective test starting: ");
    if (!program)
        return false;
    g_autofree char *path = g_strndup(program, strcspn(program, " "));
    g_autofree char *file = g_path_get_basename(path);
    const char *name = text_intern(file);
    LogTest *test = test_for(log, line, NAME_LINE);
    if (test->name ? test->name != name : ((NcclText *)test->table)->banner != NULL)
        test = begin_test(log, line);
    test->name = name;
    test->primitive = primitive_in_name(file);
    ((NcclText *)test->table)->announced = true;
    return true;
}

/* rccl-tests long wrote "nThreads: 1 nGpus: 8". */
static int64_t banner_number(const LogLine *line, const char *name)
{
    const char *rest = log_after(line, name);
    g_autofree char *word = NULL;
    if (rest) {
        rest += strspn(rest, "s: ");
        word = g_strndup(rest, strspn(rest, G_CSET_DIGITS));
    }
    return word ? word_as_count(word) : NO_VALUE;
}

static bool read_banner(Log *log, const LogLine *line)
{
    const char *settings = log_after(line, "nThread");
    if (!settings || banner_number(line, " nGpus") == NO_VALUE)
        return false;
    LogTest *test = test_for(log, line, BANNER);
    const char *earlier = ((NcclText *)test->table)->banner;
    if (earlier && earlier != text_intern(settings))
        test = begin_test(log, line);
    NcclText *text = test->table;
    text->banner = text_intern(settings);
    text->banners++;
    text->max_bytes = banner_number(line, " maxBytes");
    text->step = log_number_after(line, " step: ");
    text->step_is_factor = log_after(line, "(factor)") != NULL;
    text->ranks_per_process = MIN(banner_number(line, "nThread"), MAX_RANKS) *
                              MIN(banner_number(line, " nGpus"), MAX_RANKS);
    text->table.aggregated = log_number_after(line, " agg iters: ");
    text->table.graph = log_number_after(line, " graph: ") > 0;
    if (banner_number(line, " unalign") > 0) {
        g_autofree char *option = g_strdup_printf("-u %" PRId64, banner_number(line, " unalign"));
        Fact fact = fact_new(FACT_REQUESTED, "unalign", option);
        if (text->banners == 1)
            g_array_append_val(test->facts, fact);
    }
    guint warmup = log_find_word(line, "warmup");
    int64_t iterations = warmup < line->words->len ? word_as_count(log_word(line, warmup + 4))
                                                   : banner_number(line, " iters:");
    text->layout.iterations = iterations > 0 ? iterations : NO_VALUE;
    return true;
}

/* "Rank 0 Group 0 Pid 123 on node1 device 0 [0000:1b:00] NVIDIA H100", with or without the second
 * and third pair. */
static bool read_rank(Log *log, const LogLine *line)
{
    guint first = log_find_word(line, "Rank");
    LoggedRank logged = {.rank = word_as_count(log_word(line, first + 1))};
    if (logged.rank == NO_VALUE || logged.rank >= MAX_RANKS)
        return false;
    guint next = first + 2;
    if (g_ascii_strcasecmp(log_word(line, next), "Group") == 0) {
        logged.group = word_as_count(log_word(line, next + 1));
        next += 2;
    }
    if (g_ascii_strcasecmp(log_word(line, next), "Pid") == 0)
        next += 2;
    if (g_ascii_strcasecmp(log_word(line, next), "on") != 0 ||
        g_ascii_strcasecmp(log_word(line, next + 2), "device") != 0 ||
        *log_word(line, next + 4) != '[')
        return false;
    logged.host = text_intern(log_word(line, next + 1));
    logged.gpu = text_intern(log_text_from(line, next + 5));

    LogTest *test = test_for(log, line, RANK_LINE);
    NcclText *text = test->table;
    /* What a launcher listed were processes, each of which may have several ranks. */
    if (!text->lists_ranks)
        g_array_set_size(test->ranks, 0);
    text->lists_ranks = true;
    text->ranks_elided = false;
    g_array_append_val(test->ranks, logged);
    log->row_count++;
    return true;
}

static bool read_header(Log *log, const LogLine *line)
{
    NcclLayout trial = {0};
    if (!nccl_layout_read(&trial, line))
        return false;
    return nccl_layout_read(&((NcclText *)test_for(log, line, HEADER)->table)->layout, line);
}

static bool read_footer(Log *log, const LogLine *line)
{
    LogTest *test = log_recent_test(log, &nccl_log_format, 0);
    static GRegex *prose;
    int64_t wrong = log_number_after(line, "Out of bounds values : ");
    if (wrong != NO_VALUE &&
        g_regex_match(
            regex_once(
                &prose,
                "\\b[A-Za-z]+:? [a-z]+:? [\"'#]* ?Out of|values : \\d+ \\w+[\"',.]* [a-z]+ [a-z]"),
            line->text->str, 0, NULL))
        return false;
    if (!test || (wrong == NO_VALUE && !log_after(line, "Avg bus bandwidth") &&
                  !log_after(line, "Collective test concluded")))
        return false;
    NcclText *text = test->table;
    NcclText *twin = running_twin(log);
    if (wrong != NO_VALUE && twin && text->footers >= text->banners) {
        twin->footers++;
        text->overlapped = true;
    } else if (wrong != NO_VALUE) {
        text->footers++;
    }
    text->table.found_wrong = text->table.found_wrong || wrong > 0;
    text->table.passed = !text->table.found_wrong && text->footers > 0;
    text->layout.row_is_open = false;
    text->ended = test->closed = true;
    if (text->footers >= text->banners)
        text->table.failure = NULL;
    return true;
}

/* In "HOST: Test CUDA failure ..." or ".. HOST pid 12: Test failure ...", which only these programs
 * print, the word with the host, or an empty one if that was cut off. NULL for any other line. */
static const char *failure_source(const LogLine *line)
{
    static const char *const libraries[] = {"CUDA", "NCCL", "HIP", NULL};
    for (guint i = 0; log_after(line, " failure") && i < line->words->len; i++) {
        if (!g_str_equal(log_word(line, i), "Test"))
            continue;
        if (g_strv_contains(libraries, log_word(line, i + 1)) &&
            g_str_equal(log_word(line, i + 2), "failure"))
            return g_str_has_suffix(log_word(line, i - 1), ":") ? log_word(line, i - 1) : "";
        if (g_str_equal(log_word(line, i + 1), "failure") &&
            g_str_equal(log_word(line, i - 2), "pid"))
            return log_word(line, i - 3);
    }
    return NULL;
}

static void read_remark(LogTest *test, const LogLine *line)
{
    NcclText *text = test->table;
    const char *source = text->lists_ranks || text->table.rows->len ? NULL : failure_source(line);
    g_autofree char *host = source ? word_as_host(source) : NULL;
    if (host)
        log_test_note_host(test, host);
    int64_t reduced = log_number_after(line, "Reducing maxBytes to ");
    if (reduced != NO_VALUE)
        text->max_bytes = reduced;
    if (log_after(line, "Blocking Enabled")) {
        text->table.blocking = true;
        text->table.blocking_without_barrier = log_after(line, "no barrier") != NULL;
    }
    if (log_is_ellipsis(line)) {
        text->rows_elided = text->layout.has_header || text->table.rows->len > 0;
        text->ranks_elided = text->ranks_elided || (!text->rows_elided && text->lists_ranks);
    }
    if (!text->table.failure && (!text->ended || text->footers < text->banners) &&
        log_is_crash(line))
        text->table.failure = text_intern(line->text->str);
}

static void read_command(LogTest *upcoming, const LogLine *line)
{
    for (guint i = 0; log_after(line, "_perf") && i < line->words->len; i++) {
        const char *slash = strrchr(log_word(line, i), '/');
        const char *file = slash ? slash + 1 : log_word(line, i);
        const char *primitive = strstr(file, "_perf") ? known_primitive(file) : NULL;
        if (primitive && upcoming->command && upcoming->command != primitive)
            upcoming->commands_differ = true;
        upcoming->command = primitive ? primitive : upcoming->command;
    }
}

/* A program that was built without MPI, and launched several times, runs alone on each host. */
static void compare_with_previous(const Log *log)
{
    const LogTest *test = log_recent_test(log, &nccl_log_format, 0);
    const LogTest *earlier = log_recent_test(log, &nccl_log_format, 1);
    NcclText *text = test->table;
    if (!earlier || earlier->name != test->name || !text->banner ||
        ((const NcclText *)earlier->table)->banner != text->banner)
        return;
    text->looks_split =
        test->ranks->len > 0 && test->ranks->len == text->ranks_per_process &&
        earlier->ranks->len == test->ranks->len &&
        (test->ranks->len == 1 || g_array_index(test->ranks, LoggedRank, 0).host !=
                                      g_array_index(earlier->ranks, LoggedRank, 0).host);
}

static LineUse read_rows(Log *log, const LogLine *line, GError **error)
{
    LogTest *test = log_recent_test(log, &nccl_log_format, 0);
    const NcclText *last = test ? test->table : NULL;
    if (!last || (last->ended && last->footers >= last->banners))
        test = nccl_line_has_row(line) ? test_for(log, line, ROW)
               : failure_source(line)  ? begin_test(log, line)
                                       : NULL;
    if (!test)
        return LINE_FOREIGN;

    NcclText *text = test->table;
    guint known = text->table.rows->len;
    bool used = false;
    if (!nccl_rows_read(log->import, &text->layout, line, text->table.rows, &used, error))
        return LINE_FAILED;
    log->row_count += text->table.rows->len - known;
    if (used && known == 0)
        compare_with_previous(log);
    if (used)
        text->rows_elided = false;
    /* A row ends with its check, which is a count or has an exponent. */
    const char *end = log_word(line, line->words->len - 1);
    if (used && !text->layout.has_spread && strchr(end, '.') &&
        !end[strspn(end, G_CSET_DIGITS ".")] &&
        nccl_result_exists(&g_array_index(text->table.rows, NcclRow, text->table.rows->len - 1)
                                .results[PLACEMENT_COUNT - 1]))
        warn_of_added_columns(log, &text->has_added_columns, line, NULL);
    read_remark(test, line);
    return used ? LINE_TAKEN : LINE_FOREIGN;
}

static bool lacks_type_column(const LogLine *line)
{
    return log_has_word(line, "busbw") && log_has_word(line, "size") &&
           log_has_word(line, "count") &&
           g_ascii_strcasecmp(log_word(line, log_find_word(line, "count") + 1), "time") == 0;
}

static LineUse read_line(Log *log, const LogLine *line, GError **error)
{
    if (lacks_type_column(line)) {
        import_set_error(log->import, line->number, error,
                         "this table has no 'type' column, as in mscclpp-test, so neither its "
                         "elements nor its collective can be told; give its times as raw CSV");
        return LINE_FAILED;
    }
    if (read_version(log, line) || read_name(log, line) || read_banner(log, line) ||
        read_rank(log, line) || read_header(log, line) || read_footer(log, line))
        return LINE_TAKEN;
    read_command(log->upcoming, line);
    return read_rows(log, line, error);
}

/* Without a banner nothing says where the sweep ends: any rows may be an excerpt. */
static bool stops_early(const NcclText *text)
{
    const GArray *rows = text->table.rows;
    if (!text->banner)
        return text->announced && rows->len == 0 && !text->rows_elided && !text->ended;
    if (text->footers >= text->banners || text->rows_elided || (text->ended && text->banners == 1))
        return false;
    if (rows->len == 0 || text->banners > 1)
        return true;
    const NcclRow *last = &g_array_index(rows, NcclRow, rows->len - 1);
    double bytes = (double)last->bytes;
    double next = text->step_is_factor ? bytes * (double)text->step : bytes + (double)text->step;
    return text->layout.row_is_open || next <= (double)text->max_bytes;
}

static void warn_of_partial_rows(Import *import, const NcclText *text)
{
    const GArray *rows = text->table.rows;
    guint halves = 0;
    int64_t first_half = NO_VALUE;
    for (guint i = 0; i + (text->table.failure ? 1 : 0) < rows->len; i++) {
        const NcclRow *row = &g_array_index(rows, NcclRow, i);
        if (nccl_result_exists(&row->results[IN_PLACE]))
            continue;
        if (!nccl_result_exists(&row->results[OUT_OF_PLACE]))
            import_warn(import, row->line,
                        "skipped a row whose figures are missing or garbled; if its line was "
                        "wrapped, join the pieces");
        else if (text->layout.has_header && !text->layout.one_placement && halves++ == 0)
            first_half = row->line;
    }
    if (halves > 0)
        import_warn(import, first_half, "the in-place figures are missing from %u row%s", halves,
                    text_plural(halves));
}

static bool record(Import *import, LogTest *test, Run *run, GError **error)
{
    NcclText *text = test->table;
    NcclTable *table = &text->table;
    table->name = test->name;
    table->command = test->commands_differ ? NULL : test->command;
    table->launch_time = text->layout.launch_time;
    table->job = rank_list_size(test->ranks);
    if (text->ranks_elided || !text->lists_ranks)
        table->job.ranks = NO_VALUE;
    const LoggedCommand *command = test->started_by;
    if (command && table->job.ranks == NO_VALUE && command->processes != NO_VALUE) {
        const char *gpus = command_option(command->arguments, 'g', "ngpus");
        int64_t each = text->banner ? text->ranks_per_process : gpus ? word_as_count(gpus) : 1;
        table->job.ranks = each > 0 && each <= MAX_RANKS / command->processes
                               ? command->processes * each
                               : NO_VALUE;
        table->job.nodes = command->nodes;
    }
    if (command && !table->command)
        table->command = primitive_in_name(command->program);
    table->failure = table->failure ? table->failure : test->job_failure;
    if (!table->failure && stops_early(text))
        table->failure = REASON_CUT_SHORT "the test's end";

    if (text->footers > 1 || text->overlapped || text->looks_split ||
        (table->job.jobs > 1 && text->banners == 0))
        import_warn(import, test->line, INDEPENDENT_JOBS);
    warn_of_partial_rows(import, text);
    if (table->rows->len > 0 || table->failure)
        return nccl_table_record(import, table, run, error);
    import_warn(import, test->line, "skipped an nccl-tests table that has no rows");
    return true;
}

const LogFormat nccl_log_format = {
    .origin = "nccl-tests",
    .program_mark = "_perf",
    .read_line = read_line,
    .record = record,
    .free_table = nccl_text_free,
};
