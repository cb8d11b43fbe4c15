#include "report/charts/bars.h"
#include "report/pages/parts/page.h"
#include "store/analysis/schedules.h"
#include "store/present/wording.h"

#include <math.h>

static const Column columns[] = {
    {"GEMM", COLUMN_WORD},
    {"Shape", COLUMN_WORD},
    {"Fastest schedule", COLUMN_TEXT},
    {"Time", COLUMN_NUMBER},
    {"Serial", COLUMN_NUMBER},
    {"Share of the layer", COLUMN_FIGURE},
    {0},
};

static void add_layer(Table *table, const Names *names, const Layer *layer)
{
    for (guint i = 0; i < layer->parts->len; i++) {
        const CaseOrder *order = layer_part(layer, i)->order;
        table_text(table, layer_part(layer, i)->name);
        table_take(table, order->choices->len ? case_key_size_text(&order->key) : NULL);
        table_take(table, schedules_describe_best(names, order));
        table_take(table, duration_format(case_order_best_us(order)));
        table_take(table, duration_format(case_order_serial_us(order)));
        table_bar(table, (Bar){case_order_best_us(order) / layer->best_us, .colour = COLOUR_BLUE,
                               .on_track = true});
    }
    double speedup = layer->serial_us / layer->best_us;
    table_text(table, "The layer");
    table_style(table, STYLE_STRONG);
    table_text(table, NULL);
    table_take(table, isfinite(speedup) ? g_strdup_printf("%.2fx serial's speed", speedup) : NULL);
    table_style(table, STYLE_STRONG);
    table_take(table, duration_format(layer->best_us));
    table_style(table, STYLE_STRONG);
    table_take(table, duration_format(layer->serial_us));
    table_text(table, NULL);
}

static void draw(const PageContext *context)
{
    g_autoptr(Table) table = table_new(columns, 3);
    g_autoptr(GPtrArray) layers = model_layers(context->view);
    for (guint i = 0; i < layers->len; i++) {
        const Layer *model = layers->pdata[i];
        g_autofree char *name = names_layer(context->report->names, model->model, &model->key);
        table_band(table, name);
        add_layer(table, context->report->names, model);
    }
    table_draw(table, context->document);
    const Layer *last = NULL;
    for (guint i = 0; i < layers->len; i++) {
        const Layer *model = layers->pdata[i];
        if (model->omissions && (!last || last->model != model->model))
            document_paragraph(context->document, STYLE_NOTE, "%s. %s", model->model,
                               model->omissions);
        last = model;
    }
}

const Page layers_page = {
    .title = "One layer of the model",
    .introduction =
        "Its GEMMs with their communication, each by its fastest schedule, on all launches.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY,
    .for_each_view = true,
    .draw = draw,
};
