#include "runner/output/result_tables.h"

#include "store/analysis/schedules.h"
#include "store/base/text.h"
#include "store/base/text_table.h"
#include "store/workload/layer.h"
#include "store/workload/metrics.h"
#include "store/workload/overlap.h"

#include <inttypes.h>
#include <math.h>

char *harmless_text(const char *text)
{
    g_autofree char *printable = text_printable(text);
    GString *harmless = g_string_new(printable);
    g_string_replace(harmless, "Error", "error", 0);
    return g_string_free(harmless, FALSE);
}

static int severity(const Measurement *measurement)
{
    if (measurement_is(measurement, STATUS_UNSUPPORTED))
        return 0;
    if (measurement_is(measurement, STATUS_OK))
        return 1;
    return measurement_is(measurement, STATUS_INVALID) ? 3 : 2;
}

const Measurement *worst_measurement(const RunCase *run_case)
{
    const Measurement *worst = NULL;
    for (guint i = 0; i < run_case->measurements->len; i++)
        if (!worst || severity(run_case_at(run_case, i)) > severity(worst))
            worst = run_case_at(run_case, i);
    return worst;
}

/* Headings that start with '>' are those of numbers. */
static TextTable *table_with(const char *const *headings)
{
    TextTable *table = text_table_new();
    for (; *headings; headings++) {
        bool is_number = **headings == '>';
        text_table_column(table, *headings + is_number, is_number ? ALIGN_RIGHT : ALIGN_LEFT);
    }
    return table;
}
#define TABLE(...) table_with((const char *const[]){__VA_ARGS__, NULL})

static void add_duration(TextTable *table, double microseconds)
{
    text_table_take(table, isnan(microseconds) ? NULL : duration_format(microseconds));
}

static void add_number(TextTable *table, double value, int decimals, const char *unit)
{
    text_table_take(table,
                    isfinite(value) ? g_strdup_printf("%.*f%s", decimals, value, unit) : NULL);
}

/* With three significant digits, since a CPU's rates are a ten-thousandth of a GPU's. */
static void add_rate(TextTable *table, double rate)
{
    int decimals = rate > 0 && isfinite(rate) ? 2 - (int)floor(log10(rate)) : 0;
    add_number(table, rate, CLAMP(decimals, 0, 6), "");
}

CaseKey common_key(const Run *run)
{
    CaseKey common = ((const RunCase *)run->cases->pdata[0])->key;
    for (guint i = 1; i < run->cases->len; i++) {
        const CaseKey *key = &((const RunCase *)run->cases->pdata[i])->key;
        common.primitive = key->primitive == common.primitive ? common.primitive : NULL;
        common.dtype = key->dtype == common.dtype ? common.dtype : NULL;
        common.method = key->method == common.method ? common.method : NULL;
        common.params = key->params == common.params ? common.params : NULL;
        common.ranks = key->ranks == common.ranks ? common.ranks : NO_VALUE;
    }
    return common;
}

static void add_work(TextTable *table, const CaseKey *key, const CaseKey *common)
{
    text_table_cell(table, "%s", common->primitive ? "" : key->primitive);
    text_table_cell(table, "%s", common->dtype ? "" : key->dtype);
    text_table_take(table, case_key_size_text(key));
    text_table_cell(table, "%s", common->method ? "" : key->method);
    add_number(table, common->ranks == NO_VALUE ? (double)key->ranks : NAN, 0, "");
    text_table_take(table, common->params ? NULL : g_strdup(key->params));
}

/* The slowest round over the fastest, less one. */
static double spread_of_rounds(const RunCase *run_case)
{
    double fastest = NAN;
    double slowest = NAN;
    int timed = 0;
    for (guint i = 0; i < run_case->measurements->len; i++) {
        double time_us = measurement_time_us(run_case_at(run_case, i));
        fastest = fmin(fastest, time_us);
        slowest = fmax(slowest, time_us);
        timed += !isnan(time_us);
    }
    return timed > 1 ? slowest / fastest - 1 : NAN;
}

static void add_case_row(TextTable *table, const Run *run, const RunCase *run_case,
                         const CaseKey *common)
{
    const CaseKey *key = &run_case->key;
    const char *status = worst_measurement(run_case)->status;
    guint rounds = run_case->measurements->len;
    add_work(table, key, common);
    if (rounds < run->rounds)
        text_table_cell(table, "%s (%u of %" PRId64 ")", status, rounds, run->rounds);
    else
        text_table_cell(table, "%s", status);
    if (severity(worst_measurement(run_case)) > 1)
        text_table_style(table, "1;31");

    double time_us = run_case_time_us(run_case);
    add_duration(table, time_us);
    add_number(table, isnan(time_us) ? NAN : 100 * spread_of_rounds(run_case), 1, "%");
    add_rate(table, metric_tflops(key, time_us));
    add_rate(table, metric_algbw_gbs(key, time_us));
    add_rate(table, metric_busbw_gbs(key, time_us));

    Overlap overlap = overlap_of(run, key, time_us);
    bool is_lone_serial = impl_role(key->impl) == ROLE_SERIAL && overlap.speedup == 1;
    add_duration(table, overlap.exposed_us);
    add_number(table, 100 * overlap.efficiency, 0, "%");
    add_number(table, is_lone_serial && isnan(overlap.exposed_us) ? NAN : overlap.speedup, 2, "x");
    text_table_cell(table, "%s", key->impl);
}

/* The schedules of one shape belong together. */
static int compare_by_work(gconstpointer first, gconstpointer second)
{
    CaseKey a = (*(const RunCase *const *)first)->key;
    CaseKey b = (*(const RunCase *const *)second)->key;
    int by_impl = text_compare(a.impl, b.impl);
    a.impl = b.impl = NULL;
    int by_work = case_key_compare(&a, &b);
    return by_work != 0 ? by_work : by_impl;
}

/* Whether the speed-ups in the table may have different references. */
static bool compares_on_several_backends(const Run *run)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < run->cases->len; i++) {
        const RunCase *run_case = run->cases->pdata[i];
        if (!isnan(overlap_of(run, &run_case->key, run_case_time_us(run_case)).speedup))
            g_hash_table_add(seen, impl_option(run_case->key.impl, "backend"));
    }
    return g_hash_table_size(seen) > 1;
}

void print_case_table(const Run *run)
{
    g_autoptr(GPtrArray) measured = g_ptr_array_new();
    for (guint i = 0; i < run->cases->len; i++)
        if (worst_measurement(run->cases->pdata[i]))
            g_ptr_array_add(measured, run->cases->pdata[i]);
    g_ptr_array_sort(measured, compare_by_work);

    /* An impl can be a hundred characters long, so it follows the figures. */
    g_autoptr(TextTable) table = TABLE("primitive", "dtype", "size", "method", ">ranks", "params",
                                       "status", ">time", ">spread", ">TFLOP/s", ">algbw GB/s",
                                       ">busbw GB/s", ">exposed", ">overlap", ">speed-up", "impl");
    const CaseKey common = common_key(run);
    for (guint i = 0; i < measured->len; i++)
        add_case_row(table, run, measured->pdata[i], &common);
    text_table_print(table, stdout, 0);
    if (compares_on_several_backends(run))
        puts("\nSpeed-up and overlap are against serial on the same back end, or else on the "
             "default one.\nCompare back ends by time.");
}

static void add_best_times(TextTable *table, double best_us, double serial_us)
{
    text_table_take(table, duration_format(best_us));
    add_duration(table, serial_us);
    add_number(table, serial_us / best_us, 2, "x");
}

/* Each schedule that ties with the fastest has a row of its own, below its time. */
static void add_order(TextTable *table, const CaseOrder *order, int columns_before)
{
    text_table_cell(table, "%u", order->choices->len);
    add_best_times(table, case_order_best_us(order), case_order_serial_us(order));
    text_table_cell(table, "%s",
                    order->choices->len ? case_order_choice(order, 0)->name
                                        : "no schedule has a time");
    for (guint i = 1; i < order->choices->len; i++) {
        const Choice *choice = case_order_choice(order, i);
        if (!choice_is_best(choice))
            continue;
        for (int blank = 0; blank <= columns_before; blank++)
            text_table_take(table, NULL);
        add_best_times(table, choice->time_us, NAN);
        text_table_cell(table, "%s: %s", choice->disturbed ? "disturbed" : "tied", choice->name);
    }
}

static bool has_choice_from(const CaseOrder *order, const Run *run)
{
    for (guint i = 0; i < order->choices->len; i++)
        if (run_find_case(run, &case_order_choice(order, i)->result->key))
            return true;
    return false;
}

static void print_winners(const View *view, const Run *run)
{
    g_autoptr(GPtrArray) orders = schedule_orders(view);
    g_autoptr(TextTable) table =
        TABLE("primitive", "dtype", "size", "method", ">ranks", "params", "order", ">schedules",
              ">time", ">serial", ">speed-up", "best");
    const CaseKey common = common_key(run);
    size_t launches = 0;
    for (guint i = 0; i < orders->len; i++) {
        const CaseOrder *order = orders->pdata[i];
        if (order->choices->len < 2 || !has_choice_from(order, run))
            continue;
        launches = MAX(launches, case_order_choice(order, 0)->launches);
        add_work(table, &order->key, &common);
        text_table_take(table, g_strdup(order->key.impl));
        add_order(table, order, 7);
    }
    if (launches == 0)
        return;
    printf("\nBest schedules, against the fastest serial");
    if (launches > 1)
        printf(", over %zu launches", launches);
    putchar('\n');
    text_table_print(table, stdout, 0);
}

static void print_layer(const Layer *layer, const CaseKey *common)
{
    g_autofree char *model = harmless_text(layer->model);
    printf("\nOne layer of %s: %" PRId64 " token%s, %s%s%s", model, layer->key.m,
           text_plural(layer->key.m), layer->key.dtype, common->method ? "" : ", ",
           common->method ? "" : layer->key.method);
    if (common->ranks == NO_VALUE)
        printf(", groups of %" PRId64, layer->key.ranks);
    putchar('\n');
    g_autoptr(TextTable) table =
        TABLE("GEMM", "primitive", "size", ">schedules", ">time", ">serial", ">speed-up", "best");
    for (guint i = 0; i < layer->parts->len; i++) {
        const LayerPart *part = layer_part(layer, i);
        bool is_timed = part->order->choices->len > 0;
        text_table_cell(table, "%s", part->name);
        text_table_cell(table, "%s", is_timed ? part->order->key.primitive : "");
        text_table_take(table, is_timed ? case_key_size_text(&part->order->key) : NULL);
        add_order(table, part->order, 3);
    }
    text_table_cell(table, "layer total");
    for (int blank = 0; blank < 3; blank++)
        text_table_take(table, NULL);
    add_best_times(table, layer->best_us, layer->serial_us);
    text_table_take(table, NULL);
    text_table_print(table, stdout, 0);
    if (layer->omissions)
        puts(layer->omissions);
}

static void print_layers(const View *view, const Run *run)
{
    g_autoptr(GPtrArray) layers = model_layers(view);
    const CaseKey common = common_key(run);
    bool compared = false;
    for (guint i = 0; i < layers->len; i++) {
        const Layer *layer = layers->pdata[i];
        const CaseOrder *first = layer_part(layer, 0)->order;
        if (layer->model != layer_model(run) ||
            (first->choices->len && !has_choice_from(first, run)))
            continue;
        print_layer(layer, &common);
        compared |= first->choices->len != 1;
    }
    if (layers->len && !compared)
        puts("\nEach GEMM had one schedule; --impl all compares them all.");
}

void print_best_schedules(const Dataset *dataset, const Run *run)
{
    g_autoptr(GPtrArray) runs = selected_runs_new();
    for (guint i = 0; i < dataset->runs->len; i++) {
        const Run *other = dataset->runs->pdata[i];
        if (other->cases->len && other->cluster == run->cluster)
            selected_runs_add(runs, other, other->cases);
    }
    g_autoptr(GPtrArray) views = views_of_plain_runs(runs, QUESTION_SUMMARY);
    for (guint i = 0; i < views->len; i++) {
        const View *view = views->pdata[i];
        if (g_ptr_array_find((GPtrArray *)view->runs, run, NULL))
            (layer_model(run) ? print_layers : print_winners)(view, run);
    }
}
