#include "tests/unit/store/example.h"

#include "store/file/store_file.h"
#include "tests/unit/check.h"

#include <inttypes.h>

CaseKey example_key(const char *impl, int64_t m)
{
    CaseKey key = {
        "tp_columnwise",      impl, "float16", "cpu", EXAMPLE_RANKS, 1, m, 128, 1024, NO_VALUE,
        .method = "cpu_clock"};
    case_key_intern(&key);
    return key;
}

void example_samples(int64_t seed, int64_t *samples)
{
    for (int64_t i = 0; i < (int64_t)EXAMPLE_ITERATIONS * EXAMPLE_RANKS; i++)
        samples[i] = 10000 + (seed * 7919 + i * i * 104729) % 5000;
}

void example_measure(Dataset *dataset, Run *run, const CaseKey *key, int64_t round, int64_t seed)
{
    int64_t samples[EXAMPLE_ITERATIONS * EXAMPLE_RANKS];
    example_samples(seed, samples);
    Measurement measurement = measurement_new(round, STATUS_OK, NULL);
    assert_true(dataset_attach_samples(dataset, &measurement, samples, EXAMPLE_ITERATIONS,
                                       EXAMPLE_RANKS, NULL));
    assert_true(run_case_add(run_plan_case(run, key), &measurement));
}

static void add_native_run(Dataset *dataset)
{
    Run *run = run_new("0123456789abcdef", "ddlb-run");
    dataset_add_run(dataset, run);
    run->name = intern("before");
    run->state = intern(RUN_FINISHED);
    run->cluster = intern("Zürich");
    run->started = 1767225600123456;
    run->rounds = 2;
    run->continuations = 2;
    run->revision = 3;
    run->shared_gpu = true;
    run_set_label(run, "driver", "=new()");

    for (int64_t i = 0; i < 6; i++) {
        CaseKey key = example_key("serial;backend=mpi;order=AG_before", 1024 << (i / 2));
        example_measure(dataset, run, &key, i % 2, i);
    }
    CaseKey key = example_key("ring;backend=mpi", 3);
    Measurement refused = measurement_new(0, STATUS_UNSUPPORTED, "m does not divide");
    refused.continuation = 1;
    run_case_add(run_plan_case(run, &key), &refused);
    key.m = 5;

    Fact fact = fact_new(FACT_REQUESTED, "NCCL_ALGO", "Ring");
    run_add_fact(run, &fact);
    fact = (Fact){1, "node2", 1, run_plan_case(run, &key), 0, fact.kind, fact.name, fact.text};
    run_add_fact(run, &fact);
}

static void add_imported_run(Dataset *dataset)
{
    Run *run = run_new("fedcba", "osu");
    dataset_add_run(dataset, run);
    CaseKey key = case_key_blank();
    key.primitive = "all_reduce";
    key.bytes = 0;
    Measurement summary = measurement_new(0, STATUS_OK, NULL);
    summary.statistic = summary.rank_statistic = intern("mean");
    summary.summary.mean_us = 12.5;
    run_case_add(run_plan_case(run, &key), &summary);
    Measurement later = measurement_new(1, "a_status_from_a_later_release", "why");
    run_case_add(run_plan_case(run, &key), &later);
}

Dataset *example_dataset(void)
{
    Dataset *dataset = dataset_new();
    add_native_run(dataset);
    add_imported_run(dataset);
    return dataset;
}

static const char *shown(const char *text)
{
    return text ? text : "(null)";
}

static void append_key(GString *text, const RunCase *run_case)
{
    for (size_t i = 0; run_case && i < KEY_PART_COUNT; i++) {
        g_autofree char *part = key_part_format(&key_parts[i], &run_case->key);
        g_string_append_printf(text, " %s", shown(part));
    }
    g_string_append_c(text, '\n');
}

static void append_run(GString *text, const Run *run)
{
    g_string_append_printf(text, "%s %s %s %s %s %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
                           run->id, shown(run->name), shown(run->origin), run->state, run->cluster,
                           run->shared_gpu, run->rounds, run->continuations, run->started,
                           run->revision);
    for (guint i = 0; i < run->labels->len; i++) {
        const Label *label = &g_array_index(run->labels, Label, i);
        g_string_append_printf(text, " %s=%s", label->key, label->value);
    }
    for (guint i = 0; i < run->cases->len; i++)
        append_key(text, run->cases->pdata[i]);
    for (guint i = 0; i < run->facts->len; i++) {
        const Fact *fact = run->facts->pdata[i];
        g_string_append_printf(text, "%" PRId64 " %s %" PRId64 " %" PRId64 " %s %s %s",
                               fact->continuation, shown(fact->host), fact->rank, fact->round,
                               fact->kind, fact->name, fact->text);
        append_key(text, fact->run_case);
    }
}

static bool append_measurement(GString *text, const Measurement *m)
{
    const Summary *s = &m->summary;
    g_string_append_printf(text, "%" PRId64 " %" PRId64 " %s %s %s %s %" PRId64 " %" PRId64,
                           m->round, m->continuation, m->status, shown(m->reason),
                           shown(m->statistic), shown(m->rank_statistic), m->iterations,
                           m->sample_ranks);
    g_string_append_printf(text, " %a %a %a %a %a %a %a", s->median_us, s->mean_us, s->min_us,
                           s->max_us, s->std_us, s->p10_us, s->p90_us);
    if (!measurement_has_samples(m))
        return true;
    g_autofree int64_t *samples = measurement_read_samples(m, NULL);
    for (size_t i = 0; samples && i < measurement_sample_count(m); i++)
        g_string_append_printf(text, " %" PRId64, samples[i]);
    return samples != NULL;
}

char *dataset_as_text(Dataset *dataset)
{
    dataset_sort(dataset);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < dataset->runs->len; i++)
        append_run(text, dataset->runs->pdata[i]);
    for (Cursor at = {0}; dataset_next(dataset, &at);) {
        g_string_append_printf(text, "%s: ", at.run->id);
        if (!append_measurement(text, at.measurement))
            return NULL;
        append_key(text, at.run_case);
    }
    return g_strdup(text->str);
}

void save_dataset(const char *path, Dataset *dataset)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Lock) lock = lock_acquire(path, false, &error);
    assert_no_error(error);
    store_file_write(lock, dataset, &error);
    assert_no_error(error);
}
