/* For a pull-request comment, which GitHub limits to 65,536 characters. */
#include "store/present/answer.h"
#include "store/present/digest.h"
#include "store/present/format.h"
#include "store/present/rate.h"

#define MAX_CHARACTERS 60000
#define MAX_ROWS 20
#define MAX_CELL_LENGTH 200
#define MAX_SENTENCE_LENGTH 1000

/* An underscore inside a word is no emphasis, and names such as all_gather stay searchable. */
static bool is_inside_word(const char *text, const char *at)
{
    return at > text && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
}

/* Users' text can start no markup, and no link or mention: a word joiner breaks those up. */
static void append_text(GString *page, const char *text, size_t limit)
{
    g_autofree char *printable = text_printable(text);
    g_autofree char *clipped = text_clip(printable, limit);
    for (const char *at = clipped; *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&')
            g_string_append(page, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else if (strchr("\\`*[]|~$#", *at) || (*at == '_' && !is_inside_word(clipped, at)))
            g_string_append_printf(page, "\\%c", *at);
        else
            g_string_append_c(page, *at);
        if (*at == '@' || *at == '#' || g_str_has_prefix(at, "://") ||
            (at - clipped >= 2 && g_ascii_strncasecmp(at - 2, "www.", strlen("www.")) == 0))
            g_string_append(page, "&#8288;");
    }
}

/* Adds a cell and frees `text`. */
static void take_cell(GString *page, char *text)
{
    g_string_append_c(page, ' ');
    append_text(page, text, MAX_CELL_LENGTH);
    g_string_append(page, " |");
    g_free(text);
}

static void append_heading(GString *page, const char *level, const char *word, const char *headline)
{
    g_string_append_printf(page, "%s%s %s: ", page->len ? "\n" : "", level, word);
    append_text(page, headline, MAX_SENTENCE_LENGTH);
    g_string_append(page, "\n\n");
}

static void append_item(GString *page, const char *title, const char *text)
{
    g_string_append_printf(page, "- **%s:** ", title);
    append_text(page, text, MAX_SENTENCE_LENGTH);
    g_string_append_c(page, '\n');
}

static void append_findings(GString *page, const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        append_item(page, finding_kind_titles[finding->kind], finding->text);
    }
}

static void append_side(GString *page, const char *title, const Side *side)
{
    g_autofree char *runs = side_describe(side);
    g_autofree char *text = g_strdup_printf("%s (%s)", side->name, runs);
    append_item(page, title, text);
}

static void append_remainder(GString *page, size_t count, const char *noun)
{
    if (count)
        g_string_append_printf(page, "\n%zu more %s%s left out; `--format csv` lists all.\n", count,
                               noun, count == 1 ? " is" : "s are");
}

static void append_cases(GString *page, const Comparison *comparison)
{
    g_string_append(page,
                    "\n| Verdict | Case | Size | Baseline | Candidate | Change | 90% interval "
                    "| Bandwidth | Notes |\n|---|---|--:|--:|--:|--:|---|---|---|\n");
    g_autoptr(GPtrArray) cases = cases_to_show(comparison, MAX_ROWS);
    for (guint i = 0; i < cases->len; i++) {
        const CaseResult *result = cases->pdata[i];
        g_string_append_printf(page, result->verdict <= VERDICT_MISSING ? "| **%s** |" : "| %s |",
                               verdict_names[result->verdict]);
        take_cell(page, series_describe(&result->key));
        take_cell(page, case_key_size_text(&result->key));
        take_cell(page, duration_format(result->baseline.time_us));
        take_cell(page, duration_format(result->candidate.time_us));
        take_cell(page, ratio_format(result->ratio));
        take_cell(page, interval_describe(result));
        take_cell(page, bandwidths_describe(result));
        take_cell(page, case_notes(result));
        g_string_append_c(page, '\n');
    }
    append_remainder(page, comparison->cases->len - cases->len, "case");
}

static void append_comparison(GString *page, const Comparison *comparison, Gate gate)
{
    append_heading(page, "###", outcome_words[comparison_outcome(comparison, gate)],
                   comparison->headline);
    append_side(page, "Baseline", &comparison->baseline);
    append_side(page, "Candidate", &comparison->candidate);
    if (comparison->within)
        append_item(page, "Within", comparison->within);
    g_autofree char *overall = overall_describe(comparison);
    if (overall)
        append_item(page, "Overall", overall);
    g_autofree char *counts = counts_describe(comparison);
    append_item(page, "Cases", counts);
    append_findings(page, comparison->findings);
    append_cases(page, comparison);
}

static void append_sheet(GString *page, const Sheet *sheet)
{
    guint columns = sheet->headings->len;
    g_string_append(page, "\n|");
    for (guint column = 0; column < columns; column++)
        take_cell(page, g_strdup(sheet_heading(sheet, column)));
    g_string_append(page, "\n|");
    for (guint column = 0; column < columns; column++)
        g_string_append(page, sheet_is_numeric(sheet, column) ? "--:|" : "---|");
    guint shown = MIN(sheet_rows(sheet), MAX_ROWS);
    for (guint row = 0; row < shown; row++) {
        g_string_append(page, "\n|");
        for (guint column = 0; column < columns; column++)
            take_cell(page, g_strdup(sheet_cell(sheet, row, column)));
    }
    g_string_append_c(page, '\n');
    append_remainder(page, sheet_rows(sheet) + sheet->unlisted - shown, sheet->noun);
}

static void append_answer(GString *page, const Answer *answer)
{
    append_heading(page, "###", answer->word, answer->headline);
    if (answer->within)
        append_item(page, "Within", answer->within);
    append_findings(page, answer->findings);
    for (guint i = 0; i < answer->sheets->len; i++)
        if (sheet_rows((const Sheet *)answer->sheets->pdata[i]))
            append_sheet(page, answer->sheets->pdata[i]);
}

static void write_markdown(const Analysis *analysis, FILE *stream)
{
    g_autoptr(GString) page = g_string_new(NULL);
    g_autoptr(GPtrArray) comparisons = comparisons_worst_first(analysis);
    if (comparisons->len > 1) {
        Outcome worst = OUTCOME_PASS;
        g_autofree char *summary = comparisons_summary(analysis, &worst);
        append_heading(page, "##", outcome_words[worst], summary);
        g_string_truncate(page, page->len - 1);
    }

    g_autoptr(GPtrArray) answers = answers_new(analysis);
    answers_sort_worst_first(answers);
    guint count = comparisons->len + answers->len;
    for (guint i = 0; i < count; i++) {
        size_t before = page->len;
        if (comparisons->len)
            append_comparison(page, comparisons->pdata[i], analysis->gate);
        else
            append_answer(page, answers->pdata[i]);
        if (i && page->len > MAX_CHARACTERS) {
            append_remainder(g_string_truncate(page, before), count - i, "section");
            break;
        }
    }
    fputs(page->str, stream);
}

const Format markdown_format = {.name = "markdown", .write = write_markdown};
