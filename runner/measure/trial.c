#include "runner/measure/trial.h"

#include "runner/drivers/clock.h"
#include "runner/measure/inputs.h"
#include "runner/measure/recipe.h"
#include "runner/measure/validation.h"
#include "runner/plan/lowering.h"

void trial_report(const Trial *trial, const char *stage)
{
    if (trial->settings->on_progress)
        trial->settings->on_progress(stage, trial->settings->progress_data);
}

static void report_failure(const Trial *trial, bool ok, GError *const *error)
{
    if (ok || !error || !*error || error_is(*error, ERROR_UNSUPPORTED))
        return;
    g_autofree char *stage = g_strdup_printf("reporting a failure (%s)", (*error)->message);
    trial_report(trial, intern(stage));
}

bool trial_agree(const Trial *trial, bool ok, GError **error)
{
    report_failure(trial, ok, error);
    return world_agree(ok, error);
}

bool trial_any_failed(const Trial *trial, bool ok, GError *const *error)
{
    report_failure(trial, ok, error);
    return world_any(!ok);
}

bool trial_check_method(const Method *method, const DeviceClass *device,
                        const TransportClass *transport, GError **error)
{
    const char *obstacle = NULL;
    if (method->cuda_event && !device->event_timer)
        obstacle = "the cuda_event timer needs a GPU; use cpu_clock";
    else if (method->tuned && !device->can_tune)
        obstacle = "--tune needs a GPU: OpenBLAS offers no choice of GEMM algorithm";
    else if (method->graph && !device->begin_capture)
        obstacle = "--graph needs a GPU: the CPU has no graphs to replay";
    else if (method->graph && transport && transport->style == TRANSPORT_BLOCKING)
        obstacle = "it cannot be a graph: the host drives this back end's transfers";
    else if (method->graph && transport && transport->style == TRANSPORT_ONE_SIDED)
        obstacle = "it cannot be a graph: this back end's flags count iterations, and a graph "
                   "would repeat one count";
    return !obstacle || error_false(error, ERROR_UNSUPPORTED, "%s", obstacle);
}

/* MPI and UCC take up to two more copies of what they sum. */
static int64_t library_bytes(const Plan *plan, const TransportClass *transport)
{
    int64_t largest = 0;
    for (guint i = 0; transport && transport->style == TRANSPORT_BLOCKING && i < plan->steps->len;
         i++) {
        const Step *step = plan_step(plan, i);
        if (step->kind == STEP_TRANSFER && transfer_sums(step->transfer))
            largest = MAX(largest, plan_view_bytes(plan, step->from));
    }
    return 2 * largest;
}

static bool find_room(Trial *trial, Hardware *hardware, const Recipe *recipe,
                      const TransportClass *transport, GError **error)
{
    Binding *binding = &trial->binding;
    trial->plan = recipe_plan(recipe);
    if (transport && transport->style == TRANSPORT_ONE_SIDED) {
        g_autoptr(Plan) original = trial->plan;
        trial->plan = plan_lower(original);
    }
    binding->layout = layout_of(trial->plan);
    binding->concurrent = !plan_uses_one_queue(trial->plan);
    const int *options = recipe->impl.options.of;
    bool copy_engines = options[OPTION_COPY_ENGINES];
    Need need = {
        .bytes = binding->layout.end + validation_bytes(&trial->work, trial->plan),
        .spare = library_bytes(trial->plan, transport),
        .transport = transport,
        .options = {trial->grouping, transport ? recipe_backend(recipe)->layer : NULL,
                    options[OPTION_MAX_CTAS],
                    copy_engines ? REGISTER_SYMMETRIC : (Registration)options[OPTION_REGISTER],
                    copy_engines},
    };
    trial_report(trial, transport ? "connecting and finding memory" : "finding memory");
    const int64_t alignment = 256;
    int64_t copy_start = (need.bytes + alignment - 1) / alignment * alignment;
    Need more = need;
    more.bytes = copy_start + plan_buffer_bytes(trial->plan, BUFFER_RESULT);
    g_autoptr(GError) shortage = NULL;
    bool has_copy =
        trial->wants_copy && hardware_provide(hardware, &more, &binding->transport, &shortage);
    if (shortage && !error_is(shortage, ERROR_UNSUPPORTED)) {
        g_propagate_error(error, g_steal_pointer(&shortage));
        return false;
    }
    if (!has_copy && !hardware_provide(hardware, &need, &binding->transport, error))
        return false;
    binding->arena = hardware->arena;
    trial->copy = has_copy ? binding->arena + copy_start : NULL;
    return true;
}

static bool load_program(Trial *trial, GError **error)
{
    const Binding *binding = &trial->binding;
    Device *device = binding->device;
    size_t flag_bytes = (size_t)trial->plan->flags * sizeof(uint32_t);
    if (!inputs_load(trial, INPUTS_FOR_TIMING, error) ||
        (flag_bytes > 0 && !device->class->set_bytes(device, binding->arena + binding->layout.flags,
                                                     0, flag_bytes, error)))
        return false;

    trial->program = program_new(trial->plan, binding, error);
    if (!trial->program || !program_reserve(trial->program, 0, error))
        return false;
    /* A kernel's first launch can wait for the whole device, which may be waiting for a flag. */
    return flag_bytes == 0 || program_run(trial->program, RUN_LOCAL, error);
}

static bool run_untimed(Trial *trial, GError **error)
{
    Device *device = trial->binding.device;
    if (!program_run(trial->program, RUN_PLAIN, error))
        return false;
    if (!trial->method.graph)
        return true;
    if (!device->class->begin_capture(device, error))
        return false;
    bool enqueued = program_enqueue(trial->program, RUN_PLAIN, error);
    trial->graph = device->class->end_capture(device, enqueued ? error : NULL);
    return enqueued && trial->graph;
}

/* Collective. Some ranks may rightly have seen nothing. */
static bool check_promise(const Trial *trial, const char *promise, GError **error)
{
    const EngineSettings *settings = trial->settings;
    return world_any(settings->confirm && settings->confirm(promise, settings->progress_data)) ||
           error_false(error, ERROR_UNSUPPORTED,
                       "NCCL's log does not show that it used %s for this case, so the time would "
                       "be that of the plain one",
                       promise);
}

bool trial_set_up(Trial *trial, Hardware *hardware, const CaseKey *key, GError **error)
{
    trial_report(trial, "set-up");
    Recipe recipe;
    trial->grouping = case_grouping(key);
    if (!recipe_read(key, grouping_rank(trial->grouping, world_rank()), &recipe, error))
        return false;
    trial->work = recipe.work;
    trial->work.group = grouping_group(trial->grouping, world_rank());
    trial->method = method_parse(key->method);
    trial->binding.device = hardware->device;
    trial->binding.dtype = trial->work.dtype;
    trial->binding.tune = trial->method.tuned;
    trial->binding.sm_margin = recipe.impl.options.of[OPTION_SM_MARGIN];

    const Backend *backend = recipe_backend(&recipe);
    const TransportClass *transport =
        backend ? hardware_transport_class(hardware, backend, error) : NULL;
    if ((backend && !transport) ||
        !trial_check_method(&trial->method, hardware->device->class, transport, error) ||
        !find_room(trial, hardware, &recipe, transport, error))
        return false;

    trial_report(trial, trial->method.tuned ? "tuning" : "filling the inputs");
    if (!trial_agree(trial, load_program(trial, error), error))
        return false;
    const char *promise = transport ? trial->binding.transport->promise : NULL;
    if (!trial->method.graph && !promise)
        return true;
    trial_report(trial, STAGE_UNTIMED_RUN);
    return trial_agree(trial, run_untimed(trial, error), error) &&
           (!promise || check_promise(trial, promise, error));
}

void trial_clear(Trial *trial)
{
    if (trial->graph)
        trial->binding.device->class->free_graph(trial->binding.device, trial->graph);
    program_free(trial->program);
    plan_free(trial->plan);
}

bool trial_enqueue(Trial *trial, GError **error)
{
    Device *device = trial->binding.device;
    if (trial->graph)
        return device->class->launch_graph(device, trial->graph, error);
    return program_enqueue(trial->program, RUN_PLAIN, error);
}

bool trial_check_transport(Trial *trial, GError **error)
{
    Transport *transport = trial->binding.transport;
    return !transport || !transport->class->check || transport->class->check(transport, error);
}

bool trial_finish(Trial *trial, GError **error)
{
    Device *device = trial->binding.device;
    return device->class->finish(device, error) && trial_check_transport(trial, error);
}

void trial_note_work(Trial *trial, double runs, int64_t start)
{
    Device *device = trial->binding.device;
    if (device->class->note_work)
        device->class->note_work(device, runs * work_flops(&trial->work),
                                 clock_seconds_since(start));
}
