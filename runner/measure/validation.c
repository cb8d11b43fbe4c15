#include "runner/measure/validation.h"

#include "runner/drivers/cpu/elements.h"
#include "runner/measure/expert_check.h"

#include <inttypes.h>
#include <math.h>

/* Expected values are made about this many at a time. */
#define BLOCK_ELEMENTS ((int64_t)1 << 24)

/* The host checks the crossings of this many rows and as many columns. */
#define SPOT_LINES 16
#define SPOT_DEPTH 512

static int64_t block_elements(const Work *work, const Plan *plan)
{
    if (!work->multiplies)
        return MIN(plan->buffers[BUFFER_RESULT].length, BLOCK_ELEMENTS);
    /* The reference's rows of A are made in BUFFER_A, so there can be no more than it holds. */
    int64_t rows = MIN(work->result_rows.count, work->held_rows.count);
    return CLAMP(BLOCK_ELEMENTS / work->n, 1, rows) * work->n;
}

int64_t validation_bytes(const Work *work, const Plan *plan)
{
    if (plan->routing)
        return expert_check_bytes(work, plan);
    Element wide = element_widened(plan->buffers[BUFFER_RESULT].element);
    return block_elements(work, plan) * (int64_t)element_size(wide);
}

static bool check_transfer(ResultCheck *check, GError **error)
{
    Pattern whole = inputs_transferred(check->work, check->inputs);
    int64_t room = block_elements(check->work, check->trial->plan);
    Pattern part = whole;
    for (int64_t row = 0; row < whole.rows; row += part.rows) {
        part.rows = CLAMP(room / whole.columns, 1, whole.rows - row);
        for (int64_t column = 0; column < whole.columns; column += part.columns) {
            part.columns = MIN(whole.columns - column, room);
            part.origin = pattern_position(&whole, row, column);
            if (!check->device->class->fill(check->device, check->expected,
                                            element_widened(check->element), &part, error) ||
                !check_compare(check, row * whole.columns + column, part.rows * part.columns,
                               error))
                return false;
        }
    }
    return true;
}

/* Makes those rows of the product in check->expected, one rank's share of k at a time. The plan's
 * input buffers are free by now, and are the right size. */
static bool multiply_reference(ResultCheck *check, Range rows, bool first_block, GError **error)
{
    const Work *work = check->work;
    Device *device = check->device;
    void *a = binding_buffer(&check->trial->binding, BUFFER_A);
    void *b = binding_buffer(&check->trial->binding, BUFFER_B);
    Gemm gemm = dtype_gemm(work->dtype, rows.count, work->n, work->depth.count);
    gemm.output = element_widened(gemm.output);
    gemm.tf32 = false;
    gemm.a = a;
    gemm.b = b;
    gemm.c = check->expected;

    bool b_changes = first_block || work->result_depth.count > gemm.k;
    for (int64_t done = 0; done < work->result_depth.count; done += gemm.k) {
        Range depth = {work->result_depth.first + done, gemm.k};
        Pattern left = inputs_a(work, check->inputs, rows, depth);
        Pattern right = inputs_b(work, check->inputs, depth, (Range){0, work->n});
        gemm.accumulate = done > 0;
        if (!device->class->fill(device, a, gemm.input, &left, error) ||
            (b_changes && !device->class->fill(device, b, gemm.input, &right, error)) ||
            !device->class->prepare_gemm(device, &gemm, false, error) ||
            !device->class->gemm(device, QUEUE_MAIN, &gemm, error) ||
            !device->class->finish(device, error))
            return false;
        trial_report(check->trial, STAGE_VALIDATION);
    }
    return true;
}

static bool check_product(ResultCheck *check, GError **error)
{
    const Work *work = check->work;
    int64_t most_rows = block_elements(work, check->trial->plan) / work->n;
    for (int64_t row = 0; row < work->result_rows.count; row += most_rows) {
        Range rows = {work->result_rows.first + row, MIN(work->result_rows.count - row, most_rows)};
        if (!multiply_reference(check, rows, row == 0, error) ||
            !check_compare(check, row * work->n, rows.count * work->n, error))
            return false;
    }
    return true;
}

/* The first, the last, and scattered ones between, which differ from rank to rank. */
static int64_t spot_line(const Work *work, int line, int64_t count)
{
    if (line < 2)
        return line * (count - 1);
    return pattern_bits((uint32_t)work->rank, count + line) % count;
}

static void generate_on_host(const Work *work, Pattern pattern, double values[SPOT_DEPTH])
{
    double stored[SPOT_DEPTH];
    if (pattern.columns == 1) { /* a column is quicker to make as a row */
        pattern.columns = pattern.rows;
        pattern.column_step = pattern.row_step;
        pattern.rows = 1;
    }
    elements_fill(stored, work->dtype->input, &pattern);
    elements_to_double(work->dtype->input, stored, values, (size_t)pattern.columns);
}

static void multiply_on_host(const Work *work, double products[SPOT_LINES][SPOT_LINES])
{
    double a[SPOT_DEPTH];
    double b[SPOT_LINES][SPOT_DEPTH];
    for (int64_t done = 0; done < work->result_depth.count; done += SPOT_DEPTH) {
        Range depth = {work->result_depth.first + done,
                       MIN(work->result_depth.count - done, SPOT_DEPTH)};
        for (int j = 0; j < SPOT_LINES; j++) {
            Range column = {spot_line(work, j, work->n), 1};
            generate_on_host(work, inputs_b(work, INPUTS_FOR_VALIDATION, depth, column), b[j]);
        }
        for (int i = 0; i < SPOT_LINES; i++) {
            Range row = {work->result_rows.first + spot_line(work, i, work->result_rows.count), 1};
            generate_on_host(work, inputs_a(work, INPUTS_FOR_VALIDATION, row, depth), a);
            for (int64_t x = 0; x < depth.count; x++)
                for (int j = 0; j < SPOT_LINES; j++)
                    products[i][j] += a[x] * b[j][x];
        }
    }
}

/* The reference comes from the same library as the result, so the two could be wrong alike. */
static bool check_spots(ResultCheck *check, GError **finding, GError **error)
{
    const Work *work = check->work;
    double products[SPOT_LINES][SPOT_LINES] = {0};
    multiply_on_host(work, products);
    for (int i = 0; i < SPOT_LINES; i++) {
        for (int j = 0; j < SPOT_LINES; j++) {
            int64_t index =
                spot_line(work, i, work->result_rows.count) * work->n + spot_line(work, j, work->n);
            double actual = 0;
            if (!check_read_value(check->device, check->element, check->result, index, &actual,
                                  error))
                return false;
            if (fabs(actual - products[i][j]) <= check_allowed_error(check, products[i][j]))
                continue;
            g_autofree char *element = check_describe(check, index, actual, products[i][j]);
            error_set(finding, ERROR_DAMAGED,
                      "the GEMM library disagrees with float64 arithmetic on the host: %s",
                      element);
            return true;
        }
    }
    return true;
}

bool validation_check(const Trial *trial, InputSet inputs, GError **finding, GError **error)
{
    Buffer result = trial->plan->buffers[BUFFER_RESULT];
    ResultCheck check = {
        .trial = trial,
        .work = &trial->work,
        .inputs = inputs,
        .device = trial->binding.device,
        .element = result.element,
        .tolerance = tolerance_of(&trial->work),
        .result = binding_buffer(&trial->binding, BUFFER_RESULT),
        .expected = trial->binding.arena + trial->binding.layout.end,
    };
    bool has_experts = trial->plan->routing;
    bool ok = (has_experts              ? expert_check
               : trial->work.multiplies ? check_product
                                        : check_transfer)(&check, error);
    g_autofree char *first_wrong = check.first_wrong;
    if (ok && first_wrong)
        error_set(finding, ERROR_DAMAGED, "%" PRId64 " of %" PRId64 " elements %s wrong: %s",
                  check.wrong, check.compared, check.wrong == 1 ? "is" : "are", first_wrong);
    return ok && (first_wrong || has_experts || !trial->work.multiplies ||
                  inputs != INPUTS_FOR_VALIDATION || check_spots(&check, finding, error));
}
