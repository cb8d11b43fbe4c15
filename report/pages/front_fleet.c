#include "report/pages/parts/front.h"
#include "report/pages/parts/members.h"
#include "store/present/digest.h"

static bool is_worse(const Fleet *fleet, const Fleet *other)
{
    return fleet->outlier_count != other->outlier_count
               ? fleet->outlier_count > other->outlier_count
               : fleet_outcome(fleet) > fleet_outcome(other);
}

static void draw(const PageContext *context, Budget budget)
{
    Document *document = context->document;
    const GPtrArray *fleets = context->report->analysis->fleets;
    const Fleet *worst = fleets->pdata[0];
    size_t others_failing = 0;
    for (guint i = 0; i < fleets->len; i++) {
        const Fleet *fleet = fleets->pdata[i];
        others_failing += fleet_fails(fleet);
        worst = is_worse(fleet, worst) ? fleet : worst;
    }
    others_failing -= fleet_fails(worst);

    front_inputs(context);
    members_draw_banner(document, worst);
    if (fleets->len > 1)
        document_paragraph(document, STYLE_BODY,
                           "This is the worst of %u fleets, and %zu of the others had an outlier "
                           "or a failed run. All are under The fleet.",
                           fleets->len, others_failing);
    if (budget.charts)
        members_draw_chart(document, worst, FRONT_PLOT_HEIGHT);
    document_heading(document, LEVEL_TOPIC, "The slowest first", NULL);
    members_draw_table(document, worst, budget.rows);
    document_heading(document, LEVEL_TOPIC, "How far to trust it", NULL);
    bool is_whole = front_findings(document, worst->findings, ~0U, budget);
    if (is_whole && budget.charts && worst->members->len <= budget.rows && fleets->len == 1)
        context->front->subject = worst;
}

const Front fleet_front = {.kind = QUESTION_FLEET, .draw = draw};
