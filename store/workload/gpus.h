/* What GPUs of each model can do. docs/health.md has the sources. */
#pragma once

#include "store/model/run.h"

typedef enum {
    WIRING_OPEN,     /* the name does not say how they are joined */
    WIRING_SWITCH,   /* each GPU has all its links to any other */
    WIRING_RACK,     /* the same, and the switches may join several hosts */
    WIRING_ONE_EACH, /* one link to each other GPU */
} Wiring;

typedef struct {
    const char *pattern;
    const char *link;   /* its name */
    double peak_tflops; /* dense, with 16 bits */
    Wiring wiring;
    int least_ranks; /* on a host, from which boards of that name are wired alike */
    double link_gbs; /* one way: all of a GPU's, or one of WIRING_ONE_EACH */
    double ring_gbs; /* the bus bandwidth that eight sound ones reach */
    double nvls_gbs; /* the same for an all-reduce that the switches sum; or 0 */
} GpuModel;

/* NULL unless all of the run's GPUs are of one model in the table. */
const GpuModel *gpu_model_of(const Run *run);

/* The most TFLOP/s that one of the run's GPUs can do in the case's type; NAN if unknown. */
double gpu_peak_tflops(const Run *run, const CaseKey *key);

/* Whether a GEMM's time is so short that the work cannot have been done. */
bool gpu_is_outrun(const Run *run, const CaseKey *key, double time_us);
