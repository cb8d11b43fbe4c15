/* The store of an experiment, which has one run for each launch and is rewritten after each. */
#pragma once

#include "store/commands/experiment/child.h"
#include "store/formats/import/input.h"

typedef struct {
    Lock *lock;
    Dataset *dataset;
    InputHints hints;
    const char *cluster; /* for a launch that names none */
} Ledger;

/* Takes the lock. The store must be new, unless `resume` finds the same arms in it, or `force`. */
bool ledger_open(Ledger *ledger, const char *path, const GPtrArray *arms, bool resume, bool force,
                 GError **error);
void ledger_clear(Ledger *ledger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ledger, ledger_clear)

guint ledger_launches(const Ledger *ledger, const Arm *arm);

/* Whether any launch has got as far as a case. */
bool ledger_has_cases(const Ledger *ledger);
bool ledger_has_times(const Ledger *ledger, const Arm *arm);

/* Stores what a launch wrote, and its `failure` unless that is NULL. It fails, and stores nothing,
 * if a launch that succeeded wrote nothing that can be read, or if its variables had no effect. */
bool ledger_record(Ledger *ledger, const Child *child, const char *failure, GError **error);
