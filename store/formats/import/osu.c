/* The tables of the OSU Micro-Benchmarks: collectives, and latency and bandwidth between
 * pairs. They have no footer, and only osu_mbw_mr prints the number of ranks. */
#include "store/base/text.h"
#include "store/formats/import/log.h"
#include "store/formats/import/osu_title.h"
#include "store/formats/import/plain_table.h"
#include "store/workload/dtypes.h"

#include <inttypes.h>

/* A crash further than this many lines below a table is some other program's. */
#define CRASH_DISTANCE 20

#define DEFAULT_WINDOW 64

typedef struct {
    int64_t line;
    int64_t size;
    double figure; /* microseconds, or MB/s */
    int64_t iterations;
    const char *dtype;
    bool wrong;
} OsuRow;

typedef struct {
    OsuTitle title; /* its text is NULL if the title was lost */
    const char *dtype;
    const char *buffers; /* of a point-to-point test, as in "H-D" */
    bool has_header;
    bool is_bandwidth;
    guint prefix_words;       /* at most this many precede a row's size */
    guint least_prefix_words; /* and at least, where the prefix itself looks like a row */
    guint iterations_column;  /* or 0 */
    bool has_transmit_size;   /* last in a row: what a derived type really sends */
    guint figures;            /* in a row, by the header */
    const char *subheadings;  /* the comment under the header, without its first word; or NULL */
    bool has_added_columns;
    int64_t pairs; /* of osu_mbw_mr, or 0 */
    int64_t window;
    GArray *rows;
    int64_t last_line;
    int64_t last_size; /* NO_VALUE at the start of a sweep */
    bool interrupted;  /* by other text, since the last row */
    const char *failure;
} OsuTable;

static void osu_table_free(gpointer data)
{
    OsuTable *table = data;
    g_array_unref(table->rows);
    g_free(table);
}

static LogTest *begin_test(Log *log, const LogLine *line, OsuTitle title)
{
    OsuTable *table = g_new(OsuTable, 1);
    *table = (OsuTable){
        .title = title,
        .is_bandwidth =
            g_str_has_suffix(title.impl, "bw") || g_str_has_suffix(title.impl, "mbw_mr"),
        .rows = g_array_new(FALSE, FALSE, sizeof(OsuRow)),
    };
    LogTest *test = log_begin_test(log, &osu_log_format, table, line->number);
    g_autofree char *name = g_strconcat(title.impl, " ", title.primitive, NULL);
    test->name = title.text ? intern(name) : NULL;
    test->primitive = title.primitive;
    if (title.accelerator)
        log_test_note(test, "accelerator", title.accelerator);
    g_autofree char *version = g_strconcat("OSU ", title.version, NULL);
    if (title.version)
        log_test_note(test, FACT_BENCHMARK_VERSION, version);
    return test;
}

/* Every figure has decimals, so a whole number is some other program's, or cut short. */
static bool has_size_and_figure(const LogLine *line, guint first)
{
    const char *figure = log_word(line, first + 1);
    double number = 0;
    return word_as_first_count(log_word(line, first)) != NO_VALUE &&
           word_as_count(figure) == NO_VALUE && word_as_number(figure, &number);
}

/* A prefix can look like a row, as Docker's "#12 3.456" does. */
static void learn_prefix(OsuTable *table, const LogLine *line, guint words)
{
    table->prefix_words = words;
    table->least_prefix_words = 0;
    for (guint i = 0; i + 2 <= words; i++)
        if (has_size_and_figure(line, i))
            table->least_prefix_words = i + 2;
}

static bool read_title(Log *log, const LogLine *line)
{
    OsuTitle title;
    if (!osu_title_read(line, &title))
        return false;
    OsuTable *table = begin_test(log, line, title)->table;
    learn_prefix(table, line, log_find_word(line, "OSU"));
    return true;
}

/* The impl that a header's first figure suggests; NULL if the line is no header. */
static const char *impl_of_header(const char *columns)
{
    static const char *const kinds[][2] = {
        {"Avg Latency", "osu"},  {"Overall", "osu;nonblocking"}, {"Latency", "osu;latency"},
        {"Bandwidth", "osu;bw"}, {"Bi-Bandwidth", "osu;bibw"},   {"MB/s Messages/s", "osu;mbw_mr"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_ascii_strncasecmp(columns, kinds[i][0], strlen(kinds[i][0])) == 0 &&
            (strcasestr(columns, "(us)") || strcasestr(columns, "MB/s")))
            return kinds[i][1];
    return NULL;
}

static bool read_header(Log *log, const LogLine *line)
{
    guint size = log_find_word(line, "Size");
    const char *columns = log_text_from(line, size + 1);
    const char *impl = impl_of_header(columns);
    if (!impl)
        return false;
    LogTest *test = log_recent_test(log, &osu_log_format, 0);
    OsuTable *table = test ? test->table : NULL;
    /* A second header is another test's, unless a line has just announced another type. */
    if (!table || (table->has_header && table->last_line != line->number - 1) ||
        (table->rows->len > 0 &&
         g_array_index(table->rows, OsuRow, table->rows->len - 1).line == table->last_line))
        table = begin_test(log, line, (OsuTitle){.impl = impl})->table;

    table->has_header = true;
    table->has_transmit_size = strcasestr(columns, "Transmit Size") != NULL;
    learn_prefix(table, line, size);
    const char *iterations = strcasestr(columns, "Iterations");
    table->iterations_column = iterations ? 1 : 0;
    table->figures = (iterations ? 1U : 0) + table->has_transmit_size +
                     (strcasestr(columns, "Messages/s") ? 2 : 0);
    for (const char *at = columns; *at; at++)
        table->figures += *at == '(';
    static GRegex *twice;
    if (g_regex_match(
            regex_once(
                &twice,
                "^((Avg )?Latency ?\\(us\\)|Bandwidth ?\\(MB/s\\)) .*(?<!Min |Max |Tail )\\1"),
            columns, 0, NULL))
        warn_of_added_columns(log, &table->has_added_columns, line, strchr(columns, ')') + 2);
    for (; iterations && columns < iterations; columns++)
        table->iterations_column += *columns == '(';
    return true;
}

/* "Send Buffer on HOST (H) and Receive Buffer on DEVICE (D)" and "Datatype: MPI_CHAR." */
static bool read_remark(OsuTable *table, const LogLine *line)
{
    const char *type = log_after(line, "Datatype: ");
    const char *sender = log_after(line, "Send Buffer on ");
    const char *receiver = log_after(line, "Receive Buffer on ");
    if (type) {
        g_autofree char *name = g_strndup(type, strcspn(type, ". "));
        table->dtype = dtype_of(name);
    } else if (sender && receiver && g_ascii_isalpha(*sender) && g_ascii_isalpha(*receiver)) {
        const char buffers[] = {g_ascii_toupper(*sender), '-', g_ascii_toupper(*receiver), '\0'};
        table->buffers = intern(buffers);
    } else if (log_number_after(line, "[ pairs: ") > 0) {
        table->pairs = MIN(log_number_after(line, "[ pairs: "), MAX_RANKS / 2);
        table->window = log_number_after(line, "window size: ");
    } else {
        return false;
    }
    return true;
}

/* Intel MPI's "[0] MPI startup(): RANK PID HOST {CPUS}". */
static bool read_startup(Log *log, const LogLine *line)
{
    const char *rest = log_after(line, "MPI startup(): ");
    if (!rest)
        return false;
    guint first = 0;
    while (first < line->words->len && log_text_from(line, first) != rest)
        first++;
    LoggedRank logged = {.rank = word_as_count(log_word(line, first))};
    if (logged.rank == NO_VALUE || logged.rank >= MAX_RANKS ||
        word_as_count(log_word(line, first + 1)) == NO_VALUE || !*log_word(line, first + 2))
        return false;
    if (logged.rank == 0)
        g_array_set_size(log->upcoming->ranks, 0);
    logged.host = text_intern(log_word(line, first + 2));
    g_array_append_val(log->upcoming->ranks, logged);
    log->row_count++;
    return true;
}

/* What may follow a row's first figure: another, a verdict, or some other program's prefix. */
static bool continues_row(const char *word)
{
    double number = 0;
    return !*word || word_as_number(word, &number) || strpbrk(word, ":[") ||
           g_ascii_strcasecmp(word, "Pass") == 0 || g_ascii_strcasecmp(word, "Fail") == 0;
}

static int64_t iterations_of(const OsuTable *table, const LogLine *line, guint first)
{
    int64_t iterations = word_as_count(log_word(line, first + table->iterations_column));
    return table->iterations_column && iterations > 0 ? iterations : NO_VALUE;
}

/* The index of the row's size, or G_MAXUINT. The longest prefix wins, unless it only found the
 * iterations, and a figure after them, of a row with a shorter one. */
static guint find_row(const OsuTable *table, const LogLine *line)
{
    guint found = G_MAXUINT;
    for (guint first = MIN(table->prefix_words + 1, line->words->len);
         first-- > table->least_prefix_words;) {
        if (!has_size_and_figure(line, first) || !continues_row(log_word(line, first + 2)))
            continue;
        if (iterations_of(table, line, first) != NO_VALUE)
            return first;
        found = found == G_MAXUINT ? first : found;
    }
    return found;
}

/* The index of a further row that was joined to the one at `first`, or G_MAXUINT. */
static guint find_joined_row(const OsuTable *table, const LogLine *line, guint first)
{
    guint next = first + MAX(table->iterations_column + 1, 2) + table->has_transmit_size;
    for (; next + 1 < line->words->len; next++)
        if (word_as_count(log_word(line, next)) > table->last_size &&
            has_size_and_figure(line, next))
            return next;
    return G_MAXUINT;
}

static LineUse add_row(Log *log, LogTest *test, const LogLine *line, guint first, GError **error)
{
    OsuTable *table = test->table;
    OsuRow row = {line->number, word_as_first_count(log_word(line, first)),
                  .iterations = iterations_of(table, line, first), .dtype = table->dtype,
                  .wrong = log_has_word(line, "Fail")};
    if (table->interrupted && row.size <= table->last_size) {
        import_warn(log->import, line->number,
                    "skipped what looks like a row, since it follows other text and its size does "
                    "not rise");
        return LINE_FOREIGN;
    }
    const char *figure = log_word(line, first + 1);
    row.figure = g_ascii_strtod(figure, NULL);
    if (!import_check_time(log->import, line->number, figure, row.figure, error))
        return LINE_FAILED;
    table->last_size = row.size;
    for (guint i = first + 2; table->has_transmit_size && i < line->words->len; i++)
        if (word_as_count(log_word(line, i)) != NO_VALUE && i != first + table->iterations_column) {
            row.size = word_as_count(log_word(line, i));
            break;
        }
    if (strchr(figure, '.') && strlen(strchr(figure, '.')) > 3 &&
        strchr(log_word(line, first + 2), '.') && !table->is_bandwidth &&
        !table->iterations_column && table->title.primitive &&
        !strstr(table->title.impl, "nonblocking"))
        import_warn(log->import, line->number,
                    "a further row may be stuck to this one's time; part them");
    const char *added = log_word(line, first + 1 + table->figures);
    double number = 0;
    if (table->figures && strchr(added, '.') && word_as_number(added, &number) &&
        find_joined_row(table, line, first) == G_MAXUINT)
        warn_of_added_columns(log, &table->has_added_columns, line, table->subheadings);
    g_array_append_val(table->rows, row);
    log->row_count++;
    table->failure = NULL;
    test->closed = true;
    return LINE_TAKEN;
}

static LineUse read_row(Log *log, LogTest *test, const LogLine *line, GError **error)
{
    const OsuTable *table = test->table;
    guint first = find_row(table, line);
    if (first == G_MAXUINT && line->number == table->last_line + 1 &&
        line->words->len <= table->prefix_words + 2 && table->title.primitive &&
        word_as_first_count(log_word(line, table->least_prefix_words)) != NO_VALUE)
        import_warn(log->import, line->number, "skipped a row that is cut short or garbled");
    /* In two rows on one line, a prefix's allowance can reach the second. */
    if (first >= 2 && first != G_MAXUINT && first - 2 >= table->least_prefix_words &&
        has_size_and_figure(line, first - 2))
        first -= 2;
    LineUse use = first == G_MAXUINT ? LINE_FOREIGN : add_row(log, test, line, first, error);
    while (use == LINE_TAKEN && (first = find_joined_row(table, line, first)) != G_MAXUINT)
        use = add_row(log, test, line, first, error);
    return use;
}

static LineUse read_line(Log *log, const LogLine *line, GError **error)
{
    if (read_startup(log, line))
        return LINE_TAKEN;
    bool opens = read_title(log, line) || read_header(log, line);
    LogTest *test = log_recent_test(log, &osu_log_format, 0);
    if (!test)
        return LINE_FOREIGN;
    OsuTable *table = test->table;
    opens = opens || read_remark(table, line);
    if (opens)
        table->last_size = NO_VALUE;
    LineUse use = opens ? LINE_TAKEN : read_row(log, test, line, error);
    guint joined = opens && table->has_header ? log_find_word(line, "Size") : G_MAXUINT;
    while (joined < line->words->len && use == LINE_TAKEN &&
           (joined = find_joined_row(table, line, joined)) != G_MAXUINT)
        use = add_row(log, test, line, joined, error);
    if (use == LINE_FOREIGN && table->has_header && table->rows->len == 0 && line->words->len > 2)
        table->subheadings = text_intern(log_text_from(line, 1 + (*line->text->str == '#')));
    table->interrupted = use != LINE_TAKEN;
    if (use == LINE_TAKEN)
        table->last_line = line->number;
    bool is_near = table->rows->len == 0 || line->number <= table->last_line + CRASH_DISTANCE;
    if (!table->failure && is_near && log_is_crash(line))
        table->failure = text_intern(line->text->str);
    return use;
}

static const char *impl_of(const OsuTable *table)
{
    const char *buffers = table->buffers;
    g_autoptr(GString) impl = g_string_new(table->title.impl);
    if (buffers && (buffers[0] != buffers[2] || buffers[0] == 'M'))
        g_string_append_printf(impl, ";buffers=%s", buffers);
    if (table->window > 0 && table->window != DEFAULT_WINDOW)
        g_string_append_printf(impl, ";window=%" PRId64, table->window);
    return intern(g_string_append(impl, table->has_transmit_size ? ";derived_type" : "")->str);
}

static bool make_key(Import *import, const LogTest *test, CaseKey *key, GError **error)
{
    const OsuTable *table = test->table;
    const InputHints *hints = import->hints;
    bool is_pair = table->is_bandwidth || g_str_has_suffix(table->title.impl, "latency") ||
                   g_str_has_suffix(table->title.impl, "multi_lat");
    *key = case_key_blank();
    key->primitive = table->title.text ? table->title.primitive : hints->primitive;
    if (!key->primitive || is_pair != g_str_equal(key->primitive, "send_recv"))
        return import_error(import, test->line, error,
                            "this OSU table has lost its title; name its test with --primitive%s",
                            is_pair ? " send_recv" : "");

    bool on_host = table->buffers ? g_str_equal(table->buffers, "H-H") : !table->title.on_gpu;
    key->impl = impl_of(table);
    key->device = !table->title.text && !table->buffers ? NULL : on_host ? "cpu" : "cuda";
    key->method = is_pair ? "cpu_clock;no_barrier" : "cpu_clock";

    JobSize job = log_test_size(import, test);
    bool is_one_pair = is_pair && !strstr(key->impl, ";m");
    key->ranks = is_one_pair ? 2 : table->pairs ? 2 * table->pairs : job.ranks;
    key->nodes = is_one_pair ? MIN(job.nodes, 2) : job.nodes;
    import_overrule_primitive(import, test->line, key->primitive);
    if (!is_one_pair)
        import_overrule_ranks(import, test->line, key->ranks);
    return key->ranks != NO_VALUE || table->rows->len == 0 ||
           import_error(import, test->line, error,
                        "OSU does not print the number of ranks; give it with --ranks");
}

static bool record_row(Import *import, const OsuTable *table, const OsuRow *row, CaseKey key,
                       Run *run, GError **error)
{
    /* A megabyte a second is a byte a microsecond. */
    double time_us = table->is_bandwidth
                         ? (double)row->size *
                               (strstr(key.impl, ";mbw_mr") ? (double)key.ranks / 2 : 1) /
                               row->figure
                         : row->figure;
    int64_t parts = size_is_per_rank(key.primitive) ? key.ranks : 1;
    if (!(time_us >= 0 && time_us <= MAX_TIME_US) || row->size > MAX_WHOLE_NUMBER / parts) {
        import_warn(import, row->line, "skipped a row whose size or time is out of range");
        return true;
    }
    key.dtype = row->dtype;
    key.bytes = row->size * parts;
    bool is_pair = g_str_equal(key.primitive, "send_recv");
    Measurement measurement = import_mean(time_us, is_pair ? "rank0" : "mean", row->iterations);
    if (row->wrong) {
        measurement.status = intern(STATUS_INVALID);
        measurement.reason = intern("OSU's validation failed");
    }
    return import_add_measurement(import, run_plan_case(run, &key), measurement, error);
}

static bool record(Import *import, LogTest *test, Run *run, GError **error)
{
    const OsuTable *table = test->table;
    if (table->title.text && !table->title.primitive) {
        import_warn(import, test->line,
                    "skipped OSU's %s test, which matches none of the primitives",
                    table->title.text);
        return true;
    }
    CaseKey key;
    if (!make_key(import, test, &key, error))
        return false;
    for (guint i = 0; i < table->rows->len; i++)
        if (!record_row(import, table, &g_array_index(table->rows, OsuRow, i), key, run, error))
            return false;
    const char *reason = table->failure ? table->failure : test->job_failure;
    if (!reason && table->rows->len > 0)
        return true;

    reason = reason ? reason : REASON_CUT_SHORT "the first row";
    import_warn(import, test->line, "%s is recorded as failed: %s", key.primitive, reason);
    key.dtype = table->dtype;
    return import_add_measurement(import, run_plan_case(run, &key),
                                  measurement_new(NO_VALUE, STATUS_FAILED, reason), error);
}

const LogFormat osu_log_format = {
    .origin = "osu",
    .program_mark = "osu_",
    .read_line = read_line,
    .record = record,
    .free_table = osu_table_free,
};
