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

/* Whether the case both multiplies and communicates, by one of our own schedules. */
bool overlap_applies(const CaseKey *key);

References overlap_references(const Run *run, const CaseKey *key);

/* Against the references' times over all their rounds. */
Overlap overlap_of(const Run *run, const CaseKey *key, double time_us);

/* Of cases that do the same work (one shape, type, method and order), the fastest schedule. */
typedef struct {
    const RunCase *run_case;
    const char *order; /* NULL unless the primitive has orders */
    double time_us;
    size_t contenders;
    const RunCase *serial; /* the fastest, on any back end; or NULL */
} Winner;

/* Winner, in the order of their keys. */
GArray *overlap_winners(const Run *run);

/* Against the winner's `serial`, so that a slow back end cannot flatter its own schedules. */
Overlap overlap_of_winner(const Run *run, const Winner *winner);
