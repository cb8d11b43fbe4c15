/* Launches the arms in turn, until the answer is firm or a limit is reached. */
#pragma once

#include "store/analysis/inquiry.h"
#include "store/commands/experiment/ledger.h"

typedef struct {
    const GPtrArray *arms;
    const Inquiry *inquiry; /* of the ledger's store */
    Ledger *ledger;
    int64_t min_launches;
    int64_t max_launches;
    double limit_seconds;
    double patience_seconds; /* or 0, to learn it from the launches */
} Experiment;

/* Says on stderr what it does, and why it ends. */
bool cycles_run(const Experiment *experiment, bool *is_interrupted, GError **error);
