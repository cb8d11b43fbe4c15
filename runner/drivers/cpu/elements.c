/* Narrow types pass through float32 a chunk at a time, which stays in the first-level cache. */
#include "runner/drivers/cpu/elements.h"

#include <math.h>
#include <string.h>

#define CHUNK 1024

static size_t chunk_at(int64_t start, int64_t count)
{
    return (size_t)MIN(count - start, CHUNK);
}

static const void *element_at(Element element, const void *array, int64_t index)
{
    return (const char *)array + (size_t)index * element_size(element);
}

void elements_to_double(Element element, const void *from, double *to, size_t count)
{
    if (element == ELEMENT_FLOAT64) {
        memcpy(to, from, count * sizeof *to);
        return;
    }
    float values[CHUNK];
    for (int64_t start = 0; start < (int64_t)count; start += CHUNK) {
        size_t length = chunk_at(start, (int64_t)count);
        elements_to_float(element, element_at(element, from, start), values, length);
        for (size_t i = 0; i < length; i++)
            to[(size_t)start + i] = values[i];
    }
}

/* Counting is far quicker than dividing each position. */
static void count_turns(const Pattern *pattern, int64_t position, int32_t *turns, size_t count)
{
    int32_t step = (int32_t)(pattern->column_step % pattern->ranks);
    int32_t turn = pattern_turn(pattern, position);
    for (size_t i = 0; i < count; i++) {
        turns[i] = turn;
        turn += turn + step < pattern->ranks ? step : step - pattern->ranks;
    }
}

/* pattern_float(), with a loop for each kind so that each can be vectorised. */
VECTORISED static void generate_floats(const Pattern *pattern, int64_t position, float *to,
                                       size_t count)
{
    uint32_t bits[CHUNK];
    for (size_t i = 0; i < count; i++)
        bits[i] = pattern_bits(pattern->seed, position + (int64_t)i * pattern->column_step);

    if (pattern->kind == PATTERN_UNIFORM) {
        for (size_t i = 0; i < count; i++)
            to[i] = pattern_uniform(bits[i]);
    } else if (pattern->kind == PATTERN_TOTAL) {
        for (size_t i = 0; i < count; i++)
            to[i] = pattern_total(bits[i], pattern->ranks);
    } else {
        int32_t turns[CHUNK];
        count_turns(pattern, position, turns, count);
        for (size_t i = 0; i < count; i++)
            to[i] = pattern_term(bits[i], turns[i]);
    }
}

VECTORISED static void generate_doubles(const Pattern *pattern, int64_t position, double *to,
                                        size_t count)
{
    float values[CHUNK];
    generate_floats(pattern, position, values, count);
    for (size_t i = 0; i < count; i++)
        to[i] = values[i];
    if (pattern->kind == PATTERN_UNIFORM)
        for (size_t i = 0; i < count; i++)
            to[i] += pattern_low_bits(pattern->seed, position + (int64_t)i * pattern->column_step);
}

void elements_fill(void *to, Element element, const Pattern *pattern)
{
    float values[CHUNK];
    char *next = to;
    for (int64_t row = 0; row < pattern->rows; row++) {
        for (int64_t column = 0; column < pattern->columns; column += CHUNK) {
            size_t count = chunk_at(column, pattern->columns);
            int64_t position = pattern_position(pattern, row, column);
            if (element == ELEMENT_FLOAT64) {
                generate_doubles(pattern, position, (double *)next, count);
            } else {
                generate_floats(pattern, position, values, count);
                elements_from_float(element, values, next, count);
            }
            next += count * element_size(element);
        }
    }
}

VECTORISED static void accumulate(Element element, const void *from, float *totals, size_t count)
{
    float values[CHUNK];
    elements_to_float(element, from, values, count);
    for (size_t i = 0; i < count; i++)
        totals[i] += values[i];
}

static void sum_doubles(const Sum *sum, int64_t start, size_t count)
{
    const double *from = (const double *)sum->from + start;
    double *to = (double *)sum->to + start;
    memcpy(to, from, count * sizeof *to);
    for (int64_t term = 1; term < sum->terms; term++)
        for (size_t i = 0; i < count; i++)
            to[i] += (from + term * sum->stride)[i];
}

static void sum_floats(const Sum *sum, int64_t start, size_t count)
{
    Element element = sum->element;
    float totals[CHUNK];
    elements_to_float(element, element_at(element, sum->from, start), totals, count);
    for (int64_t term = 1; term < sum->terms; term++)
        accumulate(element, element_at(element, sum->from, term * sum->stride + start), totals,
                   count);
    elements_from_float(element, totals, (void *)element_at(element, sum->to, start), count);
}

void elements_sum(const Sum *sum)
{
    for (int64_t start = 0; start < sum->count; start += CHUNK)
        (sum->element == ELEMENT_FLOAT64 ? sum_doubles : sum_floats)(sum, start,
                                                                     chunk_at(start, sum->count));
}

static void gather_chunk(const Gather *gather, int64_t row, int64_t start, size_t length)
{
    Element element = gather->element;
    const int32_t *sources = gather->sources + row * gather->terms;
    void *to = (void *)element_at(element, gather->to, row * gather->width + start);
    float totals[CHUNK];
    for (int64_t term = 0; term < gather->terms; term++) {
        const void *from = element_at(element, gather->from, sources[term] * gather->width + start);
        if (element != ELEMENT_FLOAT64 && term == 0)
            elements_to_float(element, from, totals, length);
        else if (element != ELEMENT_FLOAT64)
            accumulate(element, from, totals, length);
        for (size_t i = 0; element == ELEMENT_FLOAT64 && i < length; i++)
            ((double *)to)[i] = (term ? ((double *)to)[i] : 0) + ((const double *)from)[i];
    }
    if (element != ELEMENT_FLOAT64 && gather->terms > 0)
        elements_from_float(element, totals, to, length);
}

void elements_gather(const Gather *gather)
{
    Element element = gather->element;
    for (int64_t row = 0; row < gather->rows; row++) {
        if (gather->terms == 1)
            memcpy((void *)element_at(element, gather->to, row * gather->width),
                   element_at(element, gather->from, gather->sources[row] * gather->width),
                   (size_t)gather->width * element_size(element));
        for (int64_t start = 0; gather->terms > 1 && start < gather->width; start += CHUNK)
            gather_chunk(gather, row, start, chunk_at(start, gather->width));
    }
}

void elements_add(Element element, const void *from, void *to, size_t count)
{
    float totals[CHUNK];
    for (int64_t start = 0; start < (int64_t)count; start += CHUNK) {
        size_t length = chunk_at(start, (int64_t)count);
        elements_to_float(element, element_at(element, to, start), totals, length);
        accumulate(element, element_at(element, from, start), totals, length);
        elements_from_float(element, totals, (void *)element_at(element, to, start), length);
    }
}

VECTORISED static int64_t count_wrong(const ElementCheck *comparison, const double *actual,
                                      const double *expected, size_t count)
{
    int64_t right = 0;
    for (size_t i = 0; i < count; i++)
        right += fabs(actual[i] - expected[i]) <=
                 comparison->absolute + comparison->relative * fabs(expected[i]);
    return (int64_t)count - right;
}

Mismatches elements_compare(const ElementCheck *comparison)
{
    Element element = comparison->element;
    Element wide = element_widened(element);
    double actual[CHUNK];
    double expected[CHUNK];
    Mismatches mismatches = {0};
    if (comparison->is_copy && memcmp(comparison->actual, comparison->expected,
                                      (size_t)comparison->count * element_size(element)) == 0)
        return mismatches;
    for (int64_t start = 0; start < comparison->count; start += CHUNK) {
        size_t count = chunk_at(start, comparison->count);
        elements_to_double(element, element_at(element, comparison->actual, start), actual, count);
        elements_to_double(wide, element_at(wide, comparison->expected, start), expected, count);
        int64_t wrong = count_wrong(comparison, actual, expected, count);
        if (wrong > 0 && mismatches.count == 0) {
            int64_t first = 0;
            while (count_wrong(comparison, actual + first, expected + first, 1) == 0)
                first++;
            mismatches.first = start + first;
        }
        mismatches.count += wrong;
    }
    return mismatches;
}
