#include "store/formats/import/log.h"

#include "store/base/host_list.h"
#include "store/base/text.h"
#include "store/formats/import/log_date.h"
#include "store/formats/import/log_prefix.h"
#include "store/formats/import/nccl_table.h"

static const LogFormat *const formats[] = {&imb_log_format, &ucc_log_format, &nccl_log_format,
                                           &osu_log_format};

#define MAX_LABELS 20000

static LogTest *log_test_new(int64_t started)
{
    LogTest *test = g_new(LogTest, 1);
    *test = (LogTest){
        .started = started,
        .stamp = NO_VALUE,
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
    g_clear_pointer(&test->variables, g_ptr_array_unref);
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
    test->variables = log_context_variables(log->context);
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
    add_fact(test, fact_of_host(host));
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

static void read_job_event(Log *log, JobEvent event)
{
    LogTest *last = test_from_end(log, 0);
    if (last && event.started != NO_VALUE && !last->has_own_date) {
        last->started = event.started;
        last->has_own_date = true;
    }
    const char **failure = last ? &last->job_failure : &log->job_failure;
    *failure = *failure ? *failure : event.failure;
}

static void read_surroundings(Log *log, const LogLine *line, bool taken)
{
    LogTest *last = test_from_end(log, 0);
    LogTest *owner = last && !last->closed ? last : log->upcoming;
    if (nccl_log_read(owner->nccl, line->text->str) == NCCL_LINE_INFO)
        read_setting(owner, line);
    if (!taken)
        read_job_event(log, log_context_read(log->context, line));

    int64_t date = log_date_of(line->text->str, taken);
    if (date == NO_VALUE)
        return;
    log->upcoming->started = date;
    if (last && (last->started == NO_VALUE || (!last->has_own_date && (taken || owner == last)))) {
        last->started = date;
        last->has_own_date = true;
    }
}

/* In what launchers and libraries say of a job's processes. */
static void read_early_hosts(const LogLine *line, GPtrArray *hosts)
{
    static GRegex *names;
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex_once(&names,
                                  "(?|srun: error: (\\S+): tasks? |on node (\\S+) exited|"
                                  "(?:STEP|JOB) [\\d.]+ ON (\\S+) CANCELLED|"
                                  "^([\\w.-]+):\\d+:\\d+ \\[\\d+\\] .*NCCL |"
                                  "^\\[([A-Za-z][\\w.-]*):\\d+\\] |^ *(\\S+): Test \\w+ failure)"),
                       line->text->str, 0, &match))
        return;
    g_autofree char *list = g_match_info_fetch(match, 1);
    g_autofree char *host = strchr(list, '[') ? g_strdup(list) : word_as_host(list);
    guint before = hosts->len;
    if (host && !host_list_expand(host, MAX_LOGGED_HOSTS, hosts, NULL))
        g_ptr_array_set_size(hosts, (gint)before);
}

static void watch_for_crash(Log *log, const LogLine *line)
{
    log->is_script |= line->number == 1 && g_str_has_prefix(line->text->str, "#!");
    if (log->is_script || *line->text->str == '#')
        return;
    if (!log->early_crash && log_is_crash(line))
        log->early_crash = text_intern(line->text->str);
    read_early_hosts(line, log->early_hosts);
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

/* A file in which pdsh or srun -l has interleaved several jobs is a Log for each label. */
typedef struct {
    GPtrArray *logs; /* the first takes all lines of no other */
    GHashTable *by_label;
    bool has_numeric_labels; /* rather than line numbers */
    int64_t row_count;
    bool had_prefix; /* the last line */
    int64_t stamp;   /* the newest time that a prefix gave */
} Logs;

static Log *add_log(Logs *logs, Import *import, LogContext *context)
{
    Log *log = g_new(Log, 1);
    *log =
        (Log){import, context, .tests = g_ptr_array_new_with_free_func(log_test_free),
              .early_hosts = g_ptr_array_new(),
              .upcoming = log_test_new(
                  logs->logs->len ? ((Log *)logs->logs->pdata[0])->upcoming->started : NO_VALUE)};
    g_ptr_array_add(logs->logs, log);
    return log;
}

static void log_free(gpointer data)
{
    Log *log = data;
    g_ptr_array_unref(log->tests);
    log_test_free(log->upcoming);
    g_ptr_array_unref(log->early_hosts);
    g_free(log);
}

/* A label at which a benchmark announces itself is a job of its own. */
static Log *log_for(Logs *logs, const char *label, const char *text)
{
    static GRegex *opening;
    Log *first = logs->logs->pdata[0];
    Log *own = label ? g_hash_table_lookup(logs->by_label, label) : first;
    if (own || logs->logs->len == MAX_LABELS ||
        !g_regex_match(
            regex_once(&opening,
                       "# (nThread|Collective test starting|[nr]ccl-tests version|OSU |Intel)"),
            text, 0, NULL))
        return own;
    own = first->label ? add_log(logs, first->import, first->context) : first;
    own->label = text_intern(label);
    g_hash_table_insert(logs->by_label, (gpointer)own->label, own);
    return own;
}

/* Sets the line to what the program itself wrote, and gives the Log that it belongs to. A host's
 * name is a label only if pdsh put it there, as its opening line shows. */
static Log *unwrap(Logs *logs, LogLine *line, int64_t number, char *raw)
{
    static GRegex *host;
    size_t length = log_prefix_length(raw, logs->had_prefix);
    g_autofree char *prefix = length ? g_strndup(raw, length) : NULL;
    int64_t stamp = prefix ? log_date_of(prefix, true) : NO_VALUE;
    logs->stamp = stamp == NO_VALUE ? logs->stamp : stamp;
    logs->had_prefix = length > 0;
    raw += length;
    length = log_label_length(raw, logs->has_numeric_labels);
    g_autofree char *label = length ? g_strstrip(g_strndup(raw, length)) : NULL;
    log_line_set(line, number, raw + length);
    bool names_host =
        !label && g_str_has_suffix(log_word(line, 0), ":") &&
        g_regex_match(regex_once(&host, "^[A-Za-z][\\w.-]*:$"), log_word(line, 0), 0, NULL);
    Log *own = log_for(logs, names_host ? log_word(line, 0) : label, line->text->str);
    if (own && names_host && !log_is_crash(line)) {
        g_autofree char *rest = g_strdup(log_text_from(line, 1));
        log_line_set(line, number, rest);
    }
    own = own ? own : logs->logs->pdata[0];
    own->upcoming->stamp = logs->stamp;
    return own;
}

static bool is_job_log(const Log *log)
{
    if (log->import->hints->takes_job_logs)
        nccl_log_describe(log->upcoming->nccl, log->upcoming->facts);
    for (guint i = 0; log->import->hints->takes_job_logs && i < log->upcoming->facts->len; i++)
        if (g_str_equal(g_array_index(log->upcoming->facts, Fact, i).name, "network"))
            return true;
    return false;
}

static bool read_lines(Logs *logs, GError **error)
{
    const Log *first = logs->logs->pdata[0];
    Stream *stream = first->import->stream;
    g_autoptr(LogLine) line = log_line_new();
    for (;;) {
        char *raw = NULL;
        if (!stream_read_line(stream, &raw, error)) {
            /* A file that breaks a limit before any test shows may be anything at all. */
            if (first->tests->len == 0 && error && error_is(*error, ERROR_INPUT))
                (*error)->code = ERROR_UNSUPPORTED;
            return false;
        }
        if (!raw)
            return first->tests->len > 0 || first->early_crash || logs->logs->len > 1 ||
                   is_job_log(first) || import_unrecognised(first->import, error);
        Log *log = unwrap(logs, line, stream_line_number(stream), raw);
        log->row_count = logs->row_count;
        if (line->words->len > 0 && !read_line(log, line, error))
            return false;
        logs->row_count = log->row_count;
    }
}

JobSize log_test_size(Import *import, const LogTest *test)
{
    JobSize size = rank_list_size(test->ranks);
    const LoggedCommand *command = test->started_by;
    size.ranks = size.ranks == NO_VALUE && command ? command->processes : size.ranks;
    size.nodes = import_nodes(import, test->line,
                              size.nodes == NO_VALUE && command ? command->nodes : size.nodes);
    InputHints known = {.ranks = size.ranks == NO_VALUE ? import->hints->ranks : size.ranks,
                        .nodes = size.nodes,
                        .ranks_per_node = import->hints->ranks_per_node};
    input_hints_complete(&known);
    size.ranks = known.ranks;
    size.nodes = known.nodes;
    return size;
}

/* The first value of a name counts: NCCL's own word, then the command's, then the shell's. */
static void add_variables(LogTest *test, const GPtrArray *variables)
{
    for (guint v = variables->len; v-- > 0;) {
        g_auto(GStrv) sides = g_strsplit(variables->pdata[v], "=", 2);
        bool is_known = false;
        for (guint i = 0; i < test->facts->len; i++)
            is_known |= g_str_equal(g_array_index(test->facts, Fact, i).name, sides[0]);
        if (!is_known)
            add_fact(test, fact_new(FACT_REQUESTED, sides[0], sides[1]));
    }
}

static void add_context(const Log *log, guint index)
{
    LogTest *test = log->tests->pdata[index];
    const LogTest *previous = index > 0 ? log->tests->pdata[index - 1] : NULL;
    const LogTest *next = index + 1 < log->tests->len ? log->tests->pdata[index + 1] : NULL;
    test->started_by =
        log_context_command(log->context, (TestPlace){test->format->program_mark, test->primitive,
                                                      previous ? previous->line : 0, test->line,
                                                      next ? next->line : G_MAXINT64});
    if (test->started_by)
        add_variables(test, test->started_by->variables);
    add_variables(test, test->variables);
    if (test->started_by && test->format == &nccl_log_format)
        nccl_describe_options(test->started_by->arguments, test->facts);
    if (!next && !test->job_failure)
        test->job_failure = log->job_failure;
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
    for (guint i = 0; i < test->ranks->len; i++)
        g_ptr_array_add(parts, (gpointer)g_array_index(test->ranks, LoggedRank, i).host);
    if (test->started_by && test->ranks->len == 0)
        g_ptr_array_extend(parts, test->started_by->hosts, NULL, NULL);
    texts_sort_unique(parts);
    g_ptr_array_add(parts, (gpointer)test->format->origin);
    g_ptr_array_add(parts, NULL);
    return g_strjoinv("\n", (char **)parts->pdata);
}

static bool record_tests(const Log *log, bool is_one_of_many, GError **error)
{
    Run *run = NULL;
    g_autofree char *run_setting = NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < log->tests->len; i++) {
        LogTest *test = log->tests->pdata[i];
        add_context(log, i);
        g_autofree char *host = is_one_of_many && log->label ? word_as_host(log->label) : NULL;
        if (host && test->ranks->len == 0)
            log_test_note_host(test, host);
        nccl_log_describe(test->nccl, test->facts);
        nccl_log_take_choices(test->nccl, test->facts);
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
            run->started = test->started == NO_VALUE ? test->stamp : test->started;
        for (guint j = 0; j < test->facts->len; j++)
            run_add_fact(run, &g_array_index(test->facts, Fact, j));
        if (!test->format->record(log->import, test, run, error))
            return false;
        rank_list_describe(test->ranks, run);
        g_autoptr(GPtrArray) known = run_fact_texts(run, NULL, "host");
        if (test->started_by && known->len == 0)
            run_add_hosts(run, test->started_by->hosts);
    }
    return true;
}

/* A job that died before its benchmark printed a word is a launch all the same, and so is one that
 * was no benchmark. */
static bool record_without_table(const Log *log, GError **error)
{
    Run *run = import_add_run(log->import, "log", NULL, error);
    if (!run)
        return false;
    run->started =
        log->upcoming->started == NO_VALUE ? log->upcoming->stamp : log->upcoming->started;
    const LoggedCommand *command = log_context_only_command(log->context);
    run_add_hosts(run, command && command->hosts->len ? command->hosts : log->early_hosts);
    g_autoptr(GPtrArray) exported = log_context_variables(log->context);
    if (command)
        add_variables(log->upcoming, command->variables);
    add_variables(log->upcoming, exported);
    for (guint i = 0; i < log->upcoming->facts->len; i++)
        run_add_fact(run, &g_array_index(log->upcoming->facts, Fact, i));
    CaseKey key = case_key_blank();
    key.primitive = UNKNOWN_PRIMITIVE;
    if (!log->early_crash)
        return import_add_measurement(
            log->import, run_plan_case(run, &key),
            measurement_new(NO_VALUE, STATUS_UNSUPPORTED, "the log has no table"), error);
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
    g_autoptr(LogContext) context = log_context_new();
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(log_free);
    g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);
    size_t size = 0;
    const char *start = stream_head(import->stream, &size);
    g_autofree char *head = g_utf8_make_valid(start, (gssize)size);
    Logs logs = {all, by_label, .has_numeric_labels = log_has_numeric_labels(head),
                 .stamp = NO_VALUE};
    const Log *first = add_log(&logs, import, context);
    if (!read_lines(&logs, error))
        return false;
    if (first->tests->len == 0 && all->len == 1)
        return record_without_table(first, error);
    if (all->len > 1 && !g_ascii_isalpha(*first->label))
        import_warn(import, NO_VALUE, INDEPENDENT_JOBS);
    for (guint i = 0; i < all->len; i++)
        if (!record_tests(all->pdata[i], all->len > 1, error))
            return false;
    return true;
}

/* The first table can come after any amount of other output, so only reading it all will tell. */
static Bid bid_log(const char *head)
{
    (void)head;
    return BID_POSSIBLE;
}

const Importer log_importer = {.bid = bid_log, .read = read_log};
