#include "store/analysis/links.h"
#include "report/charts/bars.h"
#include "report/pages/parts/page.h"
#include "store/present/wording.h"
#include "store/workload/metrics.h"

#include <math.h>

static const Column columns[] = {
    {"Case", COLUMN_TEXT},
    {"Largest size", COLUMN_NUMBER},
    {"Bus bandwidth", COLUMN_NUMBER},
    {"Links allow", COLUMN_NUMBER},
    {"Baseline", COLUMN_NUMBER},
    {"Share", COLUMN_NUMBER},
    {"", COLUMN_FIGURE},
    {0},
};

static void draw(const PageContext *context)
{
    g_autoptr(Table) table = table_new(columns, 3);
    g_autoptr(GPtrArray) families = groups_new(context->view->cases, PARTS_SIZE);
    bool some_may_exceed = false;
    for (guint i = 0; i < families->len; i++) {
        const CaseResult *result = links_largest_case(families->pdata[i]);
        double share = result ? links_share(&result->candidate) : NAN;
        if (!result || isnan(share))
            continue;
        const Launch *launch = side_newest(&result->candidate);
        const CaseKey *key = &launch->run_case->key;
        bool may_exceed = links_can_be_exceeded(launch->run, key);
        double before = links_share(&result->baseline);
        g_autofree char *percent = share_format(share);
        table_take(table, names_describe(context->report->names, &result->key, PARTS_BUT_SIZE));
        table_take(table, case_key_size_text(key));
        table_take(table, number_format(metric_busbw_gbs(key, result->candidate.time_us), "GB/s"));
        table_take(table, number_format(links_limit_gbs(launch->run, key), "GB/s"));
        table_take(table, isnan(before) ? NULL : share_format(before));
        table_cell(table, "%s%s", may_exceed ? "† " : "", percent);
        table_style(table, STYLE_STRONG);
        table_bar(table, (Bar){.solid = share, .colour = COLOUR_BLUE, .on_track = true});
        some_may_exceed |= may_exceed;
    }
    table_draw(table, context->document);
    if (some_may_exceed)
        document_paragraph(context->document, STYLE_NOTE,
                           "† An all-reduce on two nodes, or with NVLS or SHARP, sends less than "
                           "bus bandwidth assumes, so it can pass the links' rate.");
}

const Page links_page = {
    .title = "Share of the links' rate",
    .introduction = "Large messages against the signalling rate of the slowest links that they "
                    "cross. Protocols use some of that rate, so 100% is out of reach.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY | QUESTION_FLEET,
    .for_each_view = true,
    .draw = draw,
};
