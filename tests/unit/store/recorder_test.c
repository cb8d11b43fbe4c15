#include "store/file/recorder.h"
#include "store/file/store_file.h"
#include "tests/unit/check.h"
#include "tests/unit/store/example.h"

#include <unistd.h>

#define CASES 3

static Run *begin_run(Recorder *recorder)
{
    Run *run = run_new("run-1", "ddlb-run");
    dataset_add_run(recorder_dataset(recorder), run);
    for (int64_t m = 1; m <= CASES; m++) {
        CaseKey key = example_key("serial", m);
        run_plan_case(run, &key);
    }
    assert_true(recorder_begin(recorder, run, NULL));
    return run;
}

static void record(Recorder *recorder, RunCase *run_case)
{
    int64_t samples[EXAMPLE_ITERATIONS * EXAMPLE_RANKS];
    example_samples(run_case->key.m, samples);
    Measurement measurement = measurement_new(0, STATUS_OK, NULL);
    assert_true(
        measurement_summarise(&measurement, samples, EXAMPLE_ITERATIONS, EXAMPLE_RANKS, NULL));
    assert_true(recorder_note_start(recorder, run_case, 0, NULL));
    assert_true(recorder_add_measurement(recorder, run_case, &measurement, samples, NULL));
}

/* Leaves the files as a kill in the last case would, and returns what was recorded. */
static char *record_until_killed(const char *path)
{
    g_autoptr(Recorder) recorder = recorder_open(path, RECORD_NEW, NULL);
    Run *run = begin_run(recorder);
    record(recorder, run->cases->pdata[0]);
    Fact fact = fact_new(FACT_OBSERVED, "throttle", "power");
    fact.host = "node1";
    fact.run_case = run->cases->pdata[0];
    assert_true(recorder_add_fact(recorder, &fact, NULL));
    record(recorder, run->cases->pdata[1]);
    assert_true(recorder_note_start(recorder, run->cases->pdata[2], 0, NULL));
    return dataset_as_text(recorder_dataset(recorder));
}

static size_t count_measurements(const Dataset *dataset)
{
    size_t count = 0;
    for (Cursor at = {0}; dataset_next(dataset, &at);)
        count++;
    return count;
}

static GBytes *load(const char *path)
{
    char *contents = NULL;
    gsize size = 0;
    assert_true(g_file_get_contents(path, &contents, &size, NULL));
    return g_bytes_new_take(contents, size);
}

static void overwrite(const char *path, const void *bytes, size_t size)
{
    assert_true(
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
    assert_int_equal(truncate(path, (off_t)size), 0); /* which GLib 2.74 leaves out */
}

static void a_killed_job_reads_like_any_other(G_GNUC_UNUSED void **state)
{
    g_autofree char *recorded = record_until_killed("a.h5");
    g_autoptr(Dataset) dataset = store_file_verify("a.h5", NULL);
    g_autofree char *read = dataset_as_text(dataset);
    assert_string_equal(read, recorded);
    assert_int_equal(count_measurements(dataset), 2);
    assert_int_equal(dataset->warnings->len, 0);

    save_dataset("copy.h5", dataset);
    g_autoptr(Dataset) copy = store_file_read("copy.h5", NULL);
    assert_int_equal(copy->warnings->len, 0);
    assert_int_equal(count_measurements(copy), 2);
}

static void a_store_without_its_journal_is_warned_about(G_GNUC_UNUSED void **state)
{
    g_free(record_until_killed("a.h5"));
    assert_int_equal(unlink("a.h5.journal"), 0);
    g_autoptr(Dataset) dataset = store_file_read("a.h5", NULL);
    assert_int_equal(dataset->warnings->len, 1);
    assert_contains(dataset->warnings->pdata[0], "its journal is not here");
}

static void resuming_notes_the_interruption_and_finishes(G_GNUC_UNUSED void **state)
{
    g_free(record_until_killed("a.h5"));
    g_autoptr(Recorder) recorder = recorder_open("a.h5", RECORD_KEEP, NULL);
    Run *run = recorder_dataset(recorder)->runs->pdata[0];
    g_autoptr(GPtrArray) interruptions = run_facts_named(run, NULL, FACT_INTERRUPTED);
    assert_int_equal(interruptions->len, 1);
    assert_ptr_equal(((Fact *)interruptions->pdata[0])->run_case, run->cases->pdata[2]);

    assert_true(recorder_begin(recorder, run, NULL));
    record(recorder, run->cases->pdata[2]);
    g_autoptr(GBytes) journal = load("a.h5.journal");
    assert_true(recorder_end(recorder, RUN_FINISHED, NULL));
    assert_false(g_file_test("a.h5.journal", G_FILE_TEST_EXISTS));
    assert_int_equal(run_case_at((RunCase *)run->cases->pdata[2], 0)->continuation, 1);

    /* As after a kill between the rename and the journal's removal. */
    overwrite("a.h5.journal", g_bytes_get_data(journal, NULL), g_bytes_get_size(journal));
    g_autoptr(Dataset) dataset = store_file_read("a.h5", NULL);
    g_autofree char *expected = dataset_as_text(recorder_dataset(recorder));
    g_autofree char *read = dataset_as_text(dataset);
    assert_string_equal(read, expected);
    assert_int_equal(count_measurements(dataset), CASES);
}

static void a_journal_cut_anywhere_keeps_its_whole_records(G_GNUC_UNUSED void **state)
{
    g_free(record_until_killed("a.h5"));
    g_autoptr(GBytes) journal = load("a.h5.journal");
    size_t kept = 0;
    for (size_t size = 0; size <= g_bytes_get_size(journal); size++) {
        overwrite("a.h5.journal", g_bytes_get_data(journal, NULL), size);
        g_autoptr(Dataset) dataset = store_file_read("a.h5", NULL);
        assert_non_null(dataset);
        g_autoptr(Dataset) whole = store_file_verify("a.h5", NULL);
        assert_true(whole || count_measurements(dataset) == 0);
        assert_true(count_measurements(dataset) >= kept);
        kept = count_measurements(dataset);
    }
    assert_int_equal(kept, 2);
}

static void damage_to_a_journal_is_reported_and_costs_one_record(G_GNUC_UNUSED void **state)
{
    g_free(record_until_killed("a.h5"));
    g_autoptr(GBytes) journal = load("a.h5.journal");
    gsize size = 0;
    const void *whole = g_bytes_get_data(journal, &size);
    for (size_t byte = 0; byte < size; byte++) {
        g_autofree unsigned char *damaged = g_memdup2(whole, size);
        damaged[byte] ^= (unsigned char)(1 << byte % 8);
        overwrite("a.h5.journal", damaged, size);
        GError *error = NULL;
        assert_null(store_file_verify("a.h5", &error));
        bool run_is_lost = strstr(error->message, "names its run");
        assert_error(&error, ERROR_DAMAGED, "a.h5.journal");

        g_autoptr(Dataset) dataset = store_file_read("a.h5", NULL);
        assert_true(dataset->warnings->len > 0);
        assert_true(run_is_lost || count_measurements(dataset) >= 1);
    }
    g_autoptr(Recorder) recorder = recorder_open("a.h5", RECORD_KEEP, NULL);
    assert_true(g_file_test("a.h5.journal.unused", G_FILE_TEST_EXISTS));
}

static void any_rank_can_record_a_timeout(G_GNUC_UNUSED void **state)
{
    g_free(record_until_killed("a.h5"));
    CaseKey key = example_key("serial", CASES);
    assert_true(recorder_add_timeout("a.h5", &key, 0, "rank 0 never arrived", NULL));

    g_autoptr(Recorder) recorder = recorder_open("a.h5", RECORD_KEEP, NULL);
    Run *run = recorder_dataset(recorder)->runs->pdata[0];
    const Measurement *timeout = run_case_find(run_find_case(run, &key), 0);
    assert_string_equal(timeout->status, STATUS_TIMEOUT);
    assert_string_equal(timeout->reason, "rank 0 never arrived");
    g_autoptr(GPtrArray) interruptions = run_facts_named(run, NULL, FACT_INTERRUPTED);
    assert_int_equal(interruptions->len, 0);
}

static void an_existing_file_is_replaced_only_on_request(G_GNUC_UNUSED void **state)
{
    g_free(record_until_killed("a.h5"));
    GError *error = NULL;
    assert_null(recorder_open("a.h5", RECORD_NEW, &error));
    assert_error(&error, ERROR_INPUT, "--append");
    assert_null(recorder_open("nowhere/a.h5", RECORD_NEW, &error));
    assert_error(&error, ERROR_SYSTEM, "cannot write 'nowhere/a.h5'");

    g_autoptr(Recorder) recorder = recorder_open("a.h5", RECORD_REPLACE, NULL);
    g_autoptr(Dataset) untouched = store_file_read("a.h5", NULL);
    assert_int_equal(count_measurements(untouched), 2);
    begin_run(recorder);
    g_autoptr(Dataset) replaced = store_file_read("a.h5", NULL);
    assert_int_equal(count_measurements(replaced), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_killed_job_reads_like_any_other),
        scratch_test(a_store_without_its_journal_is_warned_about),
        scratch_test(resuming_notes_the_interruption_and_finishes),
        scratch_test(a_journal_cut_anywhere_keeps_its_whole_records),
        scratch_test(damage_to_a_journal_is_reported_and_costs_one_record),
        scratch_test(any_rank_can_record_a_timeout),
        scratch_test(an_existing_file_is_replaced_only_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
