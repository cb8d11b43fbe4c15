/* OpenBLAS's workers spin for about a tenth of a second once they start, and again after each GEMM
 * that they share. Meanwhile any other thread that needs their cores can take twice as long. */
#pragma once

#include <stdbool.h>

/* Sleeps until no other thread of this process is running. False if one still is at the limit. */
bool quiet_wait(double limit_seconds);
