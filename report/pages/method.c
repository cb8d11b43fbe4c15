#include "report/pages/parts/front.h"
#include "store/base/program.h"
#include "store/base/text.h"
#include "store/present/wording.h"

#define MAX_LAUNCHES 12

static const struct {
    Question kinds;
    const char *text;
} paragraphs[] = {
    {QUESTION_ANY,
     "An iteration's time is its slowest rank's. A launch's time for a case is the median over its "
     "iterations, and then over its rounds; where an input has only means, means are used "
     "throughout that case. Iterations of one launch are not independent, and launches differ "
     "more than iterations do, so the launch is the sample. Launches are combined by their "
     "geometric mean."},
    {QUESTION_COMPARISON,
     "A case has regressed or improved when its time has moved by more than the threshold, with "
     "false discoveries held to 5% over all cases. It is suspect when it looks slower but needs "
     "more launches, not slower when its upper bound is under the threshold, and otherwise "
     "inconclusive. Each end of an interval is a one-sided 95% bound. With one launch on a side a "
     "verdict is provisional, and proof takes neighbouring sizes that move together. What looks "
     "seriously slower without proof, or was disturbed by other processes, must be measured again. "
     "The mean of many cases is tested too, over the whole sweep and its broad parts. Where both "
     "sides ran on the same hosts, each is compared with itself. The manual's page on the decision "
     "rule gives the details."},
    {QUESTION_FLEET,
     "Each job ran on its own host, pair of hosts or devices. It is slow if, in some range of "
     "sizes, it lags the healthy jobs on like hardware by more than the threshold and their own "
     "spread allow. The suspects are the fewest parts that explain the slow and failed jobs. One "
     "that too few launches accuse is provisional. A rule is judged on the median launch of each "
     "job's newest night, with no tolerance."},
    {QUESTION_RANKING,
     "A value is ruled out in a case when another beats it in a one-sided t-test on the launches, "
     "at 1.5% shared among its rivals. All others are the fastest, or tied for it. The order over "
     "all is by the geometric mean of the times in the cases that the values share, so each case "
     "counts alike. Each end of an interval is a one-sided 95% bound. The threshold plays no "
     "part."},
    {QUESTION_HISTORY,
     "The launches of one night are one point. What all cases share, and what is each case's own, "
     "are cut into level or evenly sloping pieces. A cut or a slope must explain more than the "
     "noise between nights would, allowing for all that was searched. A jump beyond the threshold "
     "is a step, and any other change beyond it is drift. A slower change is firm once the nights "
     "as "
     "they were measured bear it out, allowing for their correlation and their hosts. Times at "
     "first and now are fitted."},
    {QUESTION_ANY & ~QUESTION_HISTORY,
     "TFLOP/s counts the multiplication that one device does. Bus bandwidth is as nccl-tests "
     "defines it."},
};

static void draw_commands(Document *document, const Report *report)
{
    document_heading(document, LEVEL_TOPIC, "To reproduce this report", NULL);
    g_autofree char *own = g_strconcat("ddlb-report -o report.pdf", report->report_words,
                                       report->analysis_words, NULL);
    g_autofree char *verdicts = g_strconcat("ddlb-compare", report->analysis_words, NULL);
    document_item(document, "$", COLOUR_GREY, own, ALL_LINES);
    if (report->kind != QUESTION_SUMMARY)
        document_item(document, "$", COLOUR_GREY, verdicts, ALL_LINES);
    g_autofree char *date = g_date_time_format(report->created, "%Y-%m-%d at %H:%M UTC");
    document_paragraph(document, STYLE_NOTE,
                       "Made by version %s on %s. Set SOURCE_DATE_EPOCH=%" G_GINT64_FORMAT
                       " to get the same bytes.",
                       program_version(), date, g_date_time_to_unix(report->created));
}

/* The stored command without what names or replaces its outputs; NULL if it is not ours. It is
 * quoted anew, since a store may come from anybody. */
static const char *command_to_paste(const char *stored)
{
    static const char *const modes[] = {"--append", "--force", "--resume", NULL};
    static const char *const outputs[] = {"-o",      "--output", "--output-csv",
                                          "--trace", "--run",    NULL};
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(stored, NULL, &words, NULL))
        return NULL;
    g_autoptr(GString) line = g_string_new("ddlb-run -o 'again-{timestamp}.h5'");
    for (char **word = words + 1; *word; word++) {
        g_autofree char *name =
            g_strndup(*word, g_str_has_prefix(*word, "-o") ? 2 : strcspn(*word, "="));
        if (g_strv_contains(outputs, name))
            word += g_str_equal(name, *word) && word[1];
        else if (!g_strv_contains(modes, name))
            text_append_shell_word(line, *word);
    }
    return intern(line->str);
}

static void draw_launches(Document *document, const Report *report)
{
    g_autoptr(GPtrArray) runs = report_runs(report);
    for (guint i = 0; i < report->views->len; i++) {
        const Comparison *comparison = ((const View *)report->views->pdata[i])->comparison;
        if (comparison)
            g_ptr_array_extend(runs, comparison->baseline.runs, NULL, NULL);
    }
    g_autoptr(GPtrArray) commands = runs_fact_texts(runs, FACT_EVENT, "command_line");
    for (guint i = 0; i < commands->len; i++)
        commands->pdata[i] = (gpointer)command_to_paste(commands->pdata[i]);
    texts_sort_unique(commands);
    g_ptr_array_remove(commands, NULL);
    guint shown = MIN(commands->len, MAX_LAUNCHES);
    document_heading(document, LEVEL_TOPIC, "To measure again",
                     "Start these with the ranks and settings that the environment lists. Each "
                     "writes a new file.");
    for (guint i = 0; i < shown; i++)
        document_item(document, "$", COLOUR_GREY, commands->pdata[i], ALL_LINES);
    document_left_out(document, commands->len - shown, "command",
                      "in the inputs; see ddlb-store show.");
}

static int by_bytes(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* What `sha256sum FILE... | cut -c1-64 | sort | sha256sum` prints. */
static void draw_digest(Document *document, const GPtrArray *sources)
{
    g_autoptr(GPtrArray) sums = g_ptr_array_new();
    for (guint i = 0; i < sources->len; i++)
        if (((const Source *)sources->pdata[i])->sha256)
            g_ptr_array_add(sums, ((const Source *)sources->pdata[i])->sha256);
    g_ptr_array_sort(sums, by_bytes);
    g_autofree char *joined = texts_join(sums, "\n");
    g_autofree char *lines = g_strconcat(joined, "\n", NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, lines, -1);
    if (sums->len)
        document_paragraph(document, STYLE_NOTE,
                           "The SHA-256 of the sorted SHA-256 sums of the %u input file%s is %s.",
                           sums->len, text_plural(sums->len), digest);
    document_left_out(document, sources->len - sums->len, "input", "from a stream, and not in it.");
}

static void draw(const PageContext *context)
{
    for (size_t i = 0; i < G_N_ELEMENTS(paragraphs); i++)
        if (paragraphs[i].kinds & context->report->kind)
            document_paragraph(context->document, STYLE_BODY, "%s", paragraphs[i].text);
    draw_commands(context->document, context->report);
    draw_digest(context->document, context->report->sources);
    draw_launches(context->document, context->report);
}

const Page method_page = {.title = "Appendix: Method", .kinds = QUESTION_ANY, .draw = draw};
