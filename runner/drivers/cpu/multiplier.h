/* GEMMs through OpenBLAS. Types narrower than float32 are widened a tile at a time, by the same
 * threads that multiply the tiles, so that converting stays small beside the GEMM on any number of
 * cores. */
#pragma once

#include "runner/drivers/device.h"

typedef struct Multiplier Multiplier;

Multiplier *multiplier_new(int threads, GError **error);
void multiplier_free(Multiplier *multiplier);

/* m, n and k must each fit an int. */
void multiplier_run(Multiplier *multiplier, const Gemm *gemm);

/* Waits for OpenBLAS's workers to stop spinning, if a GEMM has woken them and `next`, which may be
 * NULL, has no use for them. Returns the seconds that it took. */
double multiplier_rest(Multiplier *multiplier, const Gemm *next);
