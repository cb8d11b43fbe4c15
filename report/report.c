#include "report/report.h"

#include "store/import/input.h"

#include <math.h>

static const OptionSpec output_options[] = {
    {"output", 'o', "FILE", "The PDF to write; an earlier report is replaced"},
    {"force", 0, NULL, "Replace a file that ddlb-report did not write"},
    {0},
};

static const OptionSpec report_options[] = {
    {"history", 0, NULL, "Plot each case over the runs, and find steps and drift"},
    {"title", 0, "TEXT", "The title on the first page"},
    {"paper", 0, "a4|letter", "The size of the pages (default: a4)"},
    {0},
};

const CommandSpec report_command = {
    .name = "ddlb-report",
    .arguments = "-o FILE.pdf INPUT...",
    .summary = "Write a PDF that compares results, summarises one input, or follows it over time.",
    .examples =
        "Examples:\n"
        "  ddlb-report -o review.pdf before.h5 after.h5\n"
        "  ddlb-report -o review.pdf all.h5 --by virtualization --baseline bare_metal\n"
        "  ddlb-report -o fleet.pdf --outliers host logs/\n"
        "  ddlb-report -o summary.pdf run.h5\n"
        "  ddlb-report -o trend.pdf --history nightly.h5\n"
        "\n"
        "The verdicts are ddlb-compare's. With SOURCE_DATE_EPOCH set, the same input gives\n"
        "the same bytes.\n"
        "\n"
        "Exit codes: 0 once the PDF is written, whatever it says; 2 for bad usage or input.",
    .options = (const OptionSpec *const[]){output_options, report_options, analysis_options,
                                           input_options, NULL},
};

/* The first of the options that mean nothing without a baseline or a fleet, or NULL. */
static const char *comparing_option(const Options *options)
{
    static const char *const names[] = {"outliers", "by", "baseline", "within", "ignore"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (options_given(options, names[i]))
            return names[i];
    return NULL;
}

static bool choose_kind(const Options *options, ReportKind *kind, GError **error)
{
    const char *const *paths = options_arguments(options);
    const char *comparing = comparing_option(options);
    if (!paths[0])
        return error_false(error, ERROR_INPUT,
                           "no input; name one to summarise, or a baseline and a candidate");
    if (options_given(options, "history") && comparing)
        return error_false(error, ERROR_INPUT,
                           "--history does not take --%s; choose runs with --where or --latest",
                           comparing);
    *kind = options_given(options, "history")    ? REPORT_HISTORY
            : options_given(options, "outliers") ? REPORT_FLEET
            : comparing || paths[1]              ? REPORT_COMPARISON
                                                 : REPORT_SUMMARY;
    return true;
}

static bool choose_date(GDateTime **date, GError **error)
{
    const gint64 end_of_9999 = 253402300799;
    const char *epoch = g_getenv("SOURCE_DATE_EPOCH");
    gint64 seconds = g_get_real_time() / G_USEC_PER_SEC;
    if (epoch && *epoch && !g_ascii_string_to_signed(epoch, 10, 0, end_of_9999, &seconds, NULL))
        return error_false(error, ERROR_INPUT,
                           "SOURCE_DATE_EPOCH is '%s'; set it to whole seconds since 1970", epoch);
    *date = g_date_time_new_from_unix_utc(seconds);
    return true;
}

static bool choose_look(Report *report, const Options *options, GError **error)
{
    const Paper papers[] = {PAPER_A4, PAPER_LETTER};
    int paper = 0;
    if (!options_choice(options, "paper", (const char *[]){"a4", "letter", NULL}, &paper, error))
        return false;
    report->paper = papers[paper];

    const char *title = options_value(options, "title");
    report->title = g_strdup(title && *title                     ? title
                             : report->kind == REPORT_COMPARISON ? "Performance comparison"
                             : report->kind == REPORT_SUMMARY    ? "Performance summary"
                             : report->kind == REPORT_HISTORY    ? "Performance history"
                                                                 : "Fleet check");
    return choose_date(&report->created, error);
}

static bool analyse(Report *report, const Options *options, GError **error)
{
    Analysis *analysis = report->analysis = analysis_new(options, error);
    if (!analysis)
        return false;
    report->selections = g_ptr_array_ref(analysis->selections);
    report->warnings = g_ptr_array_ref(analysis->warnings);
    report->views = report->kind == REPORT_FLEET
                        ? views_of_selection(analysis->selections->pdata[0], SIZE_MAX)
                        : g_ptr_array_new_with_free_func((GDestroyNotify)view_free);
    for (guint i = 0; i < analysis->comparisons->len; i++)
        g_ptr_array_add(report->views, view_of_comparison(analysis->comparisons->pdata[i]));
    return true;
}

static bool read_alone(Report *report, const Options *options, GError **error)
{
    int64_t latest = G_MAXINT;
    if (!options_integer(options, "latest", 1, G_MAXINT, &latest, error))
        return false;
    Selection *selection = selection_read(options_arguments(options), options, error);
    if (!selection)
        return false;
    report->selections = g_ptr_array_new_with_free_func((GDestroyNotify)selection_free);
    g_ptr_array_add(report->selections, selection);
    report->warnings = g_ptr_array_ref(selection->dataset->warnings);

    bool is_history = report->kind == REPORT_HISTORY;
    if ((is_history || options_given(options, "latest")) &&
        !selected_runs_check_dated(selection->runs, is_history ? "--history" : "--latest", error))
        return false;
    report->views = views_of_selection(selection, (size_t)latest);
    for (guint i = 0; is_history && i < report->views->len; i++)
        g_ptr_array_add(report->histories, history_new(report->views->pdata[i], report->threshold));
    return true;
}

static void survey_cases(Report *report)
{
    g_autoptr(GPtrArray) cases = views_cases(report->views);
    report->names = names_new(cases);
    report->largest_change = 1;
    for (guint i = 0; i < cases->len; i++) {
        double ratio = ((const CaseResult *)cases->pdata[i])->ratio;
        if (isnormal(ratio))
            report->largest_change = fmax(report->largest_change, fmax(ratio, 1 / ratio));
    }
}

static void add_options(GString *line, const Options *options, const OptionSpec *table)
{
    for (const OptionSpec *option = table; option->name; option++) {
        if (!option->value && options_given(options, option->name))
            g_string_append_printf(line, " --%s", option->name);
        if (!option->value)
            continue;
        for (const char *const *value = options_values(options, option->name); *value; value++) {
            g_string_append_printf(line, " --%s", option->name);
            text_append_shell_word(line, *value);
        }
    }
}

/* The output's name is left out, so that it does not change the bytes. */
static void recall_command(Report *report, const Options *options)
{
    GString *own = g_string_new(NULL);
    add_options(own, options, report_options);
    report->report_words = g_string_free(own, false);

    GString *shared = g_string_new(NULL);
    add_options(shared, options, analysis_options);
    add_options(shared, options, input_options);
    for (const char *const *path = options_arguments(options); *path; path++)
        text_append_shell_word(shared, *path);
    report->analysis_words = g_string_free(shared, false);
    report->inputs = g_strjoinv(", ", (char **)options_arguments(options));
}

Report *report_new(const Options *options, GError **error)
{
    g_autoptr(Report) report = g_new0(Report, 1);
    report->histories = g_ptr_array_new_with_free_func((GDestroyNotify)history_free);
    if (!choose_kind(options, &report->kind, error) || !choose_look(report, options, error) ||
        !analysis_parse_threshold(options, &report->threshold, error))
        return NULL;
    bool compares = report->kind & (REPORT_COMPARISON | REPORT_FLEET);
    if (!(compares ? analyse : read_alone)(report, options, error))
        return NULL;
    report->sources = sources_new(options_arguments(options), report->selections, error);
    if (!report->sources)
        return NULL;
    survey_cases(report);
    recall_command(report, options);
    return g_steal_pointer(&report);
}

void report_free(Report *report)
{
    g_free(report->title);
    g_clear_pointer(&report->created, g_date_time_unref);
    g_clear_pointer(&report->histories, g_ptr_array_unref);
    g_clear_pointer(&report->views, g_ptr_array_unref);
    g_clear_pointer(&report->names, names_free);
    g_clear_pointer(&report->warnings, g_ptr_array_unref);
    g_clear_pointer(&report->selections, g_ptr_array_unref);
    g_clear_pointer(&report->analysis, analysis_free);
    g_clear_pointer(&report->sources, g_ptr_array_unref);
    g_free(report->inputs);
    g_free(report->analysis_words);
    g_free(report->report_words);
    g_free(report);
}
