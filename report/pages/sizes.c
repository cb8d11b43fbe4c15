#include "report/pages/parts/curves.h"

#define MAX_CURVES 18

static bool has_time(const Group *curve)
{
    for (guint i = 0; i < curve->cases->len; i++) {
        const CaseResult *result = group_case(curve, i);
        if (result->candidate.time_us > 0 || result->baseline.time_us > 0)
            return true;
    }
    return false;
}

static void draw(const PageContext *context)
{
    g_autoptr(GPtrArray) curves = curves_of(context);
    size_t limit = page_share(context, MAX_CURVES, 2);
    size_t count = 0;
    for (guint i = 0; i < curves->len; i++) {
        const Group *curve = curves->pdata[i];
        const CaseResult *first = group_case(curve, 0);
        if (first == context->front->curve ||
            (page_shares_curves(context->report) && page_is_shared(context, &first->key)))
            continue;
        /* The tables say all that a single point can. */
        if (!has_time(curve) || (curve->cases->len == 1 && count > 0) || count++ >= limit)
            continue;
        curve_draw(context, curve, false);
    }
    document_left_out(context->document, count - MIN(count, limit), "curve",
                      "not drawn. Choose cases with --where.");
}

const Page sizes_page = {
    .title = "Speed against size",
    .introduction =
        "On logarithmic axes. A band or whisker spans the fastest to the slowest launch.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY,
    .for_each_view = true,
    .draw = draw,
};
