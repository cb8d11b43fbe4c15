/* The CUDA device's kernels and GEMMs against the CPU device, at awkward sizes and addresses.
 * Exits 77 where there is no GPU. */
#include "runner/drivers/device.h"
#include "tests/unit/check.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define SKIPPED 77

/* The arena holds an input, a second input and an output. */
#define REGION_BYTES ((size_t)12 << 20)
#define ARENA_BYTES (3 * REGION_BYTES)

/* More than one grid of the kernels holds, so that threads take a second item. */
#define MANY 1100003

typedef struct {
    Device *device;
    char *arena;
} Side;

static Side gpu, cpu;
static Side *const sides[] = {&gpu, &cpu};

/* Calls a function of a side's device, which must succeed. */
#define must(side, function, ...)                                                                  \
    do {                                                                                           \
        g_autoptr(GError) error = NULL;                                                            \
        bool ok = (side)->device->class->function((side)->device, __VA_ARGS__);                    \
        assert_no_error(error);                                                                    \
        assert_true(ok);                                                                           \
    } while (0)

static char *at(const Side *side, size_t region, Element element, int64_t index)
{
    return side->arena + region * REGION_BYTES + (size_t)index * element_size(element);
}

static void fill(Side *side, void *to, Element element, PatternKind kind, int64_t count)
{
    Pattern pattern = {kind,
                       (uint32_t)((size_t)((char *)to - side->arena) / REGION_BYTES),
                       0,
                       1,
                       1,
                       count,
                       0,
                       0,
                       .column_step = 1};
    must(side, fill, to, element, &pattern, &error);
}

static void poison_output(Side *side)
{
    must(side, set_bytes, at(side, 2, ELEMENT_FLOAT8, 0), POISON_BYTE, REGION_BYTES, &error);
}

/* The whole region, so that a write beside the result shows too. */
static void assert_same_output(void)
{
    g_autofree char *copy = g_malloc(REGION_BYTES);
    must(&gpu, read, copy, at(&gpu, 2, ELEMENT_FLOAT8, 0), REGION_BYTES, &error);
    assert_true(memcmp(copy, at(&cpu, 2, ELEMENT_FLOAT8, 0), REGION_BYTES) == 0);
}

static void fills_match_the_host_bit_for_bit(void **state G_GNUC_UNUSED)
{
    const Pattern patterns[] = {
        {PATTERN_UNIFORM, 1, 0, 1, 1, MANY, 0, 0, .column_step = 1},
        {PATTERN_UNIFORM, 2, 0, 1, 37, 41, (int64_t)5 << 32, 1, .column_step = 1000},
        {PATTERN_TERM, 3, 11, 12, 3, 333, 7, 400, .column_step = 1},
        {PATTERN_TOTAL, 3, 11, 12, 3, 333, 7, 400, .column_step = 1},
    };
    for (Element element = ELEMENT_FLOAT8; element <= ELEMENT_FLOAT64; element++) {
        for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
            for (size_t side = 0; side < 2; side++) {
                poison_output(sides[side]);
                must(sides[side], fill, at(sides[side], 2, element, 1), element, &patterns[i],
                     &error);
            }
            assert_same_output();
        }
    }
}

static void sum_on(Side *side, Sum sum, int64_t offset)
{
    /* Half types show a sum that is rounded more than once. The others' terms add exactly. */
    PatternKind kind = sum.element <= ELEMENT_BFLOAT16 ? PATTERN_UNIFORM : PATTERN_TERM;
    fill(side, at(side, 0, sum.element, 0), sum.element, kind, offset + sum.terms * sum.stride);
    poison_output(side);
    sum.from = at(side, 0, sum.element, offset);
    sum.to = at(side, 2, sum.element, offset);
    must(side, sum, QUEUE_MAIN, &sum, &error);
    must(side, finish, &error);
}

static void sums_match_at_every_alignment(void **state G_GNUC_UNUSED)
{
    const struct {
        int64_t count, terms, stride, offset;
    } cases[] = {
        {4096, 8, 4096, 0}, {4096, 3, 5000, 8}, {4096, 3, 4097, 0}, {4096, 3, 4096, 1},
        {4095, 5, 4096, 0}, {1, 1, 1, 0},       {MANY, 2, MANY, 0},
    };
    for (Element element = ELEMENT_FLOAT16; element <= ELEMENT_FLOAT64; element++) {
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
            Sum sum = {element, cases[i].count, cases[i].terms, cases[i].stride, NULL, NULL};
            sum_on(&gpu, sum, cases[i].offset);
            sum_on(&cpu, sum, cases[i].offset);
            assert_same_output();
        }
    }
}

static void assert_mismatches(const ElementCheck *comparison, int64_t count, int64_t first)
{
    Mismatches found;
    must(&gpu, compare, comparison, &found, &error);
    assert_int_equal(found.count, count);
    if (count > 0)
        assert_int_equal(found.first, first);
}

static void comparing_finds_each_wrong_element(void **state G_GNUC_UNUSED)
{
    const Pattern pattern = {PATTERN_TERM, 9, 0, 1, 1, MANY, 0, 0, .column_step = 1};
    for (Element element = ELEMENT_FLOAT8; element <= ELEMENT_FLOAT64; element++) {
        Element wide = MAX(element, ELEMENT_FLOAT32);
        size_t size = element_size(element);
        ElementCheck comparison = {element, MANY, at(&gpu, 0, element, 0), at(&gpu, 1, wide, 0), 0,
                                   0,       false};
        must(&gpu, fill, at(&gpu, 0, element, 0), element, &pattern, &error);
        must(&gpu, fill, at(&gpu, 1, wide, 0), wide, &pattern, &error);
        assert_mismatches(&comparison, 0, 0);

        /* No value of this pattern is zero, or beyond one. */
        must(&gpu, set_bytes, at(&gpu, 0, element, MANY - 1), 0, size, &error);
        assert_mismatches(&comparison, 1, MANY - 1);
        must(&gpu, set_bytes, at(&gpu, 0, element, 700), POISON_BYTE, 3 * size, &error);
        assert_mismatches(&comparison, 4, 700);
        must(&gpu, set_bytes, at(&gpu, 1, wide, 5), POISON_BYTE, element_size(wide), &error);
        comparison.relative = 1;
        assert_mismatches(&comparison, 4, 5);
        comparison.relative = 0;
        comparison.absolute = 1;
        assert_mismatches(&comparison, 4, 5);
    }
}

/* False if the GPU lacks the type. The inputs' products sum exactly, on any hardware. */
static bool multiply_on(Side *side, Gemm gemm, int64_t offset, bool tune)
{
    gemm.a = at(side, 0, gemm.input, offset);
    gemm.b = at(side, 1, gemm.input, 2 * offset);
    gemm.c = at(side, 2, gemm.output, offset);
    fill(side, (void *)gemm.a, gemm.input, PATTERN_TERM, gemm.batch * gemm.a_stride);
    fill(side, (void *)gemm.b, gemm.input, PATTERN_TERM, gemm.k * gemm.n);

    g_autoptr(GError) refusal = NULL;
    const DeviceClass *class = side->device->class;
    if (!class->prepare_gemm(side->device, &gemm, tune && class->can_tune, &refusal)) {
        assert_error(&refusal, ERROR_UNSUPPORTED, "compute capability");
        return false;
    }
    assert_int_equal(gemm.choice != NULL, tune && class->can_tune);
    poison_output(side);
    if (gemm.accumulate)
        fill(side, gemm.c, gemm.output, PATTERN_TERM, gemm.batch * gemm.c_stride);
    must(side, gemm, QUEUE_MAIN, &gemm, &error);
    must(side, finish, &error);
    return true;
}

static void check_product(Gemm gemm, int64_t offset, bool tune)
{
    if (multiply_on(&gpu, gemm, offset, tune)) {
        /* The CPU does not multiply float8, but bfloat16 holds the same values. */
        gemm.input = gemm.input == ELEMENT_FLOAT8 ? ELEMENT_BFLOAT16 : gemm.input;
        assert_true(multiply_on(&cpu, gemm, offset, tune));
        assert_same_output();
    }
}

static void products_match_in_every_layout(void **state G_GNUC_UNUSED)
{
    const Gemm types[] = {
        {.input = ELEMENT_FLOAT8, .output = ELEMENT_BFLOAT16, .b_transposed = true},
        {.input = ELEMENT_FLOAT8, .output = ELEMENT_FLOAT32, .b_transposed = true},
        {.input = ELEMENT_FLOAT16, .output = ELEMENT_FLOAT16},
        {.input = ELEMENT_FLOAT16, .output = ELEMENT_FLOAT32, .accumulate = true},
        {.input = ELEMENT_BFLOAT16, .output = ELEMENT_BFLOAT16, .b_transposed = true},
        {.input = ELEMENT_FLOAT32, .output = ELEMENT_FLOAT32},
        {.input = ELEMENT_FLOAT32, .output = ELEMENT_FLOAT32, .tf32 = true},
        {.input = ELEMENT_FLOAT64, .output = ELEMENT_FLOAT64, .accumulate = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        Gemm gemm = types[i];
        int64_t grain = gemm.input == ELEMENT_FLOAT8 ? 16 : 1;
        gemm.m = 37;
        gemm.n = 3 * grain;
        gemm.k = 31 + (grain > 1);
        gemm.batch = 1;
        gemm.a_stride = gemm.m * gemm.k + grain;
        gemm.c_stride = gemm.m * gemm.n + 5 * grain;
        check_product(gemm, 0, false);
        check_product(gemm, grain, false);
        gemm.batch = 3;
        check_product(gemm, 0, true);
    }
}

static void running_out_of_memory_leaves_the_device_usable(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) refusal = NULL;
    assert_null(cuda_device.allocate(gpu.device, (size_t)1 << 46, &refusal));
    assert_error(&refusal, ERROR_UNSUPPORTED, "out of memory");
    fill(&gpu, gpu.arena, ELEMENT_FLOAT16, PATTERN_UNIFORM, 1);
}

static void open_side(Side *side, const DeviceClass *class)
{
    g_autoptr(GError) failure = NULL;
    Placement placement = world_placement();
    side->device = class->open(&placement, false, &failure);
    assert_no_error(failure);
    side->arena = class->allocate(side->device, ARENA_BYTES, &failure);
    assert_no_error(failure);
    must(side, reserve, &(Reservation){.one_queue = true}, &error);
}

static int open_sides(void **state G_GNUC_UNUSED)
{
    open_side(&gpu, &cuda_device);
    open_side(&cpu, &cpu_device);
    return 0;
}

static int close_sides(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < 2 && sides[i]->device; i++) {
        sides[i]->device->class->release(sides[i]->device, sides[i]->arena, ARENA_BYTES);
        sides[i]->device->class->close(sides[i]->device);
    }
    return 0;
}

int main(void)
{
    g_autoptr(GError) absence = NULL;
    if (!cuda_device.probe(&absence)) {
        puts(absence->message);
        return SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fills_match_the_host_bit_for_bit),
        cmocka_unit_test(sums_match_at_every_alignment),
        cmocka_unit_test(comparing_finds_each_wrong_element),
        cmocka_unit_test(products_match_in_every_layout),
        cmocka_unit_test(running_out_of_memory_leaves_the_device_usable),
    };
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    int failures = cmocka_run_group_tests(tests, open_sides, close_sides);
    MPI_Finalize();
    return failures != 0;
}
