#include "runner/drivers/cpu/elements.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define FLOAT_MANTISSA 23
#define FLOAT_BIAS 127U
#define FLOAT_SIGN 0x80000000U
#define FLOAT_INFINITY 0x7f800000U
#define FLOAT_NAN 0x7fc00000U

/* A format with a narrower exponent than float32's. Its codes here are without the sign. */
typedef struct {
    unsigned bits;
    unsigned mantissa;
    uint32_t bias;
    uint32_t overflow; /* the first code that is not finite */
    uint32_t nan;
} Narrow;

static const Narrow float16 = {16, 10, 15, 0x7c00, 0x7e00};
static const Narrow float8 = {8, 3, 7, 0x7f, 0x7f};

typedef union {
    float value;
    uint32_t bits;
} Word;

static inline float float_of(uint32_t bits)
{
    return (Word){.bits = bits}.value;
}

static inline uint32_t bits_of(float value)
{
    return (Word){.value = value}.bits;
}

static inline float power_of_two(uint32_t biased_exponent)
{
    return float_of(biased_exponent << FLOAT_MANTISSA);
}

static inline float widen(const Narrow *format, uint32_t code)
{
    uint32_t sign = code >> (format->bits - 1) << 31;
    uint32_t magnitude = code & ((1U << (format->bits - 1)) - 1);
    /* Multiplying moves the exponent's bias, and makes subnormal numbers normal. */
    uint32_t bits = bits_of(float_of(magnitude << (FLOAT_MANTISSA - format->mantissa)) *
                            power_of_two(2 * FLOAT_BIAS - format->bias));
    if (magnitude >= format->overflow)
        bits =
            magnitude == format->overflow && magnitude != format->nan ? FLOAT_INFINITY : FLOAT_NAN;
    return float_of(sign | bits);
}

static inline uint32_t round_off(uint32_t bits, unsigned dropped)
{
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static inline uint32_t narrow(const Narrow *format, float value)
{
    unsigned dropped = FLOAT_MANTISSA - format->mantissa;
    uint32_t rebias = FLOAT_BIAS - format->bias;
    uint32_t magnitude = bits_of(value) & ~FLOAT_SIGN;
    uint32_t code = round_off(magnitude - (rebias << FLOAT_MANTISSA), dropped);
    if (float_of(magnitude) < power_of_two(rebias + 1)) {
        /* Adding a number whose last place is the smallest subnormal does the rounding. */
        float anchor = power_of_two(rebias + 1 + dropped);
        code = bits_of(float_of(magnitude) + anchor) - bits_of(anchor);
    }
    code = magnitude > FLOAT_INFINITY ? format->nan : MIN(code, format->overflow);
    return code | bits_of(value) >> 31 << (format->bits - 1);
}

#ifdef __x86_64__
/* These return how many elements they converted: whole vectors only. */
__attribute__((target("f16c"))) static size_t widen_by_f16c(const uint16_t *from, float *to,
                                                            size_t count)
{
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + i))));
    return i;
}

__attribute__((target("f16c"))) static size_t narrow_by_f16c(const float *from, uint16_t *to,
                                                             size_t count)
{
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(to + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
    return i;
}

/* Every processor with AVX2 has F16C, which older compilers cannot ask about. */
#define BY_F16C(function, ...) (__builtin_cpu_supports("avx2") ? function(__VA_ARGS__) : 0)
#else
#define BY_F16C(function, ...) 0
#endif

static void widen_float16(const uint16_t *from, float *to, size_t count)
{
    for (size_t i = BY_F16C(widen_by_f16c, from, to, count); i < count; i++)
        to[i] = widen(&float16, from[i]);
}

static void narrow_float16(const float *from, uint16_t *to, size_t count)
{
    for (size_t i = BY_F16C(narrow_by_f16c, from, to, count); i < count; i++)
        to[i] = (uint16_t)narrow(&float16, from[i]);
}

VECTORISED static void widen_bfloat16(const uint16_t *from, float *to, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = float_of((uint32_t)from[i] << 16);
}

VECTORISED static void narrow_bfloat16(const float *from, uint16_t *to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = bits_of(from[i]);
        to[i] = (uint16_t)round_off((bits & ~FLOAT_SIGN) > FLOAT_INFINITY ? FLOAT_NAN : bits, 16);
    }
}

void elements_to_float(Element element, const void *from, float *to, size_t count)
{
    if (element == ELEMENT_FLOAT16)
        widen_float16(from, to, count);
    else if (element == ELEMENT_BFLOAT16)
        widen_bfloat16(from, to, count);
    else if (element == ELEMENT_FLOAT32)
        memcpy(to, from, count * sizeof *to);
    else
        for (size_t i = 0; i < count; i++)
            to[i] = widen(&float8, ((const uint8_t *)from)[i]);
}

void elements_from_float(Element element, const float *from, void *to, size_t count)
{
    if (element == ELEMENT_FLOAT16)
        narrow_float16(from, to, count);
    else if (element == ELEMENT_BFLOAT16)
        narrow_bfloat16(from, to, count);
    else if (element == ELEMENT_FLOAT32)
        memcpy(to, from, count * sizeof *from);
    else
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = (uint8_t)narrow(&float8, from[i]);
}
