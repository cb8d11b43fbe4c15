/* How the ranks of a stalled job find out who is waiting for whom, with no network: each leaves a
 * report in a folder beside the output. A rank that leaves none is stopped, dead or cut off. */
#pragma once

#include "store/base/error.h"

#include <stdint.h>

/* Texts are interned. */
typedef struct {
    int rank;
    const char *host;
    int64_t step;         /* counted alike on all ranks */
    int64_t stage_number; /* within the step */
    const char *place;    /* "stage 'warm-up' of round 0 of CASE" */
    const char *network;  /* machine_network_state, or NULL */
} StallReport;

/* False if it could not be written: the rank then counts as silent. */
bool stall_report_write(const char *folder, const StallReport *report);
void stall_report_remove(const char *folder, int rank);

bool stall_lower_rank_reported(const char *folder, int rank);

/* StallReport, by rank: those in the folder, and `own` in any case. */
GArray *stall_collect(const char *folder, const StallReport *own, int ranks);

/* Lines of text: who waits where, and who never arrived. `hosts` has each rank's, or is NULL. The
 * caller frees both results. */
GStrv stall_findings(const GArray *reports, int ranks, const char *const *hosts);

/* Lines of text: each host's network if all ranks answered, and what to try. */
GStrv stall_advice(const GArray *reports, int ranks);
