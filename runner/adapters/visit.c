#include "runner/adapters/visit.h"

#include "runner/drivers/clock.h"
#include "runner/drivers/cpu/elements.h"
#include "runner/measure/recipe.h"
#include "runner/measure/timing.h"
#include "runner/measure/tolerance.h"
#include "runner/measure/validation.h"

/* After the barrier each child wakes, and then spins until this much later. So how long they take
 * to wake does not set them apart. */
#define START_LEAD_NS 150000

/* The most iterations that are asked for at once, when there is no barrier between them. */
#define MAX_BATCH 1024

/* Host memory has the shared arrays, the child's copies and the framework's. */
#define COPIES_ON_THE_HOST 3

#define WIDENING_BLOCK 4096

typedef struct {
    Worker *worker;
    const Delegation *task;
    Trial *trial;
    Need need; /* for validation */
} Visit;

bool worker_is_ddlb(const Worker *worker)
{
    return g_str_has_prefix(worker->name, IMPL_DDLB_PREFIX);
}

/* Validation sees a plan with no steps, whose result is in the type that the child hands over. */
static bool set_up(Visit *visit, GError **error)
{
    Trial *trial = visit->trial;
    const CaseKey *key = &visit->task->assignment->key;
    trial->grouping = case_grouping(key);
    trial->method = method_parse(key->method);
    if (trial->method.tuned || trial->method.graph)
        return error_false(error, ERROR_UNSUPPORTED, "--tune and --graph are for native cases");
    if (!recipe_read_work(key, grouping_rank(trial->grouping, world_rank()), &trial->work, error))
        return false;
    trial->work.group = grouping_group(trial->grouping, world_rank());
    trial->plan = work_begin_plan(&trial->work);
    Buffer *result = &trial->plan->buffers[BUFFER_RESULT];
    result->element = element_widened(result->element);
    trial->binding = (Binding){.device = visit->task->hardware->device,
                               .layout = layout_of(trial->plan),
                               .dtype = trial->work.dtype};
    int64_t bytes = trial->binding.layout.end + validation_bytes(&trial->work, trial->plan);
    bool is_on_host = trial->binding.device->class->host_memory;
    visit->need = (Need){bytes, .spare = is_on_host ? COPIES_ON_THE_HOST * bytes : 0};
    return true;
}

static bool find_arena(const Visit *visit, GError **error)
{
    Hardware *hardware = visit->task->hardware;
    if (!hardware_provide(hardware, &visit->need, &visit->trial->binding.transport, error))
        return false;
    visit->trial->binding.arena = hardware->arena;
    return true;
}

/* Writes the values that the type holds, as float32 or float64. Gives the end of them. */
static char *write_input(const Trial *trial, InputSet set, BufferId id, char *to)
{
    Buffer buffer = trial->plan->buffers[id];
    if (buffer.length == 0)
        return to;
    Pattern pattern = inputs_of(trial, set, id);
    size_t length = (size_t)buffer.length;
    Element wide = element_widened(buffer.element);
    elements_fill(to, wide, &pattern);
    float *values = (void *)to;
    for (size_t done = 0; wide != buffer.element && done < length; done += WIDENING_BLOCK) {
        uint16_t narrow[WIDENING_BLOCK];
        size_t count = MIN(length - done, WIDENING_BLOCK);
        elements_from_float(buffer.element, values + done, narrow, count);
        elements_to_float(buffer.element, narrow, values + done, count);
    }
    return to + length * element_size(wide);
}

static json_t *describe_case(const Visit *visit)
{
    const CaseKey *key = &visit->task->assignment->key;
    const Work *work = &visit->trial->work;
    json_t *options = json_object();
    g_auto(GStrv) fields = impl_fields(key->impl);
    for (char **field = fields + 1; *field; field++) {
        g_auto(GStrv) sides = g_strsplit(*field, "=", 2);
        json_object_set_new(options, sides[0], json_string(sides[1]));
    }
    json_t *object =
        json_pack("{s:s, s:s, s:s, s:i, s:i, s:i, s:o}", "primitive", key->primitive, "dtype",
                  key->dtype, "device", key->device, "device_index", visit->worker->device_index,
                  "rank", work->rank, "ranks", work->ranks, "options", options);
    const int64_t sizes[] = {key->m, key->n, key->k, key->bytes};
    const char *const names[] = {"m", "n", "k", "bytes"};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        json_object_set_new(object, names[i],
                            sizes[i] == NO_VALUE ? json_null() : json_integer(sizes[i]));
    return object;
}

static json_t *shape_of(int64_t rows, int64_t columns)
{
    return json_pack("[I, I]", (json_int_t)rows, (json_int_t)columns);
}

static json_t *describe_shapes(const Trial *trial)
{
    const Work *work = &trial->work;
    const Buffer *buffers = trial->plan->buffers;
    if (!work->multiplies)
        return json_pack("{s:[I], s:n, s:[I]}", "a", (json_int_t)buffers[BUFFER_A].length, "b",
                         "result", (json_int_t)buffers[BUFFER_RESULT].length);
    return json_pack("{s:o, s:o, s:o}", "a", shape_of(work->held_rows.count, work->depth.count),
                     "b", shape_of(work->depth.count, work->n), "result",
                     shape_of(work->result_rows.count, work->n));
}

static bool tell(const Visit *visit, const char *stage, json_t *request, GError **error)
{
    g_autoptr(json_t) answer = worker_ask(visit->worker, stage, request, error);
    return answer != NULL;
}

static bool prepare(const Visit *visit, InputSet set, GError **error)
{
    const Trial *trial = visit->trial;
    if (!trial->binding.device->class->host_memory)
        hardware_release_arena(visit->task->hardware);
    trial_report(trial, "filling the inputs");
    const Buffer *buffers = trial->plan->buffers;
    size_t bytes = (size_t)(buffers[BUFFER_A].length + buffers[BUFFER_B].length) *
                   element_size(element_widened(buffers[BUFFER_A].element));
    if (!worker_is_ddlb(visit->worker)) {
        char *memory = interpreter_memory(visit->worker->interpreter, bytes, error);
        if (!world_agree(memory != NULL, error) || !memory)
            return false;
        write_input(trial, set, BUFFER_B, write_input(trial, set, BUFFER_A, memory));
    }
    return tell(visit, "preparing",
                json_pack("{s:s, s:o, s:o, s:b, s:b}", "do", "prepare", "case",
                          describe_case(visit), "shapes", describe_shapes(trial), "b_transposed",
                          trial->work.dtype->b_transposed, "uses_events", trial->method.cuda_event),
                error);
}

static bool iterate(const Visit *visit, const char *stage, int64_t count, int64_t *times,
                    GError **error)
{
    const Method *method = &visit->trial->method;
    Device *device = visit->trial->binding.device;
    int64_t batch = method->no_barrier && !method->flush_cache ? MAX_BATCH : 1;
    trial_report(visit->trial, stage);
    for (int64_t done = 0; done < count; done += batch) {
        if (method->flush_cache && !world_agree(device->class->flush_cache(device, error) &&
                                                    device->class->finish(device, error),
                                                error))
            return false;
        json_t *request =
            json_pack("{s:s, s:I}", "do", "iterate", "count", (json_int_t)MIN(count - done, batch));
        world_barrier();
        json_object_set_new(request, "start", json_integer(clock_now() + START_LEAD_NS));
        g_autoptr(json_t) answer = worker_ask(visit->worker, stage, request, error);
        if (!answer)
            return false;
        for (int64_t i = 0; times && i < MIN(count - done, batch); i++)
            times[done + i] =
                json_integer_value(json_array_get(json_object_get(answer, "times"), (size_t)i));
    }
    return true;
}

static bool time_case(const Visit *visit, GError **error)
{
    const Assignment *assignment = visit->task->assignment;
    VisitResult *outcome = visit->task->outcome;
    g_autofree int64_t *times = NULL;
    g_autofree int64_t *samples = NULL;
    if (!timing_allocate(assignment->iterations, &times, &samples, error) ||
        !prepare(visit, INPUTS_FOR_TIMING, error) || !iterate(visit, "compiling", 1, NULL, error))
        return false;
    Device *device = visit->trial->binding.device;
    if (device->class->rest) {
        trial_report(visit->trial, "resting");
        outcome->rest_seconds = device->class->rest(device, NULL);
    }
    int64_t start = clock_now();
    if (!iterate(visit, STAGE_WARM_UP, assignment->warmups, NULL, error) ||
        !iterate(visit, STAGE_TIMING, assignment->iterations, times, error))
        return false;
    outcome->timed_seconds = clock_seconds_since(start);
    trial_note_work(visit->trial, (double)(assignment->warmups + assignment->iterations), start);
    trial_report(visit->trial, "gathering the times");
    world_gather_columns(times, (int)assignment->iterations, samples);
    outcome->samples = g_steal_pointer(&samples);
    return true;
}

static void note_arithmetic(const Visit *visit, const json_t *answer)
{
    const char *note = json_string_value(json_object_get(answer, "arithmetic"));
    GArray *facts = visit->task->outcome->facts;
    if (!note || world_rank() != 0 || !visit->task->is_unproven || facts->len > 0)
        return;
    Fact fact = fact_new(FACT_OBSERVED, "arithmetic", note);
    g_array_append_val(facts, fact);
}

/* The child runs once more, hands its result over, and lets go of the case. */
static bool check(const Visit *visit, InputSet set, GError **error)
{
    const Trial *trial = visit->trial;
    g_autoptr(GError) own = NULL;
    GError **finding = &own;
    Device *device = trial->binding.device;
    size_t bytes = (size_t)plan_buffer_bytes(trial->plan, BUFFER_RESULT);
    const char *result = interpreter_memory(visit->worker->interpreter, bytes, error);
    if (!world_agree(result != NULL, error))
        return false;
    Tolerance tolerance = tolerance_of(&trial->work);
    g_autoptr(json_t) answer =
        worker_ask(visit->worker, STAGE_VALIDATION,
                   json_pack("{s:s, s:f, s:f}", "do", "check", "absolute", tolerance.absolute,
                             "relative", tolerance.relative),
                   error);
    if (!answer || !find_arena(visit, error))
        return false;
    note_arithmetic(visit, answer);
    const char *flaw = json_string_value(json_object_get(answer, "flaw"));
    if (flaw)
        error_set(finding, ERROR_DAMAGED, "%s", flaw);
    bool ok = flaw || worker_is_ddlb(visit->worker) ||
              (device->class->write(device, binding_buffer(&trial->binding, BUFFER_RESULT), result,
                                    bytes, error) &&
               validation_check(trial, set, finding, error));
    if (!trial_agree(trial, ok, error))
        return false;
    check_count_add(visit->task->count, g_steal_pointer(&own));
    return true;
}

/* What was timed is checked as it stands, unless it may have worked in place, as a collective may.
 * Each further run has other inputs than the last, which shows a result that was remembered. */
static bool validate(const Visit *visit, GError **error)
{
    const Delegation *task = visit->task;
    if (!task->assignment->validate)
        return tell(visit, "cleaning up", json_pack("{s:s}", "do", "release"), error);
    if (visit->trial->work.multiplies && !check(visit, INPUTS_FOR_TIMING, error))
        return false;
    int64_t wanted = task->assignment->is_soak
                         ? MAX(task->assignment->iterations, CHECKS_IN_A_ROUND)
                         : CHECKS_IN_A_ROUND;
    int64_t start = clock_now();
    for (int run = 0; !worker_is_ddlb(visit->worker) && task->count->checks < wanted; run++) {
        InputSet set = run % 2 ? INPUTS_FOR_RECHECKS : INPUTS_FOR_VALIDATION;
        if (!prepare(visit, set, error) || !check(visit, set, error))
            return false;
    }
    task->outcome->timed_seconds += clock_seconds_since(start);
    return true;
}

bool visit_run(Worker *worker, const Delegation *task, GError **error)
{
    Visit visit = {worker, task, .trial = task->trial};
    return set_up(&visit, error) && find_arena(&visit, error) && time_case(&visit, error) &&
           validate(&visit, error);
}
