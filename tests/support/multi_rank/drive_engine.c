/* Measures cases given as PRIMITIVE/TYPE/SIZE/IMPL, where SIZE is MxNxK or bytes, and prints a line
 * of JSON for each measurement. */
#include "runner/job/mpi_lifetime.h"
#include "runner/output/trace_file.h"
#include "runner/sweep/catalog.h"
#include "tests/support/multi_rank/stand_ins.h"

#include <jansson.h>
#include <mpi.h>
#include <stdlib.h>

GString *journal;

static char *rig;
static char *fault;
static char *method;
static char *trace;
static int rounds = 1;
static int iterations = 2;
static gboolean profiled;
static gboolean unvalidated;

static const GOptionEntry entries[] = {
    {"rig", 0, 0, G_OPTION_ARG_STRING, &rig, "cpu, pieces, faulty, blocking, queued, shared", "R"},
    {"fault", 0, 0, G_OPTION_ARG_STRING, &fault, "see faults.c", "NAME"},
    {"method", 0, 0, G_OPTION_ARG_STRING, &method, "as in a case's key", "METHOD"},
    {"trace", 0, 0, G_OPTION_ARG_FILENAME, &trace, "write a trace", "FILE"},
    {"delay", 0, 0, G_OPTION_ARG_INT, &longest_delay, "the longest random pause", "US"},
    {"rounds", 0, 0, G_OPTION_ARG_INT, &rounds, "visits to each case", "N"},
    {"iterations", 0, 0, G_OPTION_ARG_INT, &iterations, "after one of warm-up", "N"},
    {"profiled", 0, 0, G_OPTION_ARG_NONE, &profiled, "as if under a profiler", NULL},
    {"no-validate", 0, 0, G_OPTION_ARG_NONE, &unvalidated, "skip the check", NULL},
    {0},
};

static Drivers choose_drivers(void)
{
    const struct {
        const char *name;
        Drivers drivers;
    } rigs[] = {
        {"pieces", {&cpu_device, &small_piece_transport}},
        {"faulty", faulty_drivers(fault ? fault : "")},
        {"blocking", {stream_device(profiled), &mpi_transport}},
        {"queued", {stream_device(profiled), &queued_transport}},
        {"shared", {stream_device(profiled), &shared_transport}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rigs); i++)
        if (g_strcmp0(rig, rigs[i].name) == 0)
            return rigs[i].drivers;
    g_assert_true(!rig || g_str_equal(rig, "cpu"));
    return (Drivers){.device = &cpu_device};
}

static void note_stage(const char *stage, void *data G_GNUC_UNUSED)
{
    static const char *last;
    if (g_strcmp0(stage, last) != 0 &&
        (g_str_equal(stage, STAGE_VALIDATION) || g_str_equal(stage, STAGE_TIMING)))
        g_string_append_printf(journal, " %s", stage);
    last = stage;
}

static void print_outcome(const Assignment *assignment, const VisitResult *outcome)
{
    const Measurement *measurement = &outcome->measurement;
    json_t *samples = json_array();
    for (size_t i = 0; outcome->samples && i < measurement_sample_count(measurement); i++)
        json_array_append_new(samples, json_integer(outcome->samples[i]));
    json_t *facts = json_object();
    for (guint i = 0; i < outcome->facts->len; i++) {
        const Fact *fact = &g_array_index(outcome->facts, Fact, i);
        json_object_set_new(facts, fact->name, json_string(fact->text));
    }
    const CaseKey *key = &assignment->key;
    json_t *line = json_pack("{ss ss ss ss ss? sb so so ss}", "primitive", key->primitive, "dtype",
                             key->dtype, "impl", key->impl, "status", measurement->status, "reason",
                             measurement->reason, "broken", outcome->engine_broken, "samples",
                             samples, "facts", facts, "journal", journal->str);
    json_dumpf(line, stdout, JSON_COMPACT);
    json_decref(line);
    putchar('\n');
}

static CaseKey read_key(char **parts, const Target *target)
{
    CaseKey key = case_key_blank();
    key.primitive = parts[0];
    key.dtype = parts[1];
    key.device = target->device;
    key.ranks = target->ranks;
    key.nodes = target->nodes;
    key.method = method ? method : "cpu_clock";
    g_auto(GStrv) sizes = g_strsplit(parts[2], "x", 3);
    int64_t *fields[] = {sizes[1] ? &key.m : &key.bytes, &key.n, &key.k};
    for (size_t i = 0; i < G_N_ELEMENTS(fields) && sizes[i]; i++)
        g_assert_true(size_parse(sizes[i], fields[i], NULL));
    case_key_intern(&key);
    return key;
}

static void measure(Engine *engine, const Target *target, const char *spelling)
{
    g_auto(GStrv) parts = g_strsplit(spelling, "/", 4);
    g_assert_cmpuint(g_strv_length(parts), ==, 4);
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(ImplChoice));
    g_autoptr(GError) error = NULL;
    catalog_expand_impl(parts[0], parts[3], target, choices, &error);
    g_assert_no_error(error);

    Assignment assignment = {read_key(parts, target), .warmups = 1, .iterations = iterations,
                             .validate = !unvalidated};
    for (guint i = 0; i < choices->len; i++) {
        assignment.key.impl = g_array_index(choices, ImplChoice, i).impl;
        for (assignment.round = 0; assignment.round < rounds; assignment.round++) {
            assignment.first_visit = assignment.round == 0;
            g_string_truncate(journal, 0);
            g_auto(VisitResult) outcome = engine_measure(engine, &assignment);
            if (world_rank() == 0)
                print_outcome(&assignment, &outcome);
        }
    }
}

int main(int argc, char **argv)
{
    if (!mpi_start(NULL))
        return EXIT_FAILURE;
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) options = g_option_context_new("CASE...");
    g_option_context_add_main_entries(options, entries, NULL);
    g_option_context_parse(options, &argc, &argv, &error);
    g_assert_no_error(error);

    journal = g_string_new(NULL);
    Drivers drivers = choose_drivers();
    g_autoptr(TraceFile) timeline =
        trace && world_rank() == 0 ? trace_file_new(trace, &error) : NULL;
    g_assert_no_error(error);
    EngineSettings settings = {
        .on_trace = trace_file_add, .trace = timeline, .on_progress = note_stage};
    Target target = {drivers.device->name, world_size(), .nodes = 1};
    Engine *engine = engine_open_with(&settings, &drivers, &error);
    for (int i = 1; engine && i < argc; i++)
        measure(engine, &target, argv[i]);
    bool ok = engine && (!timeline || trace_file_publish(timeline, trace, &error));
    g_clear_pointer(&engine, engine_close);
    if (!ok && world_rank() == 0)
        fprintf(stderr, "%s\n", error->message);
    int status = ok ? EXIT_SUCCESS : EXIT_BAD_INPUT;
    mpi_end(status);
    return status;
}
