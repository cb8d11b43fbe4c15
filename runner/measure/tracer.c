#include "runner/measure/tracer.h"

#include "runner/drivers/clock.h"
#include "runner/measure/inputs.h"
#include "runner/measure/timeline.h"
#include "runner/plan/schedules/expert_steps.h"
#include "store/base/statistics.h"

/* The GEMMs that the iteration is held against are each timed this often, for a median. */
#define REFERENCE_RUNS 3

static bool read_slices(Device *device, const Plan *plan, unsigned style, GArray *slices,
                        GError **error)
{
    for (guint i = 0; i < plan->steps->len; i++) {
        Slice slice = {.step = *plan_step(plan, i)};
        if (!step_takes_time(&slice.step) ||
            (style & RUN_LOCAL && step_involves_peers(&slice.step)))
            continue;
        BufferView from = slice.step.from;
        slice.bytes = plan_view_bytes(plan, from);
        slice.rows = slice.step.kind == STEP_GEMM ? from.blocks * from.length / plan->k : 0;
        if (!device->class->read_span(device, i + 1, &slice.span, error))
            return false;
        g_array_append_val(slices, slice);
    }
    return true;
}

/* Collective: ranks start together, so that they compete for the machine as they do when timed. */
static bool watch(Trial *trial, const Plan *plan, Program *program, unsigned style, GArray *slices,
                  GError **error)
{
    trial_report(trial, "tracing");
    if (!trial_agree(trial, program_reserve(program, plan->steps->len + 1, error), error))
        return false;
    world_barrier();
    bool ok = program_run(program, style | RUN_SPANS, error) &&
              read_slices(trial->binding.device, plan, style, slices, error);
    return trial_agree(trial, ok, error);
}

static bool time_gemms(Trial *trial, const Plan *plan, Program *program, int64_t *time,
                       GError **error)
{
    double times[REFERENCE_RUNS];
    for (int i = 0; i < REFERENCE_RUNS; i++) {
        g_autoptr(GArray) slices = g_array_new(false, false, sizeof(Slice));
        if (!watch(trial, plan, program, RUN_LOCAL, slices, error))
            return false;
        times[i] = (double)timeline_break_down(slices).gemms;
    }
    *time = (int64_t)median_of(times, REFERENCE_RUNS);
    return true;
}

/* One GEMM of all the rows, or of each expert's, in whichever of the plan's buffers can hold them.
 */
static Plan *plan_unsplit(const Trial *trial)
{
    const Work *work = &trial->work;
    Plan *plan = plan_new_like(trial->plan);
    BufferView to =
        plan_whole(plan, plan->buffers[BUFFER_PARTIAL].length ? BUFFER_PARTIAL : BUFFER_RESULT);
    if (plan->routing) {
        experts_multiply(plan, work->dispatches ? BUFFER_GATHERED : BUFFER_A, to.buffer);
        return plan;
    }
    to.length = work->gemm_rows.count * work->n;
    plan_gemm(plan, QUEUE_MAIN, plan_whole(plan, work->transfer_first ? BUFFER_GATHERED : BUFFER_A),
              to);
    return plan;
}

static bool time_unsplit(Trial *trial, int64_t *time, GError **error)
{
    const Work *work = &trial->work;
    Device *device = trial->binding.device;
    g_autoptr(Plan) plan = plan_unsplit(trial);

    /* Some schedules leave part of the gathered rows poisoned, and NaNs do not time like data. */
    Pattern rows = inputs_a(work, INPUTS_FOR_TIMING, work->gemm_rows, work->depth);
    bool is_filled = plan->routing ||
                     device->class->fill(
                         device, binding_buffer(&trial->binding, plan_step(plan, 0)->from.buffer),
                         work->dtype->input, &rows, error);
    g_autoptr(Program) program = is_filled ? program_new(plan, &trial->binding, error) : NULL;
    return trial_agree(trial, program != NULL, error) &&
           time_gemms(trial, plan, program, time, error);
}

static bool multiplies_in_one_piece(const Plan *plan)
{
    int gemms = 0;
    for (guint i = 0; i < plan->steps->len; i++)
        gemms += plan_step(plan, i)->kind == STEP_GEMM;
    return gemms == 1 && !plan->routing; /* all ranks must answer alike */
}

static bool time_references(Trial *trial, Breakdown *breakdown, GError **error)
{
    if (!time_gemms(trial, trial->plan, trial->program, &breakdown->pieces, error))
        return false;
    /* With no transfer beside them, the GEMMs differ from their reference only by noise. */
    if (breakdown->beside == 0)
        breakdown->pieces = breakdown->gemms;
    breakdown->unsplit = breakdown->pieces;
    return multiplies_in_one_piece(trial->plan) || time_unsplit(trial, &breakdown->unsplit, error);
}

/* Collective. On rank 0, the explanation for the rank that took longest; NULL on the others. */
static char *explain_slowest(const Breakdown *breakdown)
{
    g_autoptr(GBytes) mine = g_bytes_new_static(breakdown, sizeof *breakdown);
    g_autoptr(GPtrArray) ranks = world_gather(mine);
    if (!ranks)
        return NULL;
    int slowest = 0;
    for (int rank = 1; rank < (int)ranks->len; rank++) {
        const Breakdown *other = g_bytes_get_data(ranks->pdata[rank], NULL);
        if (other->total > breakdown->total) {
            breakdown = other;
            slowest = rank;
        }
    }
    return timeline_explain(breakdown, slowest);
}

bool tracer_run(Trial *trial, const CaseKey *key, GArray *facts, GError **error)
{
    int64_t start = clock_now();
    g_autoptr(GArray) slices = g_array_new(false, false, sizeof(Slice));
    if (!watch(trial, trial->plan, trial->program, RUN_RANGES, slices, error))
        return false;

    Breakdown breakdown = timeline_break_down(slices);
    bool overlaps = trial->work.multiplies && trial->work.transfer != TRANSFER_NONE;
    if (overlaps && !time_references(trial, &breakdown, error))
        return false;
    trial_note_work(trial, overlaps ? 1 + 2 * REFERENCE_RUNS : 1, start);
    g_autofree char *explanation = overlaps ? explain_slowest(&breakdown) : NULL;

    g_autoptr(GBytes) mine = g_bytes_new_static(slices->data, slices->len * sizeof(Slice));
    g_autoptr(GPtrArray) ranks = world_gather(mine);
    if (!ranks)
        return true;
    g_autofree char *title = case_key_describe(key);
    trial->settings->on_trace(trial->settings->trace, title, explanation, ranks);
    if (explanation) {
        Fact fact = fact_new(FACT_OBSERVED, "trace_explanation", explanation);
        g_array_append_val(facts, fact);
    }
    return true;
}
