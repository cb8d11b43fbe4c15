/* The CSV that DDLB writes, for scripts that read it. A row pools the rounds of one case. Its
 * throughput is DDLB's: the mean over iterations of 2mnk / t, whatever share one device computes.
 */
#include "store/base/program.h"
#include "store/formats/export/csv_writer.h"
#include "store/formats/export/exporter.h"
#include "store/workload/impl_name.h"

#include <math.h>

#define US_PER_MS 1000.0

static const char *const headings[] = {
    "implementation",
    "mean_time (ms)",
    "std_time",
    "min_time",
    "max_time",
    "m",
    "n",
    "k",
    "dtype",
    "Throughput (TFLOPS)",
    "Throughput std (TFLOPS)",
    "world_size",
    "hostname",
    "time_measurement_backend",
    "barrier_at_each_iteration",
    "option",
    "valid",
    NULL,
};

/* Weighted values whose spread is pooled from groups. A group of unknown spread makes it NAN. */
typedef struct {
    double weight;
    double mean;
    double squares;
} Pool;

static void pool_add(Pool *pool, double weight, double mean, double deviation)
{
    double distance = mean - pool->mean;
    double share = weight / (pool->weight + weight);
    pool->squares += weight * deviation * deviation + distance * distance * pool->weight * share;
    pool->mean += distance * share;
    pool->weight += weight;
}

static double pool_deviation(const Pool *pool)
{
    return sqrt(pool->squares / pool->weight);
}

typedef struct {
    Pool time_us;
    Pool tflops;
    double min_us;
    double max_us;
    bool invalid;
    bool unchecked;
} Row;

static bool add_round(Row *row, const CaseKey *key, const Measurement *measurement, GError **error)
{
    const Summary *summary = &measurement->summary;
    double weight = (double)MAX(measurement->iterations, 1);
    pool_add(&row->time_us, weight, summary->mean_us, summary->std_us);
    row->min_us = fmin(row->min_us, summary->min_us);
    row->max_us = fmax(row->max_us, summary->max_us);

    double megaflops = 2e-6 * (double)key->m * (double)key->n * (double)key->k;
    if (!measurement_has_samples(measurement)) {
        pool_add(&row->tflops, weight, megaflops / summary->mean_us, NAN);
        return true;
    }
    g_autofree double *times = measurement_read_times(measurement, error);
    for (int64_t i = 0; times && i < measurement->iterations; i++)
        if (times[i] > 0)
            pool_add(&row->tflops, 1, megaflops / times[i], 0);
    return times != NULL;
}

static bool skipped_validation(const Run *run, const RunCase *run_case)
{
    g_autoptr(GPtrArray) facts = run_facts_named(run, run_case, "validate");
    return facts->len > 0 && g_str_equal(((const Fact *)facts->pdata[0])->text, "false");
}

static bool pool_rounds(const Run *run, const RunCase *run_case, Row *row, GError **error)
{
    *row = (Row){.min_us = NAN, .max_us = NAN, .unchecked = skipped_validation(run, run_case)};
    for (guint i = 0; i < run_case->measurements->len; i++) {
        const Measurement *measurement = run_case_at(run_case, i);
        bool invalid = measurement_is(measurement, STATUS_INVALID);
        row->invalid = row->invalid || invalid;
        if ((invalid || measurement_is(measurement, STATUS_OK)) &&
            !isnan(measurement->summary.mean_us) &&
            !add_round(row, &run_case->key, measurement, error))
            return false;
    }
    return true;
}

/* "serial;backend=mpi;order=AG_before" has the options "backend=mpi, order=AG_before". */
static char *spell_options(const char *impl)
{
    g_auto(GStrv) parts = impl_fields(impl);
    GString *options = g_string_new(NULL);
    for (guint i = 1; i < g_strv_length(parts); i++)
        if (!g_str_has_prefix(parts[i], "variant="))
            g_string_append_printf(options, "%s%s", options->len ? ", " : "", parts[i]);
    return g_string_free(options, FALSE);
}

static char *spell_implementation(const char *impl, const char *options)
{
    const char *name = impl_name(impl);
    name += g_str_has_prefix(name, IMPL_DDLB_PREFIX) ? strlen(IMPL_DDLB_PREFIX) : 0;
    return *options ? g_strdup_printf("%s (%s)", name, options) : g_strdup(name);
}

static const char *first_host(const Run *run)
{
    g_autoptr(GPtrArray) hosts = run_facts_named(run, NULL, "host");
    const Fact *first = NULL;
    for (guint i = 0; i < hosts->len; i++) {
        const Fact *host = hosts->pdata[i];
        if (!first || host->rank < first->rank)
            first = host;
    }
    return first ? first->text : NULL;
}

/* DDLB's name as it was asked for, with the options that DDLB would fill in. */
static char *spell_request(const char *requested, const char *impl)
{
    GString *whole = g_string_new(requested);
    for (const char *const *name = NAMES("backend", "order"); *name; name++) {
        g_autofree char *given = impl_option(requested, *name);
        g_autofree char *used = impl_option(impl, *name);
        if (!given && used && !impl_is(requested, "jax") &&
            !impl_is(requested, "transformer_engine"))
            g_string_append_printf(whole, ";%s=%s", *name, used);
    }
    return g_string_free(whole, FALSE);
}

/* `requested` is NULL unless the case was asked for by another name. */
static void write_row(CsvWriter *writer, const CaseKey *key, const char *requested, const Row *row,
                      const char *host)
{
    g_autofree char *impl = requested ? spell_request(requested, key->impl) : g_strdup(key->impl);
    g_autofree char *options = spell_options(impl);
    g_autofree char *implementation = spell_implementation(impl ? impl : "", options);
    csv_write_text(writer, implementation);
    csv_write_real(writer, row->time_us.mean / US_PER_MS);
    csv_write_real(writer, pool_deviation(&row->time_us) / US_PER_MS);
    csv_write_real(writer, row->min_us / US_PER_MS);
    csv_write_real(writer, row->max_us / US_PER_MS);
    csv_write_integer(writer, key->m);
    csv_write_integer(writer, key->n);
    csv_write_integer(writer, key->k);
    csv_write_text(writer, key->dtype);
    csv_write_real(writer, row->tflops.mean);
    csv_write_real(writer, pool_deviation(&row->tflops));
    csv_write_integer(writer, key->ranks);
    csv_write_text(writer, host);

    g_autofree char *timer = key->method ? g_strndup(key->method, strcspn(key->method, ";")) : NULL;
    csv_write_text(writer, timer);
    csv_write_text(writer, !timer ? NULL : strstr(key->method, ";no_barrier") ? "False" : "True");
    g_autofree char *marked =
        requested ? g_strconcat(options, *options ? ", " : "", IMPL_RAN_AS, key->impl, NULL) : NULL;
    csv_write_text(writer, requested ? marked : options);
    csv_write_text(writer, row->invalid ? "False" : row->unchecked ? NULL : "True");
    csv_end_row(writer);
}

static void write_rows(CsvWriter *writer, const Run *run, const RunCase *run_case, const Row *row,
                       const char *host)
{
    g_autoptr(GPtrArray) requests = run_facts_named(run, run_case, "requested_impl");
    bool has_own_name = requests->len == 0;
    for (guint i = 0; i < requests->len; i++) {
        const char *requested = ((const Fact *)requests->pdata[i])->text;
        bool is_own = impl_name(requested) == impl_name(run_case->key.impl) ||
                      impl_role(run_case->key.impl) == ROLE_FRAMEWORK;
        has_own_name |= is_own;
        if (!is_own)
            write_row(writer, &run_case->key, requested, row, host);
    }
    if (has_own_name)
        write_row(writer, &run_case->key, NULL, row, host);
}

static void warn_of_losses(size_t left_out, GPtrArray *primitives)
{
    if (left_out > 0)
        program_warn("DDLB's CSV holds only GEMM cases that have a time, so it leaves out %zu "
                     "case%s",
                     left_out, text_plural((int64_t)left_out));
    texts_sort_unique(primitives);
    if (primitives->len > 1)
        program_warn("DDLB's CSV has no column for the primitive, and this one mixes %u; write one "
                     "at a time with 'ddlb-store export --format ddlb-csv --where primitive=%s'",
                     primitives->len, (const char *)primitives->pdata[0]);
}

static bool write_ddlb_csv(const Extract *extract, FILE *stream, GError **error)
{
    CsvWriter writer = {.stream = stream};
    csv_write_texts(&writer, headings);
    csv_end_row(&writer);

    g_autoptr(GPtrArray) primitives = g_ptr_array_new();
    size_t left_out = 0;
    for (size_t i = 0; i < extract->count; i++) {
        const Excerpt *excerpt = &extract->excerpts[i];
        const char *host = first_host(excerpt->run);
        for (guint j = 0; j < excerpt->cases->len; j++) {
            const RunCase *run_case = excerpt->cases->pdata[j];
            Row row = {0};
            if (run_case->key.m != NO_VALUE && !pool_rounds(excerpt->run, run_case, &row, error))
                return false;
            if (row.time_us.weight > 0) {
                write_rows(&writer, excerpt->run, run_case, &row, host);
                g_ptr_array_add(primitives, (gpointer)run_case->key.primitive);
            } else {
                left_out++;
            }
        }
    }
    warn_of_losses(left_out, primitives);
    return true;
}

const Exporter ddlb_csv_exporter = {.name = "ddlb-csv", .write = write_ddlb_csv};
