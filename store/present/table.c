/* For a terminal: the verdict, the worst cases, then why. It fits 100 columns and about a screen.
 */
#include "store/base/program.h"
#include "store/base/text_table.h"
#include "store/present/answer.h"
#include "store/present/digest.h"
#include "store/present/format.h"
#include "store/present/rate.h"

#define WIDTH 100
#define LABEL_WIDTH 14
#define MAX_CASES 16
#define MAX_CASES_OF_SEVERAL 8
#define MAX_COMPARISONS_LISTED 20
#define MAX_COMPARISONS_DETAILED 4
#define MAX_NAME_LENGTH 200
#define MAX_NOTE_LENGTH 300
#define MAX_SIZE_WIDTH 26

#define BOLD "1"
#define FAINT "2"
#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"

static const char *const outcome_styles[] = {GREEN, YELLOW, YELLOW, YELLOW, RED};
static const char *const verdict_styles[VERDICT_COUNT] = {
    [VERDICT_FAILED] = RED,     [VERDICT_REGRESSED] = RED,  [VERDICT_MISSING] = RED,
    [VERDICT_SUSPECT] = YELLOW, [VERDICT_IMPROVED] = GREEN,
};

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

/* Ends a line that has reached column `indent`. */
static void print_wrapped(FILE *stream, const char *style, const char *text, size_t indent)
{
    g_autofree char *printable = text_printable(text);
    g_autofree char *words = breakable(printable, WIDTH - indent);
    g_autofree char *wrapped = text_wrap(words, indent, WIDTH);
    print_styled(stream, style, wrapped, 0);
    fputc('\n', stream);
}

static void print_item(FILE *stream, const char *label, const char *text)
{
    print_styled(stream, BOLD, label, LABEL_WIDTH);
    print_wrapped(stream, NULL, text, LABEL_WIDTH);
}

static void print_headline(FILE *stream, Outcome outcome, const char *first, const char *headline)
{
    g_autofree char *word = g_strconcat(first ? first : outcome_words[outcome], ": ", NULL);
    print_styled(stream, outcome_styles[outcome], word, 0);
    print_wrapped(stream, BOLD, headline, strlen(word));
}

static void print_side(FILE *stream, const char *label, const Side *side)
{
    g_autofree char *name = text_clip(side->name, MAX_NAME_LENGTH);
    g_autofree char *runs = side_describe(side);
    g_autofree char *text = g_strdup_printf("%s (%s)", name, runs);
    print_item(stream, label, text);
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

static void print_right(FILE *stream, const char *text, size_t width)
{
    fprintf(stream, "  %*s%s", (int)(width - MIN(width, text_width(text))), "", text);
}

enum { SIZE, BASELINE, CANDIDATE, CHANGE, INTERVAL, BANDWIDTH, CELL_COUNT };

static void print_row(FILE *stream, const char *style, const char *verdict,
                      const char *const *cells, size_t size_width)
{
    const size_t widths[] = {size_width, 9, 9, 7, *cells[BANDWIDTH] ? 18 : 0, 0};
    fputs("  ", stream);
    print_styled(stream, style, verdict, (int)strlen("inconclusive"));
    for (size_t i = 0; i < CELL_COUNT; i++)
        if (*cells[i] || widths[i])
            print_right(stream, cells[i], widths[i]);
    fputc('\n', stream);
}

static void print_case(FILE *stream, const CaseResult *result, size_t size_width, const char *notes)
{
    g_autofree char *size = case_key_size_text(&result->key);
    char *cells[CELL_COUNT] = {
        [SIZE] = text_clip(size, size_width),
        [BASELINE] = duration_format(result->baseline.time_us),
        [CANDIDATE] = duration_format(result->candidate.time_us),
        [CHANGE] = ratio_format(result->ratio),
        [INTERVAL] = interval_describe(result),
        [BANDWIDTH] = bandwidths_describe(result),
    };
    print_row(stream, verdict_styles[result->verdict], verdict_names[result->verdict],
              (const char *const *)cells, size_width);
    for (size_t i = 0; i < CELL_COUNT; i++)
        g_free(cells[i]);
    if (*notes) {
        g_autofree char *clipped = text_clip(notes, MAX_NOTE_LENGTH);
        fputs("    ", stream);
        print_wrapped(stream, FAINT, clipped, strlen("    "));
    }
}

/* Prints the first case and the others of its series, and removes them. A note that several cases
 * in a row share follows the last of them. */
static void print_series(FILE *stream, GPtrArray *cases, size_t size_width)
{
    g_autofree char *series = series_describe(&((const CaseResult *)cases->pdata[0])->key);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    for (guint i = 0; i < cases->len;) {
        g_autofree char *own = series_describe(&((const CaseResult *)cases->pdata[i])->key);
        if (g_str_equal(own, series))
            g_ptr_array_add(members, g_ptr_array_steal_index(cases, i));
        else
            i++;
    }

    g_autofree char *heading = text_clip(series, MAX_NOTE_LENGTH);
    print_wrapped(stream, NULL, heading, 0);
    for (guint i = 0, first = 0; i < members->len; i++) {
        g_autofree char *notes = case_notes(members->pdata[i]);
        g_autofree char *next = i + 1 < members->len ? case_notes(members->pdata[i + 1]) : NULL;
        bool continues = g_strcmp0(notes, next) == 0;
        g_autofree char *shown = *notes && i > first
                                     ? g_strdup_printf("these %u: %s", i - first + 1, notes)
                                     : g_strdup(notes);
        print_case(stream, members->pdata[i], size_width, continues ? "" : shown);
        first = continues ? first : i + 1;
    }
}

static void print_cases(FILE *stream, const Comparison *comparison, size_t limit)
{
    g_autoptr(GPtrArray) cases = cases_to_show(comparison, limit);
    guint hidden = comparison->cases->len - cases->len;
    size_t size_width = strlen("size");
    bool has_bandwidth = false;
    for (guint i = 0; i < cases->len; i++) {
        g_autofree char *size = case_key_size_text(&((const CaseResult *)cases->pdata[i])->key);
        size_width = CLAMP(strlen(size), size_width, MAX_SIZE_WIDTH);
        g_autofree char *bandwidths = bandwidths_describe(cases->pdata[i]);
        has_bandwidth |= *bandwidths != '\0';
    }
    const char *const headings[] = {"size",   "baseline",     "candidate",
                                    "change", "90% interval", has_bandwidth ? "bandwidth" : ""};
    fputc('\n', stream);
    print_row(stream, NULL, "verdict", headings, size_width);
    while (cases->len)
        print_series(stream, cases, size_width);
    if (hidden)
        fprintf(stream, "... and %u more case%s; --format csv lists all.\n", hidden,
                text_plural(hidden));
}

static void print_comparison(FILE *stream, const Comparison *comparison, Gate gate, size_t limit)
{
    print_headline(stream, comparison_outcome(comparison, gate), NULL, comparison->headline);
    fputc('\n', stream);
    print_side(stream, "Baseline", &comparison->baseline);
    print_side(stream, "Candidate", &comparison->candidate);
    if (comparison->within)
        print_item(stream, "Within", comparison->within);
    g_autofree char *overall = overall_describe(comparison);
    if (overall)
        print_item(stream, "Overall", overall);
    g_autofree char *counts = counts_describe(comparison);
    print_item(stream, "Cases", counts);
    print_findings(stream, comparison->findings, FINDING_WARNING, FINDING_WARNING);
    print_cases(stream, comparison, limit);
    print_findings(stream, comparison->findings, FINDING_SUSPECT, FINDING_NEXT_STEP);
}

static void print_rule(FILE *stream)
{
    g_autofree char *dashes = g_strnfill(WIDTH, '-');
    fprintf(stream, "\n%s\n", dashes);
}

static void print_several(FILE *stream, const Analysis *analysis)
{
    Outcome worst = OUTCOME_PASS;
    g_autofree char *summary = comparisons_summary(analysis, &worst);
    print_headline(stream, worst, NULL, summary);
    fputc('\n', stream);

    g_autoptr(GPtrArray) comparisons = comparisons_worst_first(analysis);
    for (guint i = 0; i < MIN(comparisons->len, MAX_COMPARISONS_LISTED); i++) {
        const Comparison *comparison = comparisons->pdata[i];
        Outcome outcome = comparison_outcome(comparison, analysis->gate);
        g_autofree char *title = comparison_title(comparison);
        g_autofree char *name = text_clip(title, MAX_NAME_LENGTH);
        g_autofree char *line = g_strconcat(name, ": ", comparison->headline, NULL);
        print_styled(stream, outcome_styles[outcome], outcome_words[outcome], LABEL_WIDTH);
        print_wrapped(stream, NULL, line, LABEL_WIDTH);
    }
    if (comparisons->len > MAX_COMPARISONS_LISTED)
        fprintf(stream, "... and %u more.\n", comparisons->len - MAX_COMPARISONS_LISTED);

    for (guint i = 0; i < MIN(comparisons->len, MAX_COMPARISONS_DETAILED); i++) {
        print_rule(stream);
        print_comparison(stream, comparisons->pdata[i], analysis->gate, MAX_CASES_OF_SEVERAL);
    }
    if (comparisons->len > MAX_COMPARISONS_DETAILED)
        fprintf(stream, "\nOnly the worst %d are detailed. Choose others with --where.\n",
                MAX_COMPARISONS_DETAILED);
}

static void print_sheet(FILE *stream, const Sheet *sheet)
{
    g_autoptr(TextTable) table = text_table_new();
    for (guint column = 0; column < sheet->headings->len; column++)
        text_table_column(table, sheet_heading(sheet, column),
                          sheet_is_numeric(sheet, column) ? ALIGN_RIGHT : ALIGN_LEFT);
    guint shown = MIN(sheet_rows(sheet), MAX_CASES);
    for (guint row = 0; row < shown; row++)
        for (guint column = 0; column < sheet->headings->len; column++) {
            text_table_cell(table, "%s", sheet_cell(sheet, row, column));
            if (column == 0 && g_array_index(sheet->alarms, bool, row))
                text_table_style(table, RED);
        }
    if (shown == 0)
        return;
    fputc('\n', stream);
    print_wrapped(stream, BOLD, sheet->title, 0);
    text_table_print(table, stream, WIDTH);
    guint hidden = sheet_rows(sheet) + sheet->unlisted - shown;
    if (hidden)
        fprintf(stream, "... and %u more %s%s; --format json lists all.\n", hidden, sheet->noun,
                text_plural(hidden));
}

static void print_answer(FILE *stream, const Answer *answer)
{
    print_headline(stream, answer->outcome, answer->word, answer->headline);
    if (answer->within) {
        fputc('\n', stream);
        print_item(stream, "Within", answer->within);
    }
    print_findings(stream, answer->findings, FINDING_WARNING, FINDING_TRUST - 1);
    for (guint i = 0; i < answer->sheets->len; i++)
        print_sheet(stream, answer->sheets->pdata[i]);
    print_findings(stream, answer->findings, FINDING_TRUST, FINDING_NEXT_STEP);
}

static void write_table(const Analysis *analysis, FILE *stream)
{
    g_autoptr(GPtrArray) answers = answers_new(analysis);
    answers_sort_worst_first(answers);
    for (guint i = 0; i < answers->len; i++) {
        if (i)
            print_rule(stream);
        print_answer(stream, answers->pdata[i]);
    }
    if (analysis->comparisons->len == 1)
        print_comparison(stream, analysis->comparisons->pdata[0], analysis->gate, MAX_CASES);
    else if (analysis->comparisons->len)
        print_several(stream, analysis);
}

const Format table_format = {.name = "table", .write = write_table};
