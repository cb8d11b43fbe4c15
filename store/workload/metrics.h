/* Figures derived from a case and its time. Each is NAN where it does not apply. */
#pragma once

#include "store/model/launch_time.h"

/* What one device multiplies, and what nccl-tests calls the size of a transfer that runs alone.
 * With experts, both are those of the busiest rank, which sets the time. */
double metric_flops(const CaseKey *key);
double metric_bytes(const CaseKey *key);

/* The GEMM's TFLOP/s on one device. */
double metric_tflops(const CaseKey *key, double time_us);

/* GB/s as nccl-tests defines them, for a plain collective or for `comm_only`. */
double metric_algbw_gbs(const CaseKey *key, double time_us);
double metric_busbw_gbs(const CaseKey *key, double time_us);

/* As the benchmark's users quote it: its own MB/s, or bus bandwidth. No unit for a test of latency.
 */
typedef struct {
    double value;
    const char *unit;
} Bandwidth;

Bandwidth metric_bandwidth(const CaseKey *key, double time_us);

/* Whether its time is for one message, of the two that cross at once. */
bool metric_halves_an_exchange(const CaseKey *key);

/* The most that a benchmark's printing can have rounded a time by; 0 if it printed none. */
double metric_rounding_us(const CaseKey *key, double time_us);

typedef enum {
    IDEAL_UNKNOWN,
    IDEAL_SAME_TIME,      /* every rank does the whole product */
    IDEAL_DIVIDED_TIME,   /* the ranks share fixed work */
    IDEAL_SAME_BANDWIDTH, /* a collective, judged by bus bandwidth */
} Ideal;

/* What more ranks can do for the case at best. */
Ideal metric_ideal(const CaseKey *key);
