/* One measurement of a Python case. The rank keeps the inputs, the barrier and the validation, and
 * its worker runs the code and reads the clock. */
#pragma once

#include "runner/adapters/worker.h"
#include "runner/measure/delegate.h"

/* As a Delegate. The worker is open. */
bool visit_run(Worker *worker, const Delegation *task, GError **error);

/* DDLB's classes make their own inputs, and need a new process each time. */
bool worker_is_ddlb(const Worker *worker);
