/* --scan: its rounds, on all ranks. What is collective is so as in loop.h. */
#pragma once

#include "runner/job/loop.h"
#include "runner/sweep/scan_choices.h"

/* Collective. Gives rank 0's new `run` the facts of a scan; the others pass NULL. */
bool scan_begin(const ScanChoices *choices, Run *run, GError **error);

LoopEnd scan_run(const Session *session, const ScanChoices *choices, Engine *engine, Logbook *book,
                 GError **error);
