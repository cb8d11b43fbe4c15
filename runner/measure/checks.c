#include "runner/measure/checks.h"

#include "runner/drivers/clock.h"
#include "runner/measure/timing.h"
#include "runner/measure/validation.h"
#include "store/workload/checks.h"

#include <inttypes.h>
#include <string.h>

#define MAX_RANKS_NAMED 64

typedef struct {
    Trial *trial;
    CheckCount *count;
    InputSet inputs;
    bool has_inputs; /* a reference overwrites them */
    bool has_copy;
    double references;
} Checker;

void check_count_add(CheckCount *count, GError *finding)
{
    g_autoptr(GError) own = finding;
    count->checks++;
    count->was_wrong_here |= own != NULL;
    if (world_agree(!own, &own))
        return;
    count->wrong++;
    if (!*count->finding)
        *count->finding = g_steal_pointer(&own);
}

static void add_count(GArray *facts, const char *name, int64_t count, int64_t rank)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, count);
    Fact fact = fact_new(FACT_EVENT, name, text);
    fact.rank = rank;
    g_array_append_val(facts, fact);
}

void check_count_report(const CheckCount *count, VisitResult *outcome)
{
    outcome->checks = count->checks;
    outcome->wrong_checks = count->wrong;
    if (count->checks && world_rank() == 0)
        add_count(outcome->facts, FACT_CHECKS, count->checks, NO_VALUE);
    if (count->wrong == 0)
        return;
    g_autoptr(GArray) ranks = world_gather_items(&count->was_wrong_here, sizeof(bool));
    for (guint rank = 0, named = 0; rank < ranks->len && named < MAX_RANKS_NAMED; rank++)
        if (g_array_index(ranks, bool, rank) && ++named)
            add_count(outcome->facts, FACT_WRONG_CHECKS, count->wrong, rank);
}

/* Any type's finite values are finite as words of float32 too, and float64's as themselves. */
static bool equals_copy(const Trial *trial, bool *is_equal, GError **error)
{
    Device *device = trial->binding.device;
    const char *result = binding_buffer(&trial->binding, BUFFER_RESULT);
    Element word = element_widened(trial->plan->buffers[BUFFER_RESULT].element);
    size_t bytes = (size_t)plan_buffer_bytes(trial->plan, BUFFER_RESULT);
    size_t rest = bytes % element_size(word);
    ElementCheck check = {word, (int64_t)(bytes / element_size(word)), result, trial->copy,
                          .is_copy = true};
    Mismatches found = {0};
    char ends[2][sizeof(double)] = {{0}};
    bool ok = (check.count == 0 || device->class->compare(device, &check, &found, error)) &&
              (rest == 0 ||
               (device->class->read(device, ends[0], result + bytes - rest, rest, error) &&
                device->class->read(device, ends[1], trial->copy + bytes - rest, rest, error)));
    *is_equal = found.count == 0 && memcmp(ends[0], ends[1], rest) == 0;
    return ok;
}

static bool keep_copy(const Trial *trial, GError **error)
{
    Device *device = trial->binding.device;
    size_t bytes = (size_t)plan_buffer_bytes(trial->plan, BUFFER_RESULT);
    Copy copy = {trial->copy, binding_buffer(&trial->binding, BUFFER_RESULT), bytes, 1, bytes,
                 bytes};
    return bytes == 0 || (device->class->copy(device, QUEUE_MAIN, &copy, error) &&
                          device->class->finish(device, error));
}

/* Other bits may be right too, where a library adds in another order each time. */
static bool check_here(Checker *checker, GError **finding, GError **error)
{
    const Trial *trial = checker->trial;
    bool is_equal = false;
    if (checker->has_copy && !equals_copy(trial, &is_equal, error))
        return false;
    if (is_equal)
        return true;
    checker->has_inputs &= !trial->work.multiplies;
    checker->references++;
    if (!validation_check(trial, checker->inputs, finding, error))
        return false;
    bool keeps = !*finding && trial->copy && !checker->has_copy;
    checker->has_copy |= keeps;
    return !keeps || keep_copy(trial, error);
}

static bool check(Checker *checker, GError **error)
{
    g_autoptr(GError) finding = NULL;
    if (!trial_agree(checker->trial, check_here(checker, &finding, error), error))
        return false;
    check_count_add(checker->count, g_steal_pointer(&finding));
    return true;
}

static bool run_and_check(Checker *checker, const char *stage, int64_t *time, GError **error)
{
    Trial *trial = checker->trial;
    bool ok = checker->has_inputs ? inputs_poison(trial, error)
                                  : inputs_load(trial, checker->inputs, error);
    checker->has_inputs = true;
    return trial_agree(trial, ok, error) && timing_once(trial, stage, time, error) &&
           check(checker, error);
}

static void note_work(const Checker *checker, int64_t runs, int64_t start)
{
    const Work *work = &checker->trial->work;
    double reference_flops =
        2 * (double)work->result_rows.count * (double)work->n * (double)work->result_depth.count;
    double each = work->multiplies ? reference_flops / work_flops(work) : 0;
    trial_note_work(checker->trial, (double)runs + checker->references * each, start);
}

bool checks_run(Trial *trial, bool is_unproven, CheckCount *count, GError **error)
{
    trial_report(trial, STAGE_VALIDATION);
    int64_t start = clock_now();
    bool is_fresh = is_unproven || (!trial->work.multiplies && transfer_sums(trial->work.transfer));
    Checker checker = {trial, count, is_fresh ? INPUTS_FOR_VALIDATION : INPUTS_FOR_TIMING,
                       .has_inputs = !is_fresh};
    if (!is_fresh && !check(&checker, error))
        return false;
    for (int64_t time = 0; count->checks < CHECKS_IN_A_ROUND;)
        if (!run_and_check(&checker, STAGE_VALIDATION, &time, error))
            return false;
    note_work(&checker, CHECKS_IN_A_ROUND - !is_fresh, start);
    return true;
}

bool checks_soak(Trial *trial, const Assignment *assignment, CheckCount *count,
                 VisitResult *outcome, GError **error)
{
    g_autofree int64_t *times = NULL;
    g_autofree int64_t *samples = NULL;
    if (!timing_allocate(assignment->iterations, &times, &samples, error) ||
        !trial_agree(trial, program_reserve(trial->program, 1, error), error))
        return false;
    Checker checker = {trial, count, .inputs = INPUTS_FOR_VALIDATION};
    trial_report(trial, STAGE_WARM_UP);
    for (int64_t i = -assignment->warmups; i < assignment->iterations; i++)
        if (!run_and_check(&checker, STAGE_TIMING, &times[MAX(i, 0)], error))
            return false;
    world_gather_columns(times, (int)assignment->iterations, samples);
    outcome->samples = g_steal_pointer(&samples);
    return true;
}
