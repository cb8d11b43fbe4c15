#include "report/pages/parts/answers.h"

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

bool answer_draw_findings(Document *document, const Answer *answer, const char *title,
                          Budget budget)
{
    document_heading(document, LEVEL_TOPIC, title, NULL);
    return front_findings(document, answer->findings, ~CAVEATS, budget);
}

bool answer_draw_caveats(Document *document, const Answer *answer, Budget budget)
{
    document_heading(document, LEVEL_TOPIC, "How far to trust it", NULL);
    return front_findings(document, answer->findings, CAVEATS, budget);
}

void sheet_draw(Document *document, const Sheet *sheet, size_t rows, const char *rest)
{
    guint count = sheet->headings->len;
    guint shown = (guint)MIN(rows, sheet_rows(sheet));
    g_autofree Column *columns = g_new0(Column, count + 1);
    for (guint column = 0; column < count; column++) {
        size_t longest = strlen(sheet_heading(sheet, column));
        for (guint row = 0; row < shown; row++)
            longest = MAX(longest, strlen(sheet_cell(sheet, row, column)));
        columns[column] =
            (Column){sheet_heading(sheet, column), longest > LONGEST_WORD_CELL       ? COLUMN_TEXT
                                                   : sheet_is_numeric(sheet, column) ? COLUMN_NUMBER
                                                                                     : COLUMN_WORD};
    }
    g_autoptr(Table) table = table_new(columns, 3);
    for (guint row = 0; row < shown; row++)
        for (guint column = 0; column < count; column++) {
            table_text(table, sheet_cell(sheet, row, column));
            if (column == 0 && g_array_index(sheet->alarms, bool, row))
                table_style(table, style_coloured(STYLE_STRONG, COLOUR_RED));
        }
    document_heading(document, LEVEL_TOPIC, sheet->title, NULL);
    table_draw(table, document);
    document_left_out(document, sheet_rows(sheet) + sheet->unlisted - shown, sheet->noun, rest);
}
