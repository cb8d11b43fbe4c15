#include "report/report.h"

#include "report/pages/parts/page.h"
#include "store/formats/text_file.h"

#include <math.h>

#define MAX_NOTE_LENGTH 20000

static const OptionSpec output_options[] = {
    OPTION_GROUP("The PDF"),
    {"output", 'o', "FILE", .help = "The PDF to write; an earlier report is replaced"},
    {"force", 0, NULL, .help = "Replace a file that ddlb-report did not write"},
    {0},
};

static const OptionSpec report_options[] = {
    {"title", 0, "TEXT", .help = "The title on the first page"},
    {"note", 0, "FILE", .help = "Plain text for the first page, such as your own conclusion"},
    {"paper", 0, "a4|letter", "The size of the pages", "a4", .takes = TAKES_CHOICE},
    {0},
};

const CommandSpec report_command = {
    .name = "ddlb-report",
    .purpose = "draw results and their verdicts as a PDF",
    .arguments = "-o FILE.pdf INPUT...",
    .summary = "Write a PDF that compares, ranks or summarises results, or follows them over time.",
    .examples =
        "Examples:\n"
        "  ddlb-report -o review.pdf before.h5 after.h5\n"
        "  ddlb-report -o review.pdf all.h5 --by virtualization --baseline bare_metal\n"
        "  ddlb-report -o fleet.pdf --outliers host logs/\n"
        "  ddlb-report -o clusters.pdf --best cluster --note conclusion.txt all.h5\n"
        "  ddlb-report -o summary.pdf run.h5\n"
        "  ddlb-report -o trend.pdf --history nightly.h5\n"
        "\n"
        "The verdicts are ddlb-compare's. With SOURCE_DATE_EPOCH set, the same input gives\n"
        "the same bytes.\n"
        "\n"
        "Exit status: 0 once the PDF is written, whatever it says; 2 for bad usage or input.",
    .options = (const OptionSpec *const[]){output_options, report_options, inquiry_options,
                                           INPUT_OPTIONS, NULL},
};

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

/* A paragraph ends at an empty line, and before an item of a list. */
static bool read_note(Report *report, const char *path, GError **error)
{
    g_auto(GStrv) lines = path ? text_file_lines(path, TRUE, error) : NULL;
    if (!lines)
        return !path;
    g_autofree char *joined = g_strjoinv("\n", lines);
    g_autofree char *text = g_utf8_make_valid(g_strstrip(joined), -1);
    if (!*text || g_utf8_strlen(text, -1) > MAX_NOTE_LENGTH)
        return error_false(error, ERROR_INPUT, "--note: '%s' must hold 1 to %d characters", path,
                           MAX_NOTE_LENGTH);
    report->note =
        g_regex_split_simple("\\n{2,}|\\n(?=([-*]|\\d+[.)]) )", text, G_REGEX_NO_AUTO_CAPTURE, 0);
    for (char **paragraph = report->note; *paragraph; paragraph++)
        g_strdelimit(*paragraph, "\n\t", ' ');
    return true;
}

static bool choose_look(Report *report, const Options *options, GError **error)
{
    const Paper papers[] = {PAPER_A4, PAPER_LETTER};
    report->paper = papers[options_choice(options, "paper")];

    const char *title = options_value(options, "title");
    report->title = g_strdup(title && *title ? title : front_for(report->kind)->title);
    return choose_date(&report->created, error) &&
           read_note(report, options_value(options, "note"), error);
}

static void name_cases(Report *report)
{
    g_autoptr(GPtrArray) cases = views_cases(report->views);
    report->names = names_new(cases);
    report->largest_change = 1;
    report->pen_numbers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < cases->len; i++) {
        gpointer impl = (gpointer)((const CaseResult *)cases->pdata[i])->key.impl;
        if (!g_hash_table_contains(report->pen_numbers, impl))
            g_hash_table_insert(report->pen_numbers, impl,
                                GUINT_TO_POINTER(g_hash_table_size(report->pen_numbers)));
        double ratio = ((const CaseResult *)cases->pdata[i])->ratio;
        if (isnormal(ratio))
            report->largest_change = fmax(report->largest_change, fmax(ratio, 1 / ratio));
    }
}

static void add_options(GString *line, const Options *options, const OptionSpec *table)
{
    for (const OptionSpec *option = table; option->name; option++) {
        if (!option->value && !option_is_group(option) && options_given(options, option->name))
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
    add_options(shared, options, inquiry_options);
    add_options(shared, options, shape_options);
    add_options(shared, options, path_options);
    for (const char *const *path = options_arguments(options); *path; path++)
        text_append_shell_word(shared, *path);
    report->analysis_words = g_string_free(shared, false);
    report->inputs = g_strjoinv(", ", (char **)options_arguments(options));
}

Report *report_new(const Options *options, GError **error)
{
    g_autoptr(Report) report = g_new0(Report, 1);
    Analysis *analysis = report->analysis = inquiry_answer(options, QUESTION_SUMMARY, error);
    if (!analysis)
        return NULL;
    report->kind = analysis->question == QUESTION_HEALTH ? QUESTION_SUMMARY : analysis->question;
    report->threshold = analysis->threshold;
    report->views = analysis_views(analysis);
    report->answers = answers_new(analysis, FOR_PDF);
    answers_sort_worst_first(report->answers);
    if (!choose_look(report, options, error))
        return NULL;
    report->sources = sources_new(analysis->paths, analysis->selections, error);
    if (!report->sources)
        return NULL;
    name_cases(report);
    recall_command(report, options);
    return g_steal_pointer(&report);
}

void report_free(Report *report)
{
    g_free(report->title);
    g_strfreev(report->note);
    g_clear_pointer(&report->created, g_date_time_unref);
    g_clear_pointer(&report->answers, g_ptr_array_unref);
    g_clear_pointer(&report->pen_numbers, g_hash_table_unref);
    g_clear_pointer(&report->names, names_free);
    g_clear_pointer(&report->analysis, analysis_free);
    g_clear_pointer(&report->sources, g_ptr_array_unref);
    g_free(report->inputs);
    g_free(report->analysis_words);
    g_free(report->report_words);
    g_free(report);
}
