/* How much of its communication a schedule hides, as Flux defines it. The references are the
 * cases of the same run, shape and order: the unsplit GEMM, and `serial` on the same back end
 * (or else the device's default one). */
#pragma once

#include "store/model/run.h"
#include "store/workload/impl_name.h"

/* NULL where the run lacks one. */
typedef struct {
    const RunCase *gemm;
    const RunCase *serial;
} References;

/* NAN where a reference is missing, or the case is no GEMM with communication. */
typedef struct {
    double gemm_us;
    double exposed_us; /* the time beyond the unsplit GEMM's */
    double efficiency; /* 1 - exposed / serial's exposed; NAN when serial's is within noise */
    double speedup;    /* serial's time over this one */
} Overlap;

/* Whether the case both multiplies and communicates, and whether by a schedule of our own. */
bool case_is_schedule(const CaseKey *key);

/* Whether its ranks do equal work and wait for no other, so that their times can be compared. */
bool case_compares_ranks(const CaseKey *key);
bool overlap_applies(const CaseKey *key);

/* Against the references' times over all their rounds. */
Overlap overlap_of(const Run *run, const CaseKey *key, double time_us);

/* Against times from elsewhere. The references give only their noise. */
Overlap overlap_from_times(References references, double gemm_us, double serial_us, double time_us);
