#include "store/analysis/layers.h"
#include "report/charts/bars.h"
#include "report/pages/parts/page.h"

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
    for (LayerGemm gemm = 0; gemm < LAYER_GEMM_COUNT; gemm++) {
        const LayerPart *part = &layer->parts[gemm];
        table_text(table, layer_gemm_names[gemm]);
        table_take(table, part->best ? case_key_size_text(&part->best->key) : NULL);
        table_text(table, part->best ? names_impl(names, part->best->key.impl) : "none ran");
        table_take(table, duration_format(part->best_us));
        table_take(table, duration_format(part->serial_us));
        table_bar(table,
                  (Bar){part->best_us / layer->best_us, .colour = COLOUR_BLUE, .on_track = true});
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
    g_autoptr(GArray) layers = model_layers(context->view);
    for (guint i = 0; i < layers->len; i++) {
        const ModelLayer *model = &g_array_index(layers, ModelLayer, i);
        g_autofree char *name = names_layer(context->report->names, model->model, &model->key);
        table_band(table, name);
        add_layer(table, context->report->names, &model->layer);
    }
    table_draw(table, context->document);
}

const Page layers_page = {
    .title = "One layer of the model",
    .introduction = "Its four tensor-parallel GEMMs with their communication, each by its fastest "
                    "schedule, from the newest launch.",
    .kinds = QUESTION_COMPARISON | QUESTION_SUMMARY,
    .for_each_view = true,
    .draw = draw,
};
