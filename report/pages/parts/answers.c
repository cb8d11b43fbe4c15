#include "report/pages/parts/answers.h"

#include "report/charts/bars.h"
#include "report/pages/parts/front.h"

#define CAVEATS (1U << FINDING_WARNING | 1U << FINDING_TRUST)
#define LONGEST_WORD_CELL 18

const Flag *outcome_flag(Outcome outcome)
{
    static const Flag pass = {"✓", "pass", COLOUR_BLUE, MARKER_DOT, false};
    static const Flag unclear = {"○", "unclear", COLOUR_MUTED, MARKER_RING, false};
    static const Flag warn = {"!", "warn", COLOUR_AMBER, MARKER_NONE, true};
    static const Flag fail = {"▲", "fail", COLOUR_RED, MARKER_UP, true};
    static const Flag *const flags[] = {&pass, &unclear, &warn, &rerun_flag, &fail};
    return flags[outcome];
}

const Answer *report_answer(const Report *report, const Presenter *presenter)
{
    for (guint i = 0; i < report->answers->len; i++)
        if (((const Answer *)report->answers->pdata[i])->presenter == presenter)
            return report->answers->pdata[i];
    return NULL;
}

void answer_draw_banner(const PageContext *context, const Answer *answer)
{
    g_autofree char *remark =
        context->report->kind == QUESTION_RANKING
            ? g_strdup(answer->within)
            : g_strdup_printf("%s%sthreshold %g%%", answer->within ? answer->within : "",
                              answer->within ? " · " : "", 100 * context->report->threshold);
    Flag flag = *outcome_flag(answer->outcome);
    flag.word = answer->word;
    front_banner(context->document, &flag, remark, answer->headline);
}

void answers_draw_others(const PageContext *context, Budget budget)
{
    const GPtrArray *answers = context->report->answers;
    guint shown = (guint)MIN(answers->len, budget.items + 1);
    document_heading(context->document, LEVEL_TOPIC, "The other verdicts", NULL);
    for (guint i = 1; i < shown; i++) {
        const Answer *answer = answers->pdata[i];
        const Flag *flag = outcome_flag(answer->outcome);
        g_autofree char *text = g_strconcat(answer->within ? answer->within : "",
                                            answer->within ? ": " : "", answer->headline, NULL);
        document_item(context->document, flag->symbol, flag->colour, text, budget.lines);
    }
    document_left_out(context->document, answers->len - shown, "verdict",
                      "on the following pages.");
}

GPtrArray *findings_by_reader(const GPtrArray *findings, bool for_users)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < findings->len; i++) {
        const char *text = ((const Finding *)findings->pdata[i])->text;
        if ((strstr(text, " --") || strstr(text, "ddlb-")) == for_users)
            g_ptr_array_add(chosen, findings->pdata[i]);
    }
    return chosen;
}

void answer_draw_front(const PageContext *context, Budget budget,
                       void (*draw_chart)(const PageContext *context, Budget budget))
{
    Document *document = context->document;
    const Answer *answer = context->report->answers->pdata[0];
    const Sheet *sheet = answer->sheets->pdata[0];
    front_inputs(context);
    answer_draw_banner(context, answer);
    answers_draw_others(context, budget);
    document_heading(document, LEVEL_TOPIC, NULL, NULL);
    if (draw_chart)
        draw_chart(context, budget);
    sheet_draw(document, sheet, budget.rows, "on the following pages.");
    context->front->sheet = sheet_rows(sheet) <= budget.rows ? sheet : NULL;
    document_heading(document, LEVEL_TOPIC, "Findings", NULL);
    bool is_whole = front_findings(document, answer->findings, ~CAVEATS, budget);
    document_heading(document, LEVEL_TOPIC, "How far to trust it", NULL);
    is_whole &= front_findings(document, answer->findings, CAVEATS, budget);
    context->front->subject = is_whole ? answer : NULL;
}

static void draw_plainly(const PageContext *context, Budget budget)
{
    answer_draw_front(context, budget, NULL);
}

const Front plain_front = {"Performance report", draw_plainly};

/* A fleet's first page is for a vendor, so it leaves out what names our options. */
void answer_draw_rest(const PageContext *context, const Answer *answer, unsigned kinds)
{
    bool is_told = context->front->subject == answer;
    g_autoptr(GPtrArray) rest = findings_by_reader(answer->findings, true);
    if (!is_told || context->report->kind == QUESTION_FLEET)
        front_findings(context->document, is_told ? rest : answer->findings, kinds,
                       BUDGET_UNLIMITED);
}

static ColumnKind kind_of(const Sheet *sheet, guint column, guint rows)
{
    if (sheet_is_numeric(sheet, column))
        return COLUMN_NUMBER;
    size_t longest = strlen(sheet_column(sheet, column)->heading);
    for (guint row = 0; row < rows; row++)
        longest = MAX(longest, strlen(sheet_text(sheet, row, column)));
    return longest > LONGEST_WORD_CELL ? COLUMN_TEXT : COLUMN_WORD;
}

/* A share in the last column is drawn as a bar too. */
void sheet_draw(Document *document, const Sheet *sheet, size_t rows, const char *rest)
{
    guint count = sheet->columns->len;
    if (count == 0)
        return;
    guint band = sheet_find(sheet, sheet->band);
    guint shown = (guint)MIN(rows, sheet_rows(sheet));
    bool has_bars = sheet_column(sheet, count - 1)->type == CELL_SHARE;
    g_autofree Column *columns = g_new0(Column, count + 2);
    for (guint column = 0; column < count; column++)
        columns[column] =
            (Column){sheet_column(sheet, column)->heading, kind_of(sheet, column, shown)};
    columns[count] = (Column){has_bars ? "" : NULL, COLUMN_FIGURE};
    g_autoptr(Table) table = table_new(columns, 3);
    for (guint row = 0; row < shown; row++) {
        table_band(table, band < count ? sheet_text(sheet, row, band) : NULL);
        for (guint column = 0; column < count; column++) {
            table_text(table, column == band ? NULL : sheet_text(sheet, row, column));
            if (column == 0 && sheet_is_alarm(sheet, row))
                table_style(table, style_coloured(STYLE_STRONG, COLOUR_RED));
        }
        if (has_bars)
            table_bar(table, (Bar){sheet_value(sheet, row, count - 1).real, .colour = COLOUR_BLUE,
                                   .on_track = true});
    }
    if (sheet->title)
        document_heading(document, LEVEL_TOPIC, sheet->title, NULL);
    table_draw(table, document);
    if (sheet->footnote)
        document_paragraph(document, STYLE_NOTE, "%s", sheet->footnote);
    document_left_out(document, sheet_rows(sheet) + sheet->unlisted - shown, sheet->noun, rest);
}
