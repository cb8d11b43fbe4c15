#include "report/pages/parts/front.h"

#include "store/base/text.h"
#include "store/present/findings.h"
#include "store/present/wording.h"

#include <math.h>

#define SUBJECT_GUTTER 20.0
#define BANNER_PADDING 9.0
#define STYLE_VERDICT ((TextStyle){11.5, COLOUR_INK, false})
#define STYLE_TALLY ((TextStyle){15, COLOUR_INK, true})

void front_masthead(Document *document, const Report *report)
{
    Canvas *canvas = document->canvas;
    g_autofree char *date = g_date_time_format(report->created, "ddlb report · %Y-%m-%d");
    double date_width = typeset_width(canvas, STYLE_NOTE, date);
    double width = document->room.width - date_width - 16;
    TextStyle style = STYLE_TITLE;
    if (typeset_width(canvas, style, report->title) > width)
        style.size = 13;
    g_autoptr(GPtrArray) lines = typeset_wrap(canvas, style, report->title, width, 2);

    Box box = document_take(document, typeset_height(style, lines) + 4);
    canvas_line(canvas, (Point){box.x, box.y + box.height},
                (Point){box.x + box.width, box.y + box.height},
                (Paint){.stroke = COLOUR_INK, .line_width = 0.9});
    typeset_line(canvas, (Box){box.x + width, box.y + box.height - 19, box.width - width, 12},
                 JUSTIFY_RIGHT, STYLE_NOTE, date);
    typeset_lines(canvas, box_cut_left(&box, width), JUSTIFY_LEFT, style, lines);
    document_skip(document, 7);
}

bool front_note(Document *document, char *const *paragraphs, Budget budget)
{
    bool is_whole = true;
    for (size_t i = 0; paragraphs && paragraphs[i] && is_whole; i++)
        is_whole = i < budget.items &&
                   document_item(document, "", COLOUR_GREY, paragraphs[i], budget.lines);
    if (!is_whole)
        document_paragraph(document, STYLE_NOTE, "The whole note is on the next page.");
    document_skip(document, paragraphs ? 7 : 0);
    return is_whole;
}

void front_subjects(const PageContext *context, const Subject *subjects, size_t count)
{
    Document *document = context->document;
    Canvas *canvas = document->canvas;
    double width = (document->room.width + SUBJECT_GUTTER) / (double)count - SUBJECT_GUTTER;

    g_autofree char *first_devices = runs_describe_devices(subjects[0].runs);
    g_autofree char *last_devices = runs_describe_devices(subjects[count - 1].runs);
    bool same_devices = g_str_equal(first_devices, last_devices);

    /* At most five lines, and they start near the top of the page. */
    Box rest = document->room;
    double bottom = rest.y;
    for (size_t i = 0; i < count; i++) {
        Box box = box_cut_left(&rest, width);
        box_cut_left(&rest, SUBJECT_GUTTER);
        g_autofree char *runs = runs_describe(subjects[i].runs);
        g_autofree char *details = g_strconcat(runs,
                                               same_devices ? ""
                                               : i == 0     ? first_devices
                                                            : last_devices,
                                               NULL);
        typeset_block(canvas, &box, STYLE_SMALL, subjects[i].role, 1);
        typeset_block(canvas, &box, STYLE_HEADING, subjects[i].name, 2);
        typeset_block(canvas, &box, STYLE_NOTE, details, 2);
        bottom = fmax(bottom, box.y);
    }
    document_skip(document, bottom - document->room.y + 2);

    g_autofree char *shared = names_shared(context->report->names);
    g_autofree char *line = g_strconcat("All cases", *shared ? ": " : "", shared,
                                        same_devices ? first_devices : "", NULL);
    if (*shared || (same_devices && *first_devices))
        typeset_block(canvas, &document->room, STYLE_NOTE, line, 2);
    document_skip(document, 8);
}

static int by_start(const void *first, const void *second)
{
    int64_t a = (*(Run *const *)first)->started;
    int64_t b = (*(Run *const *)second)->started;
    return (a > b) - (a < b);
}

GPtrArray *report_runs(const Report *report)
{
    GPtrArray *runs = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < report->views->len; i++) {
        const View *view = report->views->pdata[i];
        for (guint j = 0; j < view->runs->len; j++)
            if (g_hash_table_add(seen, view->runs->pdata[j]))
                g_ptr_array_add(runs, view->runs->pdata[j]);
    }
    g_ptr_array_sort(runs, by_start);
    return runs;
}

void front_inputs(const PageContext *context)
{
    g_autoptr(GPtrArray) runs = report_runs(context->report);
    front_subjects(context, &(Subject){"Results", context->report->inputs, runs}, 1);
}

void front_banner(Document *document, const Flag *flag, const char *remark, const char *sentence)
{
    Canvas *canvas = document->canvas;
    g_autoptr(GPtrArray) lines = typeset_wrap(canvas, STYLE_VERDICT, sentence,
                                              document->room.width - 3 - 2 * BANNER_PADDING, 4);
    Box box =
        document_take(document, 14 + typeset_height(STYLE_VERDICT, lines) + 2 * BANNER_PADDING - 4);
    canvas_box(canvas, box, (Paint){.fill = colour_tint(flag->colour)});
    canvas_box(canvas, box_cut_left(&box, 3), (Paint){.fill = flag->colour});
    box = box_inset(box, BANNER_PADDING, BANNER_PADDING - 2);

    g_autofree char *word = g_ascii_strup(flag->word, -1);
    g_autofree char *label = g_strconcat(flag->symbol, " ", word, NULL);
    TextStyle style = style_coloured(STYLE_HEADING, flag->colour);
    Box top = box_cut_top(&box, 14);
    typeset_line(canvas, box_cut_left(&top, typeset_width(canvas, style, label) + 12), JUSTIFY_LEFT,
                 style, label);
    if (remark)
        typeset_line(canvas, top, JUSTIFY_RIGHT, STYLE_NOTE, remark);
    typeset_lines(canvas, box, JUSTIFY_LEFT, STYLE_VERDICT, lines);
    document_skip(document, 8);
}

void front_tallies(Document *document, const Tally *tallies, size_t count)
{
    Canvas *canvas = document->canvas;
    Box rest = document_take(document, 31);
    double width = rest.width / (double)count;
    for (size_t i = 0; i < count; i++) {
        const Flag *flag = tallies[i].flag;
        Box box = box_cut_left(&rest, width);
        if (i > 0)
            canvas_line(canvas, (Point){box.x, box.y + 3}, (Point){box.x, box.y + box.height},
                        (Paint){.stroke = COLOUR_GRID, .line_width = 0.6});
        Colour colour = tallies[i].count > 0 ? flag->colour : COLOUR_GREY;
        g_autofree char *number = g_strdup_printf("%zu", tallies[i].count);
        g_autofree char *label = g_strconcat(flag->symbol, " ", flag->word, NULL);
        typeset_line(canvas, box_cut_top(&box, 20), JUSTIFY_CENTRE,
                     style_coloured(STYLE_TALLY, colour), number);
        typeset_line(canvas, box, JUSTIFY_CENTRE,
                     style_coloured(count > 7 ? STYLE_SMALL : STYLE_CELL, colour), label);
    }
}

bool front_list(Document *document, const GPtrArray *texts, Budget budget)
{
    size_t shown = MIN(texts->len, budget.items);
    bool whole = shown == texts->len;
    for (size_t i = 0; i < shown; i++)
        whole &= document_item(document, "•", COLOUR_GREY, texts->pdata[i], budget.lines);
    document_left_out(document, texts->len - shown, "point", "on the following pages.");
    return whole;
}

bool front_findings(Document *document, const GPtrArray *findings, unsigned kinds, Budget budget)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        if (kinds & (1U << finding->kind))
            g_ptr_array_add(texts, finding->text);
    }
    return front_list(document, texts, budget);
}

static int by_name(const void *a, const void *b)
{
    return text_compare((*(Fact *const *)a)->name, (*(Fact *const *)b)->name);
}

/* The facts all have one name. */
static char *describe_warning(Fact *const *facts, guint count)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = 0; i < count; i++) {
        if (facts[i]->host)
            g_ptr_array_add(hosts, (char *)facts[i]->host);
        if (facts[i]->text)
            g_ptr_array_add(texts, (char *)facts[i]->text);
    }
    texts_sort_unique(hosts);
    texts_sort_unique(texts);
    g_autofree char *places = text_list(hosts, 4);
    GString *line = g_string_new(facts[0]->name);
    g_string_append_printf(line, "%s%s: %s", *places ? " on " : "", places,
                           texts->len > 0 ? (char *)texts->pdata[0] : "");
    if (texts->len > 1)
        g_string_append_printf(line, " (and %u more like it)", texts->len - 1);
    return g_string_free(line, false);
}

GPtrArray *runs_warnings(const GPtrArray *runs)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++) {
        const GPtrArray *facts = ((const Run *)runs->pdata[i])->facts;
        for (guint j = 0; j < facts->len; j++)
            if (g_str_equal(((const Fact *)facts->pdata[j])->kind, FACT_WARNING))
                g_ptr_array_add(warnings, facts->pdata[j]);
    }
    g_ptr_array_sort(warnings, by_name);

    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    Fact *const *facts = (Fact *const *)warnings->pdata;
    for (guint start = 0, end = 0; start < warnings->len; start = end) {
        while (end < warnings->len && facts[end]->name == facts[start]->name)
            end++;
        g_ptr_array_add(lines, describe_warning(&facts[start], end - start));
    }
    return lines;
}
