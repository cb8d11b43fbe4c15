#include "runner/drivers/cpu/elements.h"
#include "runner/drivers/cpu/multiplier.h"
#include "tests/unit/check.h"

#include <math.h>
#include <string.h>

typedef struct {
    Element element;
    int mantissa;
    int bias;
    unsigned finite; /* the number of codes from zero to the largest value */
} Format;

static const Format formats[] = {
    {ELEMENT_FLOAT8, 3, 7, 0x7f},
    {ELEMENT_FLOAT16, 10, 15, 0x7c00},
    {ELEMENT_BFLOAT16, 7, 127, 0x7f80},
};

static float by_definition(const Format *format, unsigned code)
{
    int exponent = (int)code >> format->mantissa;
    unsigned fraction = code & ((1U << format->mantissa) - 1);
    unsigned significand = exponent ? fraction + (1U << format->mantissa) : fraction;
    return ldexpf((float)significand, MAX(exponent, 1) - format->bias - format->mantissa);
}

/* Nine copies pass through both the vector loop and the plain one, which must agree. */
#define COPIES 9

static unsigned encode(Element element, float value)
{
    float values[COPIES];
    uint16_t codes[COPIES] = {0};
    for (int i = 0; i < COPIES; i++)
        values[i] = value;
    elements_from_float(element, values, codes, COPIES);
    if (element == ELEMENT_FLOAT8)
        return *(uint8_t *)codes;
    assert_int_equal(codes[0], codes[COPIES - 1]);
    return codes[0];
}

static float decode(Element element, unsigned code)
{
    uint16_t codes[COPIES];
    float values[COPIES];
    for (int i = 0; i < COPIES; i++)
        codes[i] = (uint16_t)(element == ELEMENT_FLOAT8 ? code * 0x101 : code);
    elements_to_float(element, codes, values, COPIES);
    assert_true(values[0] == values[COPIES - 1] || (isnan(values[0]) && isnan(values[COPIES - 1])));
    return values[0];
}

static void every_code_converts_and_rounds_to_nearest_even(void **state G_GNUC_UNUSED)
{
    for (const Format *format = formats; format < formats + G_N_ELEMENTS(formats); format++) {
        Element element = format->element;
        unsigned sign = element == ELEMENT_FLOAT8 ? 0x80 : 0x8000;
        for (unsigned code = 0; code < format->finite; code++) {
            float value = by_definition(format, code);
            assert_true(decode(element, code) == value && decode(element, code | sign) == -value);
            assert_int_equal(encode(element, value), code);
            assert_int_equal(encode(element, -value), code | sign);
            if (code + 1 == format->finite)
                break;
            float tie = value + (by_definition(format, code + 1) - value) / 2;
            assert_int_equal(encode(element, tie), code + code % 2);
            assert_int_equal(encode(element, nextafterf(tie, 0)), code);
            assert_int_equal(encode(element, nextafterf(tie, INFINITY)), code + 1);
        }
        assert_true(isnan(decode(element, encode(element, NAN))) != 0);
        assert_true(isnan(decode(element, 2 * sign - 1)) != 0); /* poison */
        assert_true(!isfinite(decode(element, encode(element, INFINITY))));
    }
}

static Pattern one_row(PatternKind kind, int64_t origin, int64_t columns)
{
    return (Pattern){
        kind, .seed = 7, .rows = 1, .columns = columns, .origin = origin, .column_step = 1};
}

#define COUNT 100000

static void inputs_are_uniform_and_do_not_repeat(void **state G_GNUC_UNUSED)
{
    g_autofree float *values = g_new(float, COUNT);
    g_autofree float *beyond = g_new(float, COUNT);
    Pattern pattern = one_row(PATTERN_UNIFORM, 0, COUNT);
    elements_fill(values, ELEMENT_FLOAT32, &pattern);
    pattern.origin = (int64_t)1 << 32;
    elements_fill(beyond, ELEMENT_FLOAT32, &pattern);

    double mean = 0;
    double square = 0;
    double with_next = 0;
    double with_beyond = 0;
    for (int i = 0; i < COUNT; i++) {
        assert_true(values[i] >= -1 && values[i] < 1);
        mean += values[i] / COUNT;
        square += values[i] * values[i] / COUNT;
        with_next += values[i] * values[(i + 1) % COUNT] / COUNT;
        with_beyond += values[i] * beyond[i] / COUNT;
    }
    assert_near(mean, 0, 0.01);
    assert_near(square, 1.0 / 3, 0.01);
    assert_near(with_next, 0, 0.01);
    assert_near(with_beyond, 0, 0.01);
}

static void a_fill_is_what_the_pattern_defines(void **state G_GNUC_UNUSED)
{
    enum { ROWS = 2, COLUMNS = 1500 };
    for (PatternKind kind = PATTERN_UNIFORM; kind <= PATTERN_TOTAL; kind++) {
        Pattern pattern = {kind,
                           .seed = 3,
                           .rank = 4,
                           .ranks = 11,
                           .rows = ROWS,
                           .columns = COLUMNS,
                           .origin = UINT32_MAX - 900,
                           .row_step = 5,
                           .column_step = 13};
        float floats[ROWS][COLUMNS];
        double doubles[ROWS][COLUMNS];
        elements_fill(floats, ELEMENT_FLOAT32, &pattern);
        elements_fill(doubles, ELEMENT_FLOAT64, &pattern);
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            int64_t position = pattern_position(&pattern, i / COLUMNS, i % COLUMNS);
            assert_true(floats[i / COLUMNS][i % COLUMNS] == pattern_float(&pattern, position));
            assert_true(doubles[i / COLUMNS][i % COLUMNS] == pattern_double(&pattern, position));
        }
    }
}

static void terms_add_up_exactly_in_bfloat16_on_any_number_of_ranks(void **state G_GNUC_UNUSED)
{
    enum { LENGTH = 3000 };
    const int counts[] = {1, 3, 8, 9, 1000};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        uint16_t total[LENGTH] = {0};
        uint16_t term[LENGTH];
        Pattern pattern = one_row(PATTERN_TERM, 5, LENGTH);
        pattern.ranks = counts[i];
        for (pattern.rank = 0; pattern.rank < pattern.ranks; pattern.rank++) {
            elements_fill(term, ELEMENT_BFLOAT16, &pattern);
            elements_add(ELEMENT_BFLOAT16, term, total, LENGTH);
        }
        float expected[LENGTH];
        pattern.kind = PATTERN_TOTAL;
        elements_fill(expected, ELEMENT_FLOAT32, &pattern);
        ElementCheck comparison = {ELEMENT_BFLOAT16, LENGTH, .actual = total, .expected = expected};
        assert_int_equal(elements_compare(&comparison).count, 0);

        elements_add(ELEMENT_BFLOAT16, term, total, LENGTH);
        assert_true(elements_compare(&comparison).count > 0);
    }
}

static void a_comparison_finds_the_first_fault_and_counts_all(void **state G_GNUC_UNUSED)
{
    float actual[5000] = {[10] = 0.5F, [2500] = NAN, [4999] = 2};
    float expected[5000] = {0};
    ElementCheck comparison = {ELEMENT_FLOAT32, 5000, actual, expected, .absolute = 1};
    Mismatches found = elements_compare(&comparison);
    assert_int_equal(found.count, 2);
    assert_int_equal(found.first, 2500);
}

static double *random_matrix(Element element, int64_t count, uint32_t seed, void **stored)
{
    Pattern pattern = one_row(PATTERN_UNIFORM, 0, count);
    pattern.seed = seed;
    *stored = g_malloc((size_t)count * element_size(element));
    elements_fill(*stored, element, &pattern);
    double *values = g_new(double, (size_t)count);
    elements_to_double(element, *stored, values, (size_t)count);
    return values;
}

static void assert_multiplies(Multiplier *multiplier, Gemm gemm)
{
    g_autofree void *a = NULL;
    g_autofree void *b = NULL;
    g_autofree void *c = NULL;
    g_autofree double *left = random_matrix(gemm.input, gemm.m * gemm.k, 1, &a);
    g_autofree double *right = random_matrix(gemm.input, gemm.k * gemm.n, 2, &b);
    g_autofree double *before = random_matrix(gemm.output, gemm.m * gemm.n, 3, &c);
    gemm.a = a;
    gemm.b = b;
    gemm.c = c;
    gemm.batch = 1;
    multiplier_run(multiplier, &gemm);

    for (int64_t i = 0; i < gemm.m * gemm.n; i++) {
        double sum = gemm.accumulate ? before[i] : 0;
        for (int64_t x = 0; x < gemm.k; x++)
            sum += left[i / gemm.n * gemm.k + x] *
                   right[gemm.b_transposed ? i % gemm.n * gemm.k + x : x * gemm.n + i % gemm.n];
        assert_near(((float *)c)[i], sum, 1e-3);
    }
}

static void tiles_and_threads_cover_the_whole_product(void **state G_GNUC_UNUSED)
{
    Multiplier *multiplier = multiplier_new(3, NULL);
    const Gemm gemms[] = {
        {ELEMENT_FLOAT16, ELEMENT_FLOAT32, .m = 6301, .n = 5, .k = 531},
        {ELEMENT_BFLOAT16, ELEMENT_FLOAT32, .accumulate = true, .m = 7, .n = 6301, .k = 300},
        {ELEMENT_FLOAT8, ELEMENT_FLOAT32, .b_transposed = true, .m = 3, .n = 2100, .k = 600},
        {ELEMENT_FLOAT32, ELEMENT_FLOAT32, .accumulate = true, .m = 1, .n = 1, .k = 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(gemms); i++)
        assert_multiplies(multiplier, gemms[i]);
    multiplier_free(multiplier);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_code_converts_and_rounds_to_nearest_even),
        cmocka_unit_test(inputs_are_uniform_and_do_not_repeat),
        cmocka_unit_test(a_fill_is_what_the_pattern_defines),
        cmocka_unit_test(terms_add_up_exactly_in_bfloat16_on_any_number_of_ranks),
        cmocka_unit_test(a_comparison_finds_the_first_fault_and_counts_all),
        cmocka_unit_test(tiles_and_threads_cover_the_whole_product),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
