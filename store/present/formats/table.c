/* For a terminal: the verdict, the worst cases, then why. It fits 100 columns and about a screen.
 */
#include "store/base/program.h"
#include "store/base/text_table.h"
#include "store/present/answer.h"
#include "store/present/format.h"

#define WIDTH 100
#define LABEL_WIDTH 14
#define MAX_ROWS 16
#define MAX_ANSWERS_LISTED 20
#define MAX_ANSWERS_DETAILED 4
#define MAX_NAME_LENGTH 200
#define MAX_NOTE_LENGTH 300

#define BOLD "1"
#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"

static const char *const outcome_styles[] = {GREEN, YELLOW, YELLOW, YELLOW, RED};

static void print_styled(FILE *stream, const char *style, const char *text, int width)
{
    if (style && program_uses_colour(stream))
        fprintf(stream, "\033[%sm%-*s\033[0m", style, width, text);
    else
        fprintf(stream, "%-*s", width, text);
}

/* Puts a space into any word that is too long for a line, so that it can wrap. */
static char *breakable(const char *text, size_t width)
{
    GString *result = g_string_new(NULL);
    size_t word_width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        size_t columns = g_unichar_iswide(c) ? 2 : 1;
        word_width = c == ' ' ? 0 : word_width + columns;
        if (word_width > width) {
            g_string_append_c(result, ' ');
            word_width = columns;
        }
        g_string_append_unichar(result, c);
    }
    return g_string_free(result, FALSE);
}

static char *wrapped(const char *text, size_t indent)
{
    g_autofree char *printable = text_printable(text);
    g_autofree char *words = breakable(printable, WIDTH - indent);
    return text_wrap(words, indent, WIDTH);
}

/* Ends a line that has reached column `indent`. */
static void print_wrapped(FILE *stream, const char *style, const char *text, size_t indent)
{
    g_autofree char *lines = wrapped(text, indent);
    print_styled(stream, style, lines, 0);
    fputc('\n', stream);
}

static void print_item(FILE *stream, const char *label, const char *text)
{
    print_styled(stream, BOLD, label, LABEL_WIDTH);
    print_wrapped(stream, NULL, text, LABEL_WIDTH);
}

static void print_headline(FILE *stream, const Answer *answer, const char *headline)
{
    g_autofree char *word = g_strconcat(answer->word, ": ", NULL);
    print_styled(stream, outcome_styles[answer->outcome], word, 0);
    print_wrapped(stream, BOLD, headline, strlen(word));
}

/* Those from the kind `first` to the kind `last`. */
static void print_findings(FILE *stream, const GPtrArray *findings, FindingKind first,
                           FindingKind last)
{
    FindingKind previous = FINDING_KIND_COUNT;
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if (finding->kind < first || finding->kind > last)
            continue;
        if (previous == FINDING_KIND_COUNT)
            fputc('\n', stream);
        print_item(stream, finding->kind == previous ? "" : finding_kind_titles[finding->kind],
                   finding->text);
        previous = finding->kind;
    }
}

static void interject(TextTable *table, const char *text, size_t indent)
{
    g_autofree char *clipped = text_clip(text, MAX_NOTE_LENGTH);
    g_autofree char *lines = wrapped(clipped, indent);
    g_autofree char *indented = g_strdup_printf("%*s%s", (int)indent, "", lines);
    text_table_interject(table, indented);
}

/* Of the sheet's band or note, which it may lack. */
static const char *long_text(const Sheet *sheet, guint row, const char *heading)
{
    return heading && row < sheet_rows(sheet) ? sheet_text(sheet, row, sheet_find(sheet, heading))
                                              : NULL;
}

static bool repeats(const Sheet *sheet, guint row, const char *heading)
{
    return row > 0 && long_text(sheet, row, heading) == long_text(sheet, row - 1, heading);
}

static bool shares_note(const Sheet *sheet, guint row)
{
    return repeats(sheet, row, sheet->note) && repeats(sheet, row, sheet->band);
}

/* A note that several rows share follows the last of them. */
static void add_note(TextTable *table, const Sheet *sheet, guint row)
{
    const char *note = long_text(sheet, row, sheet->note);
    if (!note || !*note || shares_note(sheet, row + 1))
        return;
    guint count = 1;
    while (shares_note(sheet, row + 1 - count))
        count++;
    g_autofree char *shared = g_strdup_printf("these %u: %s", count, note);
    interject(table, count > 1 ? shared : note, strlen("    "));
}

static bool is_in_row(const Sheet *sheet, guint column)
{
    return column != sheet_find(sheet, sheet->band) && column != sheet_find(sheet, sheet->note);
}

/* Rows are indented under their band. */
static void add_headings(TextTable *table, const Sheet *sheet)
{
    for (guint column = 0, shown = 0; column < sheet->columns->len; column++) {
        if (!is_in_row(sheet, column))
            continue;
        g_autofree char *heading = g_strconcat(sheet->band && shown++ == 0 ? "  " : "",
                                               sheet_column(sheet, column)->heading, NULL);
        text_table_column(table, heading,
                          sheet_is_numeric(sheet, column) ? ALIGN_RIGHT : ALIGN_LEFT);
    }
}

static void add_row(TextTable *table, const Sheet *sheet, guint row)
{
    if (sheet->band && !repeats(sheet, row, sheet->band))
        interject(table, long_text(sheet, row, sheet->band), 0);
    for (guint column = 0, shown = 0; column < sheet->columns->len; column++) {
        if (!is_in_row(sheet, column))
            continue;
        bool is_first = shown++ == 0;
        text_table_cell(table, "%s%s", is_first && sheet->band ? "  " : "",
                        sheet_text(sheet, row, column));
        text_table_style(table, is_first && sheet_is_alarm(sheet, row) ? RED : NULL);
    }
    add_note(table, sheet, row);
}

static void print_sheet(FILE *stream, const Sheet *sheet)
{
    guint shown = MIN(sheet_rows(sheet), MAX_ROWS);
    if (shown == 0)
        return;
    g_autoptr(TextTable) table = text_table_new();
    add_headings(table, sheet);
    for (guint row = 0; row < shown; row++)
        add_row(table, sheet, row);
    fputc('\n', stream);
    if (sheet->title)
        print_wrapped(stream, BOLD, sheet->title, 0);
    text_table_print(table, stream, WIDTH);
    if (sheet->footnote)
        print_wrapped(stream, NULL, sheet->footnote, 0);
    guint hidden = sheet_rows(sheet) + sheet->unlisted - shown;
    if (hidden)
        fprintf(stream, "... and %u more %s%s; --format json lists all.\n", hidden, sheet->noun,
                text_plural(hidden));
}

static void print_answer(FILE *stream, const Answer *answer)
{
    print_headline(stream, answer, answer->headline);
    fputs(answer->details->len ? "\n" : "", stream);
    for (guint i = 0; i < answer->details->len; i += 2)
        print_item(stream, answer->details->pdata[i], answer->details->pdata[i + 1]);
    /* A table with no title is the answer itself, so only warnings come before it. */
    bool leads = answer->sheets->len && !((const Sheet *)answer->sheets->pdata[0])->title;
    FindingKind later = leads ? FINDING_WARNING + 1 : FINDING_TRUST;
    print_findings(stream, answer->findings, FINDING_WARNING, later - 1);
    for (guint i = 0; i < answer->sheets->len; i++)
        print_sheet(stream, answer->sheets->pdata[i]);
    print_findings(stream, answer->findings, later, FINDING_NEXT_STEP);
}

static void print_summary(FILE *stream, const GPtrArray *answers, const char *summary)
{
    print_headline(stream, answers->pdata[0], summary);
    fputc('\n', stream);
    for (guint i = 0; i < MIN(answers->len, MAX_ANSWERS_LISTED); i++) {
        const Answer *answer = answers->pdata[i];
        g_autofree char *name = text_clip(answer->title, MAX_NAME_LENGTH);
        g_autofree char *line = g_strconcat(name, ": ", answer->headline, NULL);
        print_styled(stream, outcome_styles[answer->outcome], answer->word, LABEL_WIDTH);
        print_wrapped(stream, NULL, line, LABEL_WIDTH);
    }
    if (answers->len > MAX_ANSWERS_LISTED)
        fprintf(stream, "... and %u more.\n", answers->len - MAX_ANSWERS_LISTED);
}

static void write_table(const Analysis *analysis, FILE *stream)
{
    g_autoptr(GPtrArray) answers = answers_new(analysis, FOR_TEXT);
    answers_sort_worst_first(answers);
    g_autofree char *summary = answers_summary(answers);
    g_autofree char *dashes = g_strnfill(WIDTH, '-');
    guint shown = summary ? MIN(answers->len, MAX_ANSWERS_DETAILED) : answers->len;
    if (summary)
        print_summary(stream, answers, summary);
    for (guint i = 0; i < shown; i++) {
        if (i || summary)
            fprintf(stream, "\n%s\n", dashes);
        print_answer(stream, answers->pdata[i]);
    }
    if (shown < answers->len)
        fprintf(stream, "\nOnly the worst %u are detailed. Choose others with --where.\n", shown);
}

const Format table_format = {.name = "table", .write = write_table};
