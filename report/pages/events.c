#include "report/pages/parts/timeline.h"

#define MAX_CHANGES 20

static void draw(const PageContext *context)
{
    if (context->front_is_partial)
        timeline_draw_events(context, SIZE_MAX, MAX_CHANGES);
}

const Page events_page = {
    .title = "Steps",
    .introduction = "Each run at which a case stepped, and how its environment differed from that "
                    "of the run before. A step marked * rests on a single run.",
    .kinds = QUESTION_HISTORY,
    .for_each_view = true,
    .draw = draw,
};
