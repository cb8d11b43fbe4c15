/* The CSV that DDLB writes, in both released layouts. The later one adds the timer and the barrier
 * before `option`. DDLB appends rows without looking at the header, so one file can hold both. */
#include "store/formats/import/csv_reader.h"
#include "store/workload/dtypes.h"
#include "store/workload/impl_name.h"
#include "store/workload/primitives.h"

#include <math.h>

#define US_PER_MS 1000.0

enum {
    MEAN,
    DEVIATION,
    MINIMUM,
    MAXIMUM,
    IMPLEMENTATION,
    M,
    N,
    K,
    DTYPE,
    WORLD_SIZE,
    HOSTNAME,
    TIMER,
    BARRIER,
    OPTION,
    VALID,
};

static const char *const columns[] = {
    [MEAN] = "mean_time_ms",
    [DEVIATION] = "std_time",
    [MINIMUM] = "min_time",
    [MAXIMUM] = "max_time",
    [IMPLEMENTATION] = "implementation",
    [M] = "m",
    [N] = "n",
    [K] = "k",
    [DTYPE] = "dtype",
    [WORLD_SIZE] = "world_size",
    [HOSTNAME] = "hostname",
    [TIMER] = "time_measurement_backend",
    [BARRIER] = "barrier_at_each_iteration",
    [OPTION] = "option",
    [VALID] = "valid",
    NULL,
};

typedef struct {
    Import *import;
    CsvReader *reader;
    const char *primitive;
    GHashTable *runs;   /* host -> GPtrArray of Run, in the order of its launches */
    GHashTable *counts; /* a RunCase of a host's first Run -> how many rows had its key */
    double last_us;
    bool last_ran_as;
    CaseKey last; /* the previous row's, without a variant */
    guint twins;  /* rows in a row with that key */
} DdlbCsv;

/* The cells whose place depends on the row's layout. `timer` is NULL in the earlier one. */
typedef struct {
    const char *timer;
    const char *barrier;
    const char *valid;
} Ending;

static bool is_timer(const char *cell)
{
    return g_ascii_strcasecmp(cell, "cpu_clock") == 0 ||
           g_ascii_strcasecmp(cell, "cuda_event") == 0;
}

static Ending find_ending(const CsvReader *reader)
{
    const CsvRow *row = csv_row(reader);
    guint start = csv_position(reader, HOSTNAME) + 1;
    bool later_header = csv_position(reader, TIMER) != CSV_ABSENT;
    bool in_ddlb_order = start > 0 && csv_position(reader, later_header ? TIMER : OPTION) == start;
    Ending named = {later_header ? csv_cell(reader, TIMER) : NULL, csv_cell(reader, BARRIER),
                    csv_cell(reader, VALID)};
    /* An earlier row's last two cells stand under the later header's timer and barrier. */
    if (later_header && !is_timer(named.timer) && !*csv_cell(reader, OPTION) && !*named.valid)
        return (Ending){NULL, "", named.barrier};
    if (!in_ddlb_order)
        return named;

    bool later_row = is_timer(csv_row_cell(row, start));
    guint valid = start + (later_row ? 3 : 1);
    if (later_row && !later_header)
        return (Ending){csv_row_cell(row, start), csv_row_cell(row, start + 1),
                        csv_row_cell(row, valid)};
    if (valid == csv_header_width(reader))
        named.valid = csv_row_cell(row, valid);
    return named;
}

/* "pytorch (backend=nccl, order=AG_before)" is "ddlb/pytorch;backend=nccl;order=AG_before". */
static char *spell_impl(const char *label)
{
    g_auto(GStrv) parts = g_strsplit_set(label, "(),", -1);
    GString *impl = g_string_new(impl_is_python(label) ? "" : IMPL_DDLB_PREFIX);
    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part))
            g_string_append_printf(impl, "%s%s", part == parts ? "" : ";", *part);
    return g_string_free(impl, FALSE);
}

static bool read_key(const DdlbCsv *csv, CaseKey *key, GError **error)
{
    CsvReader *reader = csv->reader;
    *key = case_key_blank();
    key->primitive = csv->primitive;
    key->device = "cuda";
    key->ranks = csv->import->hints->ranks;
    key->dtype = dtype_of(csv_intern(csv_cell(reader, DTYPE)));
    if (!csv_whole_number(reader, M, 1, MAX_WHOLE_NUMBER, &key->m, error) ||
        !csv_whole_number(reader, N, 1, MAX_WHOLE_NUMBER, &key->n, error) ||
        !csv_whole_number(reader, K, 1, MAX_WHOLE_NUMBER, &key->k, error) ||
        !csv_whole_number(reader, WORLD_SIZE, 1, MAX_RANKS, &key->ranks, error))
        return false;
    const char *missing = !*csv_cell(reader, MEAN)             ? "mean_time (ms)"
                          : !*csv_cell(reader, IMPLEMENTATION) ? columns[IMPLEMENTATION]
                          : !key->dtype                        ? columns[DTYPE]
                          : key->m == NO_VALUE                 ? columns[M]
                          : key->n == NO_VALUE                 ? columns[N]
                          : key->k == NO_VALUE                 ? columns[K]
                                                               : NULL;
    if (missing)
        return import_error(csv->import, csv_line(reader), error,
                            "the row has no '%s'; correct or remove it", missing);
    return key->ranks != NO_VALUE ||
           import_error(csv->import, csv_line(reader), error,
                        "the row has no 'world_size'; give the number of ranks with --ranks");
}

/* Returns the method. The earlier layout timed rank 0 with CUDA events, back to back. */
static char *read_result(const DdlbCsv *csv, Measurement *result, GError **error)
{
    CsvReader *reader = csv->reader;
    Ending ending = find_ending(reader);
    bool barrier = ending.timer != NULL;
    bool valid = true;
    *result = import_mean(NAN, ending.timer ? "max" : "rank0", NO_VALUE);
    Summary *summary = &result->summary;
    if (!csv_boolean(reader, columns[BARRIER], ending.barrier, &barrier, error) ||
        !csv_boolean(reader, columns[VALID], ending.valid, &valid, error) ||
        !csv_time(reader, MEAN, US_PER_MS, &summary->mean_us, error) ||
        !csv_time(reader, DEVIATION, US_PER_MS, &summary->std_us, error) ||
        !csv_time(reader, MINIMUM, US_PER_MS, &summary->min_us, error) ||
        !csv_time(reader, MAXIMUM, US_PER_MS, &summary->max_us, error))
        return NULL;

    /* Without the barrier DDLB copies one mean for every iteration, which is no spread. */
    if (ending.timer && !barrier)
        summary->std_us = summary->min_us = summary->max_us = NAN;
    if (!valid) {
        result->status = intern(STATUS_INVALID);
        result->reason = intern("DDLB's validation failed");
    }
    g_autofree char *timer = g_ascii_strdown(ending.timer ? ending.timer : "cuda_event", -1);
    return g_strconcat(timer, barrier || !*timer ? "" : ";no_barrier", NULL);
}

/* Rows from another host cannot be of the same launch. */
static Run *find_run(const DdlbCsv *csv, guint launch, GError **error)
{
    const char *host = csv_intern(csv_cell(csv->reader, HOSTNAME));
    if (!g_hash_table_contains(csv->runs, host))
        g_hash_table_insert(csv->runs, (gpointer)host, g_ptr_array_new());
    GPtrArray *runs = g_hash_table_lookup(csv->runs, host);
    if (launch < runs->len)
        return runs->pdata[launch];
    Run *run = import_add_run(csv->import, "ddlb-csv", NULL, error);
    g_ptr_array_add(runs, run);
    if (run && host) {
        Fact fact = fact_new(FACT_OBSERVED, "host", host);
        fact.host = host;
        fact.rank = 0;
        run_add_fact(run, &fact);
    }
    return run;
}

/* Our own schedule, if the row says that one stood in for DDLB's class; else NULL. */
static const char *ran_as(const DdlbCsv *csv)
{
    const char *mark = strstr(csv_cell(csv->reader, OPTION), IMPL_RAN_AS);
    return mark ? mark + strlen(IMPL_RAN_AS) : NULL;
}

/* DDLB omits compute_only's size, so two such rows together are its two sizes. */
static void name_impl(DdlbCsv *csv, CaseKey *key)
{
    g_autofree char *impl = ran_as(csv)
                                ? g_strconcat(IMPL_DDLB_PREFIX, ran_as(csv), NULL)
                                : spell_impl(csv_intern(csv_cell(csv->reader, IMPLEMENTATION)));
    key->impl = text_intern(impl);
    case_key_intern(key);
    csv->twins = case_key_equal(key, &csv->last) ? csv->twins + 1 : 1;
    csv->last = *key;
    if (g_str_equal(impl, IMPL_DDLB_PREFIX IMPL_GEMM) && csv->twins % 2 == 0)
        key->impl = intern(IMPL_DDLB_PREFIX IMPL_GEMM ";variant=2");
}

/* A case's first row is of the first launch, its second of the second, and so on. */
static bool read_row(DdlbCsv *csv, GError **error)
{
    CaseKey key;
    Measurement result;
    g_autofree char *method = read_key(csv, &key, error) ? read_result(csv, &result, error) : NULL;
    Run *run = method ? find_run(csv, 0, error) : NULL;
    if (!run)
        return false;
    key.method = text_intern(method);
    name_impl(csv, &key);
    RunCase *first = run_plan_case(run, &key);
    /* A case that several names selected has a row for each. */
    bool is_repeat = csv->twins > 1 && csv->last_ran_as && csv->last_us == result.summary.mean_us;
    csv->last_ran_as = ran_as(csv) != NULL;
    csv->last_us = result.summary.mean_us;
    if (is_repeat)
        return true;
    guint launch = GPOINTER_TO_UINT(g_hash_table_lookup(csv->counts, first));
    g_hash_table_insert(csv->counts, first, GUINT_TO_POINTER(launch + 1));
    run = find_run(csv, launch, error);
    return run && import_add_measurement(csv->import, run_plan_case(run, &key), result, error);
}

/* No column names the primitive, but DDLB's default file name starts with it. */
static const char *choose_primitive(Import *import, GError **error)
{
    g_autofree char *file = g_path_get_basename(import->name);
    const char *named = NULL;
    for (const PrimitiveSpec *spec = primitive_specs; spec->name; spec++)
        if (spec->gemm != GEMM_NONE && g_str_has_prefix(file, spec->name))
            named = spec->name;
    const char *given = import->hints->primitive;
    if (primitive_multiplies(given))
        return given;
    if (named)
        import_warn(import, NO_VALUE,
                    "read as %s, going by the file's name; use --primitive if that is wrong",
                    named);
    else
        import_set_error(import, NO_VALUE, error,
                         "DDLB's CSV does not name its primitive; give --primitive tp_columnwise "
                         "or --primitive tp_rowwise");
    return named;
}

static bool read_ddlb_csv(Import *import, GError **error)
{
    const char *primitive = choose_primitive(import, error);
    g_autoptr(CsvReader) reader = primitive ? csv_reader_new(import, columns, error) : NULL;
    if (!reader)
        return false;
    g_autoptr(GHashTable) runs =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    DdlbCsv csv = {import, reader, primitive, runs, counts, .last = case_key_blank(), 0};
    for (CsvEvent event; (event = csv_next(reader, error)) != CSV_END;)
        if (event == CSV_FAILED || (event == CSV_ROW && !read_row(&csv, error)))
            return false;
    if (import->runs->len == 0)
        import_warn(import, NO_VALUE, "there is a header, but no row");
    else if (g_hash_table_size(runs) > 1)
        import_warn(import, NO_VALUE, "its rows come from %u hosts, so they are read as %u runs",
                    g_hash_table_size(runs), import->runs->len);
    return true;
}

static Bid bid_ddlb_csv(const char *head)
{
    return csv_has_header(head, columns) ? BID_CERTAIN : BID_NONE;
}

const Importer ddlb_csv_importer = {.bid = bid_ddlb_csv, .read = read_ddlb_csv};
