/* For a pull-request comment, which GitHub limits to 65,536 characters. */
#include "store/present/answer.h"
#include "store/present/format.h"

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

static void append_cell(GString *page, const char *text, bool is_bold)
{
    g_string_append(page, is_bold ? " **" : " ");
    append_text(page, text, MAX_CELL_LENGTH);
    g_string_append(page, is_bold ? "** |" : " |");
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

static void append_remainder(GString *page, size_t count, const char *noun)
{
    if (count)
        g_string_append_printf(page, "\n%zu more %s%s left out; `--format json` lists all.\n",
                               count, noun, count == 1 ? " is" : "s are");
}

static void append_sheet(GString *page, const Sheet *sheet)
{
    g_autoptr(GString) rule = g_string_new("\n|");
    g_string_append(page, "\n|");
    for (guint column = 0; column < sheet->columns->len; column++)
        if (sheet_column(sheet, column)->has_values) {
            append_cell(page, sheet_column(sheet, column)->heading, false);
            g_string_append(rule, sheet_is_numeric(sheet, column) ? "--:|" : "---|");
        }
    g_string_append(page, rule->str);
    guint shown = MIN(sheet_rows(sheet), MAX_ROWS);
    for (guint row = 0; row < shown; row++) {
        g_string_append(page, "\n|");
        for (guint column = 0; column < sheet->columns->len; column++)
            if (sheet_column(sheet, column)->has_values)
                append_cell(page, sheet_text(sheet, row, column),
                            column == 0 && sheet_is_alarm(sheet, row));
    }
    g_string_append_c(page, '\n');
    if (sheet->footnote)
        g_string_append_printf(page, "\n%s\n", sheet->footnote);
    append_remainder(page, sheet_rows(sheet) + sheet->unlisted - shown, sheet->noun);
}

static void append_answer(GString *page, const Answer *answer)
{
    append_heading(page, "###", answer->word, answer->headline);
    for (guint i = 0; i < answer->details->len; i += 2)
        append_item(page, answer->details->pdata[i], answer->details->pdata[i + 1]);
    append_findings(page, answer->findings);
    for (guint i = 0; i < answer->sheets->len; i++)
        if (sheet_rows((const Sheet *)answer->sheets->pdata[i]))
            append_sheet(page, answer->sheets->pdata[i]);
}

static void write_markdown(const Analysis *analysis, FILE *stream)
{
    g_autoptr(GString) page = g_string_new(NULL);
    g_autoptr(GPtrArray) answers = answers_new(analysis, FOR_TEXT);
    answers_sort_worst_first(answers);
    g_autofree char *summary = answers_summary(answers);
    if (summary) {
        append_heading(page, "##", ((const Answer *)answers->pdata[0])->word, summary);
        g_string_truncate(page, page->len - 1);
    }
    for (guint i = 0; i < answers->len; i++) {
        size_t before = page->len;
        append_answer(page, answers->pdata[i]);
        if (i && page->len > MAX_CHARACTERS) {
            append_remainder(g_string_truncate(page, before), answers->len - i, "section");
            break;
        }
    }
    fputs(page->str, stream);
}

const Format markdown_format = {.name = "markdown", .write = write_markdown};
