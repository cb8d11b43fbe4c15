/* Who meets whom in each round of a scan. It touches no hardware, and what remains follows from the
 * run so far, so a scan resumes anywhere. */
#pragma once

#include "runner/sweep/scan_choices.h"
#include "store/model/run.h"

/* The event, with its place, of a device that stopped answering or of two hosts whose meeting ended
 * the job. Later rounds leave it out. */
#define FACT_SILENT "silent"

#define NO_PEER (-1)

typedef struct ScanPlan ScanPlan;

/* `seats` has each rank's Endpoint. All three are borrowed. */
ScanPlan *scan_plan_new(const ScanChoices *choices, const GArray *seats, const Run *run);
void scan_plan_free(ScanPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScanPlan, scan_plan_free)

/* Sets an int for each rank: its peer, itself for the GEMM, or NO_PEER. Gives what the round is
 * for, or NULL when the scan is complete. Record each round before asking for the next. */
const char *scan_plan_next(ScanPlan *plan, GArray *peers);

/* Once it is complete: plans its first rounds again, with no retests to follow. */
void scan_plan_repeat(ScanPlan *plan);

/* Of what `rank` measures with that peer: its GEMM, or what it receives of one of the sizes. */
CaseKey scan_plan_key(const ScanPlan *plan, int rank, int peer, guint size);
