#include "store/formats/import/log.h"

#include "store/formats/import/log_date.h"

static const LogFormat *const formats[] = {&nccl_log_format, &osu_log_format};

static LogTest *log_test_new(int64_t started)
{
    LogTest *test = g_new(LogTest, 1);
    *test = (LogTest){
        .started = started,
        .ranks = g_array_new(FALSE, FALSE, sizeof(LoggedRank)),
        .facts = g_array_new(FALSE, FALSE, sizeof(Fact)),
        .nccl = nccl_log_new(),
    };
    return test;
}

static void log_test_free(gpointer data)
{
    LogTest *test = data;
    if (test->format)
        test->format->free_table(test->table);
    g_array_unref(test->ranks);
    g_array_unref(test->facts);
    nccl_log_free(test->nccl);
    g_free(test);
}

static LogTest *test_from_end(const Log *log, guint back)
{
    return back < log->tests->len ? log->tests->pdata[log->tests->len - 1 - back] : NULL;
}

LogTest *log_recent_test(const Log *log, const LogFormat *format, guint back)
{
    LogTest *test = test_from_end(log, back);
    return test && test->format == format ? test : NULL;
}

LogTest *log_begin_test(Log *log, const LogFormat *format, void *table, int64_t line)
{
    LogTest *test = log->upcoming;
    log->upcoming = log_test_new(test->started);
    test->format = format;
    test->table = table;
    test->line = line;
    g_ptr_array_add(log->tests, test);
    return test;
}

static void add_fact(LogTest *test, Fact fact)
{
    /* Every rank repeats these, and a test has few. */
    enum { MAX_FACTS = 256 };
    for (guint i = 0; i < test->facts->len; i++) {
        const Fact *known = &g_array_index(test->facts, Fact, i);
        if (known->name == fact.name && known->text == fact.text)
            return;
    }
    if (test->facts->len < MAX_FACTS)
        g_array_append_val(test->facts, fact);
}

void log_test_note(LogTest *test, const char *name, const char *text)
{
    add_fact(test, fact_new(FACT_OBSERVED, name, text));
}

void log_test_note_host(LogTest *test, const char *host)
{
    Fact fact = fact_new(FACT_OBSERVED, "host", host);
    fact.host = fact.text;
    add_fact(test, fact);
}

/* "NCCL INFO NCCL_ALGO set by environment to Ring." */
static void read_setting(LogTest *test, const LogLine *line)
{
    const char *value = log_after(line, " set by environment to ");
    const char *name = log_word(line, log_find_word(line, "set") - 1);
    if (!value || !g_str_has_prefix(name, "NCCL_"))
        return;
    g_autofree char *text =
        g_strndup(value, strlen(value) - (g_str_has_suffix(value, ".") ? 1 : 0));
    add_fact(test, fact_new(FACT_REQUESTED, name, text));
}

static void read_surroundings(Log *log, const LogLine *line, bool taken)
{
    LogTest *last = test_from_end(log, 0);
    LogTest *owner = last && !last->closed ? last : log->upcoming;
    if (nccl_log_read(owner->nccl, line->text->str) == NCCL_LINE_INFO)
        read_setting(owner, line);

    int64_t date = log_date_of(line->text->str, taken);
    if (date == NO_VALUE)
        return;
    log->upcoming->started = date;
    if (last && (last->started == NO_VALUE || (!last->has_own_date && (taken || owner == last)))) {
        last->started = date;
        last->has_own_date = true;
    }
}

/* "srun: error: HOST: task 0: ..." or "... on node HOST exited on signal 11". */
static char *crashed_host(const LogLine *line)
{
    guint srun = log_find_word(line, "task");
    if (log_after(line, "srun: error: ") && srun < line->words->len)
        return word_as_host(log_word(line, srun - 1));
    guint mpirun = log_find_word(line, "exited");
    return g_str_equal(log_word(line, mpirun - 2), "node")
               ? word_as_host(log_word(line, mpirun - 1))
               : NULL;
}

static void watch_for_crash(Log *log, const LogLine *line)
{
    log->is_script |= line->number == 1 && g_str_has_prefix(line->text->str, "#!");
    if (log->is_script || *line->text->str == '#' || !log_is_crash(line))
        return;
    if (!log->early_crash)
        log->early_crash = text_intern(line->text->str);
    g_autofree char *host = log->crashed_host ? NULL : crashed_host(line);
    if (host)
        log->crashed_host = text_intern(host);
}

static bool read_line(Log *log, const LogLine *line, GError **error)
{
    LineUse use = LINE_FOREIGN;
    for (size_t i = 0; use == LINE_FOREIGN && i < G_N_ELEMENTS(formats); i++)
        use = formats[i]->read_line(log, line, error);
    if (use == LINE_FAILED)
        return false;
    read_surroundings(log, line, use == LINE_TAKEN);
    if (log->tests->len == 0)
        watch_for_crash(log, line);
    if (log->row_count <= MAX_IMPORTED_MEASUREMENTS && log->tests->len <= MAX_IMPORTED_RUNS)
        return true;
    return import_error(log->import, line->number, error,
                        "more than %d tests or %d rows, the limit for one input; split it",
                        MAX_IMPORTED_RUNS, MAX_IMPORTED_MEASUREMENTS);
}

static bool read_lines(Log *log, GError **error)
{
    Stream *stream = log->import->stream;
    g_autoptr(LogLine) line = log_line_new();
    for (;;) {
        char *raw = NULL;
        if (!stream_read_line(stream, &raw, error)) {
            /* A file that breaks a limit before any test shows may be anything at all. */
            if (log->tests->len == 0 && error && error_is(*error, ERROR_INPUT))
                (*error)->code = ERROR_UNSUPPORTED;
            return false;
        }
        if (!raw)
            return log->tests->len > 0 || log->early_crash ||
                   import_unrecognised(log->import, error);
        log_line_set(line, stream_line_number(stream), raw);
        if (line->words->len > 0 && !read_line(log, line, error))
            return false;
    }
}

/* What tests must share to be of one run. It never depends on a flag, so neither do ids. */
static char *describe_setting(const LogTest *test)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (guint i = 0; i < test->facts->len; i++) {
        const Fact *fact = &g_array_index(test->facts, Fact, i);
        g_autofree char *part = g_strconcat(fact->name, "=", fact->text, NULL);
        if (g_str_equal(fact->kind, FACT_REQUESTED) || g_str_equal(fact->name, "host") ||
            g_str_equal(fact->name, FACT_BENCHMARK_VERSION))
            g_ptr_array_add(parts, (gpointer)intern(part));
    }
    texts_sort_unique(parts);
    g_ptr_array_add(parts, (gpointer)test->format->origin);
    g_ptr_array_add(parts, NULL);
    return g_strjoinv("\n", (char **)parts->pdata);
}

static bool record_tests(const Log *log, GError **error)
{
    Run *run = NULL;
    g_autofree char *run_setting = NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < log->tests->len; i++) {
        LogTest *test = log->tests->pdata[i];
        rank_list_describe(test->ranks, test->facts);
        nccl_log_describe(test->nccl, test->facts);
        g_autofree char *setting = describe_setting(test);
        if (!run || !test->name || g_hash_table_contains(names, NULL) ||
            g_hash_table_contains(names, test->name) || !g_str_equal(setting, run_setting)) {
            run = import_add_run(log->import, test->format->origin, NULL, error);
            if (!run)
                return false;
            g_hash_table_remove_all(names);
            g_free(run_setting);
            run_setting = g_steal_pointer(&setting);
        }
        g_hash_table_add(names, (gpointer)test->name);
        if (run->started == NO_VALUE)
            run->started = test->started;
        for (guint j = 0; j < test->facts->len; j++)
            run_add_fact(run, &g_array_index(test->facts, Fact, j));
        if (!test->format->record(log->import, test, run, error))
            return false;
    }
    return true;
}

/* A job that died before its benchmark printed a word is a launch all the same. */
static bool record_crash(const Log *log, GError **error)
{
    Run *run = import_add_run(log->import, "log", NULL, error);
    if (!run)
        return false;
    run->started = log->upcoming->started;
    Fact host = fact_new(FACT_OBSERVED, "host", log->crashed_host);
    host.host = log->crashed_host;
    if (host.host)
        run_add_fact(run, &host);
    CaseKey key = case_key_blank();
    key.primitive = log->upcoming->command && !log->upcoming->commands_differ
                        ? log->upcoming->command
                        : UNKNOWN_PRIMITIVE;
    import_warn(log->import, NO_VALUE, "recorded as a failed run: %s", log->early_crash);
    return import_add_measurement(log->import, run_plan_case(run, &key),
                                  measurement_new(NO_VALUE, STATUS_FAILED, log->early_crash),
                                  error);
}

static bool read_log(Import *import, GError **error)
{
    g_autoptr(GPtrArray) tests = g_ptr_array_new_with_free_func(log_test_free);
    Log log = {.import = import, .tests = tests, .upcoming = log_test_new(NO_VALUE)};
    bool read = read_lines(&log, error) && (tests->len ? record_tests : record_crash)(&log, error);
    log_test_free(log.upcoming);
    return read;
}

/* The first table can come after any amount of other output, so only reading it all will tell. */
static Bid bid_log(const char *head)
{
    (void)head;
    return BID_POSSIBLE;
}

const Importer log_importer = {.bid = bid_log, .read = read_log};
