#include "report/pages/parts/curves.h"
#include "report/pages/parts/front.h"
#include "report/pages/parts/members.h"

static void draw(const PageContext *context)
{
    Document *document = context->document;
    const GPtrArray *fleets = context->report->analysis->fleets;
    for (guint i = 0; !context->front->subject && i < fleets->len; i++) {
        const Fleet *fleet = fleets->pdata[i];
        document_heading(document, LEVEL_PART, fleet->within, NULL);
        if (fleets->len > 1)
            members_draw_banner(document, fleet);
        members_draw_chart(document, fleet, PLOT_HEIGHT);
        front_findings(document, fleet->findings, ~0U, BUDGET_UNLIMITED);
        members_draw_table(document, fleet, SIZE_MAX);
    }
}

const Page fleet_page = {
    .title = "The fleet",
    .introduction = "Each member's time against the rest of the fleet's on the same cases.",
    .kinds = QUESTION_FLEET,
    .draw = draw,
};
