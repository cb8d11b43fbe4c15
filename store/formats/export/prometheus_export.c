/* The newest launch of each case on each cluster, and on each side of an experiment. */
#include "store/formats/export/columns.h"
#include "store/formats/export/exporter.h"
#include "store/formats/export/exposition.h"
#include "store/workload/metrics.h"

#include <math.h>

static const Gauge case_ok = {"case_ok", "1 if the case's newest launch gave a time"};
static const Gauge case_time = {"case_time_seconds", "The time of one iteration"};
static const Gauge case_bandwidth = {"case_bus_bytes_per_second", "Bus bandwidth"};
static const Gauge case_flops = {"case_flops", "Floating-point operations a second, on one device"};
static const Gauge newest_run = {"newest_run_timestamp_seconds", "When the newest run began"};

static void add_label(GPtrArray *labels, const char *name, char *value)
{
    g_autofree char *valid =
        g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    g_autoptr(GString) free_name = g_string_new(valid);
    if (!g_ascii_isalpha(*valid))
        g_string_prepend(free_name, "key_");
    for (guint i = 0; i < labels->len; i += 2)
        if (g_str_equal(labels->pdata[i], free_name->str))
            g_string_append_c(free_name, '_');
    g_ptr_array_add(labels, g_strdup(free_name->str));
    g_ptr_array_add(labels, value ? value : g_strdup(""));
}

static void add_case(Exposition *exposition, const Extract *extract, const Run *run,
                     const RunCase *run_case)
{
    const CaseKey *key = &run_case->key;
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    add_label(owned, "cluster", g_strdup(run->cluster));
    for (const KeyPart *part = key_parts; part < key_parts + KEY_PART_COUNT; part++)
        add_label(owned, part->name, key_part_format(part, key));
    if (run_label(run, LABEL_SIDE) &&
        !(extract->columns && g_strv_contains(extract->columns, LABEL_SIDE)))
        add_label(owned, LABEL_SIDE, g_strdup(run_label(run, LABEL_SIDE)));
    for (const char *const *column = extract->columns; column && *column; column++)
        add_label(owned, *column, column_text(run, run_case, *column));
    g_ptr_array_add(owned, NULL);
    const char *const *labels = (const char *const *)owned->pdata;
    double time_us = run->shared_gpu ? NAN : run_case_time_us(run_case);
    exposition_add(exposition, &case_ok, labels, launch_succeeded(run_case));
    exposition_add(exposition, &case_time, labels, time_us / 1e6);
    exposition_add(exposition, &case_bandwidth, labels, 1e9 * metric_busbw_gbs(key, time_us));
    exposition_add(exposition, &case_flops, labels, 1e12 * metric_tflops(key, time_us));
}

static bool write_gauges(const Extract *extract, FILE *stream, GError **error G_GNUC_UNUSED)
{
    Exposition *exposition = exposition_new();
    for (const Excerpt *each = extract->excerpts; each < extract->excerpts + extract->count;
         each++) {
        if (each->run->started != NO_VALUE)
            exposition_add(exposition, &newest_run, NAMES("cluster", each->run->cluster),
                           (double)each->run->started / G_USEC_PER_SEC);
        for (guint i = 0; i < each->cases->len; i++) {
            const RunCase *run_case = each->cases->pdata[i];
            if (run_case->measurements->len &&
                !measurement_is(run_case_at(run_case, 0), STATUS_UNSUPPORTED))
                add_case(exposition, extract, each->run, run_case);
        }
    }
    exposition_write(exposition, stream);
    return true;
}

const Exporter prometheus_exporter = {
    .name = "prometheus", .takes_columns = true, .write = write_gauges};
