#include "report/pages/parts/verdict.h"

#include "report/pages/parts/answers.h"
#include "report/pages/parts/case_table.h"
#include "report/pages/parts/curves.h"
#include "report/pages/parts/front.h"
#include "store/base/text.h"
#include "store/present/digest.h"

#define CAUSES                                                                                     \
    (1U << FINDING_SUSPECT | 1U << FINDING_PATTERN | 1U << FINDING_COMPONENT |                     \
     1U << FINDING_SLOW_RANK | 1U << FINDING_UNSTABLE | 1U << FINDING_NOT_OBSERVED)
#define CAVEATS (~(CAUSES | 1U << FINDING_ENVIRONMENT))

Outcome view_outcome(const Report *report, const View *view)
{
    return comparison_outcome(view->comparison, report->analysis->gate);
}

void verdict_draw_banner(const PageContext *context, bool names_candidate)
{
    const View *view = context->view;
    const Comparison *comparison = view->comparison;
    g_autofree char *remark =
        g_strdup_printf("%s%sthreshold %g%%", comparison->provisional ? "* provisional" : "",
                        comparison->provisional ? " · " : "", 100 * comparison->threshold);
    g_autofree char *name = text_clip(view->label, 60);
    g_autofree char *sentence = names_candidate
                                    ? g_strconcat(name, ": ", comparison->headline, NULL)
                                    : g_strdup(comparison->headline);
    front_banner(context->document, outcome_flag(view_outcome(context->report, view)), remark,
                 sentence);
}

static void draw_tallies(const PageContext *context)
{
    static const Verdict order[] = {VERDICT_REGRESSED,  VERDICT_SUSPECT,  VERDICT_INCONCLUSIVE,
                                    VERDICT_NOT_SLOWER, VERDICT_IMPROVED, VERDICT_FAILED,
                                    VERDICT_MISSING,    VERDICT_NEW,      VERDICT_SKIPPED};
    const size_t always_shown = 6;
    const View *view = context->view;
    Tally tallies[VERDICT_COUNT + 1];
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (i < always_shown || view->counts[order[i]] > 0)
            tallies[count++] = (Tally){verdict_flag(view, order[i]), view->counts[order[i]]};
    if (view->comparison->unstable_count > 0)
        tallies[count++] = (Tally){&unstable_flag, view->comparison->unstable_count};
    front_tallies(context->document, tallies, count);
}

void verdict_draw_cases(const PageContext *context, Budget budget)
{
    const View *view = context->view;
    draw_tallies(context);
    g_autofree char *overall = overall_describe(view->comparison);
    g_autofree char *line = overall ? g_strconcat("Overall: ", overall, ".", NULL) : NULL;
    document_skip(context->document, 4);
    if (line)
        document_item(context->document, "•", COLOUR_GREY, line, ALL_LINES);
    g_autoptr(GPtrArray) chosen = cases_to_show(view->comparison, budget.rows);
    bool is_bad = comparison_verdict(view->comparison) <= VERDICT_SUSPECT ||
                  view->comparison->unstable_count > 0;
    document_heading(context->document, LEVEL_TOPIC, is_bad ? "Worst cases" : "Largest changes",
                     NULL);
    case_table_draw(context, chosen, false);
    document_left_out(context->document, view->cases->len - chosen->len, "case",
                      "listed under All cases.");
    if (budget.charts)
        curve_draw_best(context);
}

static const char *describe_no_change(const Comparison *comparison)
{
    for (guint i = 0; i < comparison->findings->len; i++) {
        const Finding *finding = comparison->findings->pdata[i];
        if (finding->kind == FINDING_ENVIRONMENT)
            return finding->text;
    }
    return "Unknown: the inputs do not both record it.";
}

static bool draw_environment(const PageContext *context, Budget budget)
{
    static const Column columns[] = {{"Setting or fact", COLUMN_TEXT},
                                     {"Baseline", COLUMN_TEXT},
                                     {"Candidate", COLUMN_TEXT},
                                     {0}};
    const Comparison *comparison = context->view->comparison;
    const GPtrArray *changes = comparison->environment_changes;
    document_heading(context->document, LEVEL_TOPIC, "What changed in the environment", NULL);
    if (changes->len == 0) {
        document_item(context->document, "•", COLOUR_GREY, describe_no_change(comparison),
                      ALL_LINES);
        return true;
    }

    g_autoptr(Table) table = table_new(columns, MIN(budget.lines / 2 + 1, 8));
    size_t shown = MIN(changes->len, budget.items);
    for (size_t i = 0; i < shown; i++) {
        const EnvironmentChange *change = changes->pdata[i];
        table_cell(table, "%s%s", change->key, change->requested ? " (asked for)" : "");
        table_text(table, change->baseline ? change->baseline : "none");
        table_style(table, change->baseline ? STYLE_CELL : STYLE_NOTE);
        table_text(table, change->candidate ? change->candidate : "none");
        table_style(table, change->candidate ? STYLE_STRONG : STYLE_NOTE);
    }
    table_draw(table, context->document);
    document_left_out(context->document, changes->len - shown, "change", "on the following pages.");
    return shown == changes->len;
}

/* The changes are listed with the likeliest first. That one coincides with the fault, no more. */
static char *name_suspect(const Comparison *comparison)
{
    const GPtrArray *changes = comparison->environment_changes;
    if (comparison_verdict(comparison) > VERDICT_SUSPECT || changes->len == 0)
        return NULL;
    const EnvironmentChange *change = changes->pdata[0];
    g_autofree char *among = changes->len == 1 ? g_strdup("the only change")
                                               : g_strdup_printf("one of %u changes", changes->len);
    return g_strdup_printf("Look first at %s, which was %s and is now %s. It is %s on record.",
                           change->key, change->baseline ? change->baseline : "absent",
                           change->candidate ? change->candidate : "absent", among);
}

static bool draw_causes(const PageContext *context, Budget budget)
{
    const Comparison *comparison = context->view->comparison;
    g_autofree char *text = name_suspect(comparison);
    Finding suspect = {FINDING_PATTERN, text};
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    g_ptr_array_extend(findings, comparison->findings, NULL, NULL);
    if (text)
        g_ptr_array_add(findings, &suspect);
    document_heading(context->document, LEVEL_TOPIC, "Likely cause", NULL);
    return front_findings(context->document, findings, CAUSES, budget);
}

bool verdict_draw_findings(const PageContext *context, Budget budget)
{
    Document *document = context->document;
    const GPtrArray *findings = context->view->comparison->findings;
    bool whole = draw_environment(context, budget);
    whole &= draw_causes(context, budget);
    document_heading(document, LEVEL_TOPIC, "How far to trust it", NULL);
    whole &= front_findings(document, findings, CAVEATS, budget);
    return whole;
}
