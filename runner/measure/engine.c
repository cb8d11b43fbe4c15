#include "runner/measure/engine.h"

#include "runner/drivers/clock.h"
#include "runner/measure/delegate.h"
#include "runner/measure/recipe.h"
#include "runner/measure/timing.h"
#include "runner/measure/tracer.h"

#include <inttypes.h>

struct Engine {
    EngineSettings settings;
    Hardware hardware;
    bool tracing;
    Delegate delegate;
    void *delegate_data;

    /* CaseKeys whose last visit was not ok. They are checked on fresh inputs again. */
    GHashTable *unproven;
};

bool engine_finds_gpu(GError **error)
{
    const DeviceClass *class = device_class_find("cuda", error);
    return class && class->probe(error);
}

bool engine_check_case(const CaseKey *key, GError **error)
{
    Recipe recipe;
    if (impl_is_python(key->impl))
        return recipe_read_work(key, 0, &recipe.work, error);
    if (!recipe_read(key, 0, &recipe, error))
        return false;
    const DeviceClass *device = device_class_find(key->device, NULL);
    const Backend *backend = recipe_backend(&recipe);
    const Method method = method_parse(key->method);
    return !device ||
           trial_check_method(&method, device, backend ? backend->transport : NULL, error);
}

void engine_close(Engine *engine)
{
    hardware_close(&engine->hardware);
    g_hash_table_unref(engine->unproven);
    g_free(engine);
}

Engine *engine_open_with(const EngineSettings *settings, const Drivers *drivers, GError **error)
{
    Engine *engine = g_new0(Engine, 1);
    engine->settings = *settings;
    engine->unproven = g_hash_table_new_full(case_key_hash, case_key_equal, g_free, NULL);
    engine->tracing = world_any(settings->trace != NULL);
    if (hardware_open(&engine->hardware, drivers, settings->share_gpu, error))
        return engine;
    engine_close(engine);
    return NULL;
}

Engine *engine_open(const EngineSettings *settings, GError **error)
{
    Drivers drivers = {.device = device_class_find(settings->device, error)};
    return drivers.device ? engine_open_with(settings, &drivers, error) : NULL;
}

Device *engine_device(const Engine *engine)
{
    return engine->hardware.device;
}

void engine_set_delegate(Engine *engine, Delegate delegate, void *data)
{
    engine->delegate = delegate;
    engine->delegate_data = data;
}

const char *engine_gpu_uuid(const Engine *engine)
{
    return engine->hardware.device->uuid;
}

void engine_describe(const Engine *engine, GArray *facts)
{
    engine->hardware.device->class->describe(engine->hardware.device, facts);
}

static bool connect_by(Engine *engine, const char *primitive, GError **error)
{
    const char *device = engine->hardware.device->class->name;
    g_autofree char *impl =
        g_strconcat(IMPL_TRANSFER ";backend=", backends[backend_default(device)].name, NULL);
    CaseKey key = case_key_blank();
    key.primitive = primitive;
    key.impl = impl;
    key.dtype = "float32";
    key.ranks = world_size();
    key.bytes = key.ranks * (int64_t)sizeof(float);

    Trial trial = {.settings = &engine->settings};
    bool ok =
        trial_set_up(&trial, &engine->hardware, &key, error) &&
        trial_agree(&trial, trial_enqueue(&trial, error) && trial_finish(&trial, error), error);
    trial_clear(&trial);
    return ok;
}

/* Libraries connect on first use, so this makes a small transfer that involves every rank.
 * NCCL_ALGO can rule out any collective, but not a send. */
bool engine_connect(Engine *engine, GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (const char *const *primitive = NAMES("all_reduce", "all_gather", "send_recv");
         *primitive && (!failure || error_is(failure, ERROR_UNSUPPORTED)); primitive++) {
        g_clear_error(&failure);
        if (connect_by(engine, *primitive, &failure))
            return true;
    }
    engine->hardware.broken |= !error_is(failure, ERROR_UNSUPPORTED);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static void add_fact(GArray *facts, const char *name, const char *text)
{
    if (!text)
        return;
    Fact fact = fact_new(FACT_OBSERVED, name, text);
    for (guint i = 0; i < facts->len; i++)
        if (g_array_index(facts, Fact, i).name == fact.name &&
            g_array_index(facts, Fact, i).text == fact.text)
            return;
    g_array_append_val(facts, fact);
}

static void describe_gemms(const Trial *trial, GArray *facts)
{
    const DeviceClass *class = trial->binding.device->class;
    for (guint i = 0; i < trial->plan->steps->len; i++) {
        const Gemm *gemm = program_gemm(trial->program, i);
        if (!gemm)
            continue;
        add_fact(facts, "arithmetic", class->arithmetic_note ? class->arithmetic_note(gemm) : NULL);
        add_fact(facts, "gemm_choice", trial->method.tuned ? gemm->choice : NULL);
        add_fact(facts, "gemm_skipped", gemm->skipped);
    }
}

static void add_formatted(GArray *facts, const char *name, const char *format, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    add_fact(facts, name, g_ascii_formatd(text, sizeof text, format, number));
}

static void describe_routing(const Work *work, const Routing *routing, GArray *facts)
{
    g_autoptr(GString) loads = g_string_new(NULL);
    for (int expert = 0; expert < routing->rule.experts; expert++)
        g_string_append_printf(loads, "%s%d", expert ? "," : "", routing->loads[expert]);
    add_fact(facts, FACT_EXPERT_TOKENS, loads->len <= MAX_TEXT_LENGTH ? loads->str : NULL);
    add_formatted(facts, FACT_IMBALANCE, "%.2f",
                  routing->most_rows / (double)work->gemm_rows.count);
    add_formatted(facts, FACT_BUSIEST_RANK, "%.0f", routing->busiest_rank);
    if (work->transfer != TRANSFER_NONE)
        add_formatted(facts, FACT_REMOTE_BYTES, "%.0f",
                      (double)(routing->remote_rows * work_row_width(work)) *
                          (double)element_size(work->element));
}

static bool check_assignment(const Engine *engine, const CaseKey *key, GError **error)
{
    if (engine->hardware.broken)
        return error_false(error, ERROR_SYSTEM, "an earlier failure left the device unusable");
    const char *device = engine->hardware.device->class->name;
    if (key->ranks * param_number(key, "groups") != world_size() ||
        g_strcmp0(key->device, device) != 0)
        return error_false(error, ERROR_UNSUPPORTED,
                           "the case is for %" PRId64 " ranks on %s, but this job has %d on %s",
                           key->ranks, key->device, world_size(), device);
    return true;
}

static bool run_trial(Engine *engine, Trial *trial, const Assignment *assignment,
                      VisitResult *outcome, CheckCount *count, GError **error)
{
    const CaseKey *key = &assignment->key;
    bool unproven = assignment->first_visit || g_hash_table_contains(engine->unproven, key);
    if (!check_assignment(engine, key, error))
        return false;
    if (impl_is_python(key->impl)) {
        const Delegation task = {trial,    &engine->hardware, assignment,
                                 unproven, outcome,           .count = count};
        return engine->delegate(engine->delegate_data, &task, error);
    }
    trial->wants_copy = assignment->validate;
    if (!trial_set_up(trial, &engine->hardware, key, error) ||
        !(assignment->is_soak ? checks_soak(trial, assignment, count, outcome, error)
                              : timing_run(trial, assignment, outcome, error)))
        return false;
    int64_t start = clock_now();
    if (assignment->validate && !assignment->is_soak && !checks_run(trial, unproven, count, error))
        return false;
    outcome->timed_seconds += clock_seconds_since(start);
    if (unproven && world_rank() == 0)
        describe_gemms(trial, outcome->facts);
    if (unproven && world_rank() == 0 && trial->plan->routing)
        describe_routing(&trial->work, trial->plan->routing, outcome->facts);
    return !engine->tracing || !assignment->first_visit ||
           tracer_run(trial, key, outcome->facts, error);
}

static bool summarise(VisitResult *outcome, const Assignment *assignment, const GError *finding,
                      GError **error)
{
    outcome->measurement = measurement_new(assignment->round, finding ? STATUS_INVALID : STATUS_OK,
                                           finding ? finding->message : NULL);
    return world_share_status(
        outcome->samples && measurement_summarise(&outcome->measurement, outcome->samples,
                                                  assignment->iterations, world_size(), error),
        error);
}

static void record_failure(Engine *engine, const Assignment *assignment, const GError *error,
                           VisitResult *outcome)
{
    bool unsupported = error_is(error, ERROR_UNSUPPORTED);
    outcome->measurement = measurement_new(
        assignment->round, unsupported ? STATUS_UNSUPPORTED : STATUS_FAILED, error->message);
    g_clear_pointer(&outcome->samples, g_free);
    engine->hardware.broken |= !unsupported && !error_is(error, ERROR_INPUT);
}

VisitResult engine_measure(Engine *engine, const Assignment *assignment)
{
    Device *device = engine->hardware.device;
    if (device->class->push_range) {
        g_autofree char *title = case_key_describe(&assignment->key);
        device->class->push_range(device, title);
    }
    VisitResult outcome = {.facts = g_array_new(false, false, sizeof(Fact))};
    Trial trial = {.settings = &engine->settings};
    g_autoptr(GError) finding = NULL;
    g_autoptr(GError) error = NULL;
    CheckCount count = {.finding = &finding};
    bool ok = run_trial(engine, &trial, assignment, &outcome, &count, &error);
    if (ok)
        check_count_report(&count, &outcome);
    if (!ok || !summarise(&outcome, assignment, finding, &error))
        record_failure(engine, assignment, error, &outcome);
    trial_clear(&trial);
    if (device->class->pop_range)
        device->class->pop_range(device);

    if (measurement_is(&outcome.measurement, STATUS_OK))
        g_hash_table_remove(engine->unproven, &assignment->key);
    else
        g_hash_table_add(engine->unproven, g_memdup2(&assignment->key, sizeof(CaseKey)));
    outcome.engine_broken = engine->hardware.broken;
    return outcome;
}

void visit_result_clear(VisitResult *outcome)
{
    g_clear_pointer(&outcome->samples, g_free);
    g_clear_pointer(&outcome->facts, g_array_unref);
}
