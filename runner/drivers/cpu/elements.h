/* Arrays of any element type in host memory. Rounding is to nearest, ties to even. */
#pragma once

#include "runner/drivers/device.h"

#define CACHE_LINE 64

/* Not for float64. */
void elements_to_float(Element element, const void *from, float *to, size_t count);
void elements_from_float(Element element, const float *from, void *to, size_t count);

void elements_to_double(Element element, const void *from, double *to, size_t count);

/* As in DeviceClass. */
void elements_fill(void *to, Element element, const Pattern *pattern);
void elements_sum(const Sum *sum);
void elements_gather(const Gather *gather);
Mismatches elements_compare(const ElementCheck *comparison);

/* to[i] += from[i], for the half types. */
void elements_add(Element element, const void *from, void *to, size_t count);

/* Compiles a loop for wider vectors too, and picks one as the program loads. */
#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif
