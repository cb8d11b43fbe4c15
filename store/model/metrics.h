/* Figures derived from a case and its time. Each is NAN where it does not apply. */
#pragma once

#include "store/model/run.h"

/* Bytes in one element of a type, or NO_VALUE. */
int64_t dtype_bytes(const char *dtype);

/* The median where there is one, else the mean; NAN unless the measurement is ok. */
double measurement_time_us(const Measurement *measurement);

/* The median of those over the case's rounds; NAN if none is ok or any is invalid. */
double run_case_time_us(const RunCase *run_case);

/* The GEMM's TFLOP/s on one device. */
double metric_tflops(const CaseKey *key, double time_us);

/* GB/s as nccl-tests defines them, for a plain collective or for `comm_only`. */
double metric_algbw_gbs(const CaseKey *key, double time_us);
double metric_busbw_gbs(const CaseKey *key, double time_us);

/* The most that a benchmark's printing can have rounded a time by; 0 if it printed none. */
double metric_rounding_us(const CaseKey *key, double time_us);
