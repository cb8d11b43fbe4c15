/* The counter-based generator: a value depends only on a seed and a position, so any rank can
 * make any part of any matrix on its own device. Compiles as C and as CUDA, without GLib.
 *
 * A device stores pattern_double() in float64, and otherwise pattern_float() rounded to nearest,
 * ties to even. All devices must agree with the host bit for bit. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define PATTERN_FUNCTION static inline __host__ __device__
#else
#define PATTERN_FUNCTION static inline
#endif

typedef enum {
    PATTERN_UNIFORM, /* in [-1, 1) */
    PATTERN_TERM,    /* what `rank` adds to PATTERN_TOTAL */
    PATTERN_TOTAL,   /* the sum over all ranks' terms, exact in any order and any summable type */
} PatternKind;

/* A dense row-major block whose element (row, column) is the pattern's value at the position
 * origin + row * row_step + column * column_step. */
typedef struct {
    PatternKind kind;
    uint32_t seed;
    int32_t rank;
    int32_t ranks;
    int64_t rows;
    int64_t columns;
    int64_t origin;
    int64_t row_step;
    int64_t column_step;
    const int32_t *row_numbers; /* in the device's memory, to use in place of `row`; or NULL */
} Pattern;

/* Each total has this many non-zero terms of four bits, so that it fits bfloat16's eight. */
#define PATTERN_TERMS 8

PATTERN_FUNCTION int64_t pattern_position(const Pattern *pattern, int64_t row, int64_t column)
{
    row = pattern->row_numbers ? pattern->row_numbers[row] : row;
    return pattern->origin + row * pattern->row_step + column * pattern->column_step;
}

/* MurmurHash3's finaliser. */
PATTERN_FUNCTION uint32_t pattern_mix(uint32_t bits)
{
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
    return bits ^ (bits >> 16);
}

PATTERN_FUNCTION uint32_t pattern_bits(uint32_t seed, int64_t position)
{
    uint32_t low = (uint32_t)position;
    uint32_t high = (uint32_t)((uint64_t)position >> 32);
    return pattern_mix(pattern_mix(low + seed * 0x9e3779b9U) ^ (high + seed));
}

PATTERN_FUNCTION float pattern_uniform(uint32_t bits)
{
    return (float)((int32_t)(bits >> 8) - (1 << 23)) * (1.0F / (1 << 23));
}

/* The ranks that contribute to a total rotate with the position. */
PATTERN_FUNCTION int32_t pattern_turn(const Pattern *pattern, int64_t position)
{
    return (int32_t)((position + pattern->rank) % pattern->ranks);
}

/* For the first turns, four of the bits as an odd number of sixteenths, from -15 to 15. */
PATTERN_FUNCTION float pattern_term(uint32_t bits, int32_t turn)
{
    int32_t digit = (int32_t)(bits >> (4 * (turn & (PATTERN_TERMS - 1))) & 15U);
    return (float)((2 * digit - 15) * (turn < PATTERN_TERMS)) / 16;
}

PATTERN_FUNCTION float pattern_total(uint32_t bits, int32_t ranks)
{
    int32_t terms = ranks < PATTERN_TERMS ? ranks : PATTERN_TERMS;
    uint32_t digits = bits & 0xffffffffU >> (4 * (PATTERN_TERMS - terms));
    uint32_t pairs = (digits & 0x0f0f0f0fU) + (digits >> 4 & 0x0f0f0f0fU);
    int32_t sum = (int32_t)(pairs * 0x01010101U >> 24); /* the product's top byte adds all four */
    return (float)(2 * sum - 15 * terms) / 16;
}

PATTERN_FUNCTION float pattern_float(const Pattern *pattern, int64_t position)
{
    uint32_t bits = pattern_bits(pattern->seed, position);
    if (pattern->kind == PATTERN_UNIFORM)
        return pattern_uniform(bits);
    return pattern->kind == PATTERN_TERM ? pattern_term(bits, pattern_turn(pattern, position))
                                         : pattern_total(bits, pattern->ranks);
}

/* What float64 adds to a uniform value, since zeros in a mantissa save power and so time. */
PATTERN_FUNCTION double pattern_low_bits(uint32_t seed, int64_t position)
{
    return (double)(int32_t)(pattern_bits(~seed, position) >> 3) / (double)(1ULL << 52);
}

PATTERN_FUNCTION double pattern_double(const Pattern *pattern, int64_t position)
{
    double value = pattern_float(pattern, position);
    return pattern->kind == PATTERN_UNIFORM ? value + pattern_low_bits(pattern->seed, position)
                                            : value;
}
