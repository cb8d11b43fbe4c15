/* How the Engine has a case measured that is not a plan: one whose `impl` is Python's. */
#pragma once

#include "runner/measure/checks.h"

typedef struct {
    Trial *trial; /* has only its settings; the Engine clears it */
    Hardware *hardware;
    const Assignment *assignment;
    bool is_unproven; /* no validation has passed since it began, or last failed */
    VisitResult *outcome;
    CheckCount *count;
} Delegation;

/* Collective. It sets the outcome as timing_run does. ERROR_INPUT fails only this case. */
typedef bool (*Delegate)(void *data, const Delegation *task, GError **error);

void engine_set_delegate(Engine *engine, Delegate delegate, void *data);
