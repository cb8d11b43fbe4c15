#include "runner/measure/expert_check.h"

#include "runner/measure/expert_rows.h"

static bool sums_at_home(const Work *work)
{
    return work->multiplies && !work->dispatches && work->transfer != TRANSFER_NONE;
}

static int64_t wide_bytes(const Plan *plan, int64_t elements)
{
    return elements * (int64_t)element_size(element_widened(plan->buffers[BUFFER_RESULT].element));
}

/* The expected result; then, aligned as a buffer, either the terms of its sums or rows of A. */
static int64_t scratch_offset(const Plan *plan)
{
    return (wide_bytes(plan, plan->buffers[BUFFER_RESULT].length) + 255) / 256 * 256;
}

int64_t expert_check_bytes(const Work *work, const Plan *plan)
{
    int64_t rows = work->multiplies ? plan->routing->most_rows : 0;
    return scratch_offset(plan) + wide_bytes(plan, rows * (sums_at_home(work) ? work->n : work->k));
}

/* The plan's own weights are not needed by now, so the first expert's place takes each in turn. */
static bool multiply(const ResultCheck *check, int expert, const int *numbers, int64_t count,
                     void *a, void *product, GError **error)
{
    const Work *work = check->work;
    Device *device = check->device;
    void *b = binding_buffer(&check->trial->binding, BUFFER_B);
    Pattern weights = inputs_of_experts(work, check->inputs, (Range){expert, 1});
    Gemm gemm = dtype_gemm(work->dtype, count, work->n, work->k);
    gemm.output = element_widened(gemm.output);
    gemm.tf32 = false;
    gemm.a = a;
    gemm.b = b;
    gemm.c = product;
    trial_report(check->trial, STAGE_VALIDATION);
    return count == 0 ||
           (inputs_fill_rows(check->trial, check->inputs, numbers, count, a, gemm.input, error) &&
            device->class->fill(device, b, gemm.input, &weights, error) &&
            device->class->prepare_gemm(device, &gemm, false, error) &&
            device->class->gemm(device, QUEUE_MAIN, &gemm, error) &&
            device->class->finish(device, error));
}

static bool expect_products(const ResultCheck *check, const int *numbers, void *scratch,
                            GError **error)
{
    const Plan *plan = check->trial->plan;
    const Routing *routing = plan->routing;
    for (int i = 0; i < routing->own_experts; i++) {
        int first = routing->starts[i];
        if (!multiply(check, plan->rank * routing->own_experts + i, numbers + first,
                      routing->starts[i + 1] - first, scratch,
                      (char *)check->expected + wide_bytes(plan, first * plan->n), error))
            return false;
    }
    return true;
}

static bool expect_sums(const ResultCheck *check, char *terms, GError **error)
{
    const Plan *plan = check->trial->plan;
    const Routing *routing = plan->routing;
    const Binding *binding = &check->trial->binding;
    g_autoptr(GArray) sorted = expert_rows_at_home(routing);
    const int *slots = (const int *)(void *)sorted->data;
    int count = (int)sorted->len;
    g_autofree int *places = g_new0(int, (size_t)count);
    for (int first = 0, end = 0; first < count; first = end) {
        int expert = routing->choices[slots[first] % count];
        for (; end < count && routing->choices[slots[end] % count] == expert; end++)
            places[slots[end] % count] = end;
        if (!multiply(check, expert, slots + first, end - first, binding_buffer(binding, BUFFER_A),
                      terms + wide_bytes(plan, first * plan->n), error))
            return false;
    }
    Device *device = check->device;
    void *sources = binding->arena + binding->layout.numbers;
    Gather sum = {element_widened(check->element),
                  routing->own_tokens,
                  plan->n,
                  routing->rule.top_k,
                  sources,
                  terms,
                  .to = check->expected};
    return device->class->write(device, sources, places, (size_t)count * sizeof *places, error) &&
           device->class->gather(device, QUEUE_MAIN, &sum, error) &&
           device->class->finish(device, error);
}

bool expert_check(ResultCheck *check, GError **error)
{
    const Work *work = check->work;
    const Plan *plan = check->trial->plan;
    g_autoptr(GArray) rows = expert_rows_at_end(work, plan->routing);
    const int *numbers = (const int *)(void *)rows->data;
    char *scratch = (char *)check->expected + scratch_offset(plan);
    if (rows->len == 0)
        return true;
    if (!work->multiplies)
        return inputs_fill_rows(check->trial, check->inputs, numbers, rows->len, check->expected,
                                element_widened(check->element), error) &&
               check_compare(check, 0, rows->len * work_row_width(work), error);
    return (sums_at_home(work) ? expect_sums(check, scratch, error)
                               : expect_products(check, numbers, scratch, error)) &&
           check_compare(check, 0, rows->len * work->n, error);
}
