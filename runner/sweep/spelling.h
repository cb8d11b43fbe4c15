/* DDLB's names for implementations, and the schedule that each selects. */
#pragma once

#include "runner/measure/impl.h"

typedef struct {
    const char *name;
    const char *meaning;
    const Schedule *schedule; /* NULL if the `algorithm` option chooses it */
    bool gathers_after;
    bool prefers_peer_copies;
} Alias;

/* Ends with a row that has no name. */
extern const Alias aliases[];
