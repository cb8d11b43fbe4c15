/* Makes a continuation's measurements, one after another. */
#pragma once

#include "runner/job/logbook.h"
#include "runner/job/setup.h"

typedef enum {
    LOOP_FINISHED,
    LOOP_SIGNALLED,
    LOOP_ENGINE_BROKEN,
    LOOP_RANK_LOST,  /* on rank 0 alone, which must make no more exchanges */
    LOOP_UNRECORDED, /* the journal could not be written, and the error says why */
} LoopEnd;

/* Collective, with one result on all ranks. `book` has begun, and is NULL on all but rank 0. */
LoopEnd loop_run(const Session *session, const Sweep *sweep, Engine *engine, Logbook *book,
                 GError **error);
