/* One measurement, from its set-up to its end: what timing, validation and tracing share.
 * Collective calls are as in engine.h. */
#pragma once

#include "runner/measure/hardware.h"
#include "runner/measure/method.h"
#include "runner/measure/program.h"

typedef struct {
    const EngineSettings *settings;
    Method method;
    Grouping grouping;
    Work work;
    Plan *plan;
    Binding binding;
    Program *program;
    Graph *graph;
    bool wants_copy; /* set before set-up */
    char *copy;      /* room for a second result; NULL if it is not wanted, or does not fit */
} Trial;

/* Collective. Plans the case, finds it memory and a transport, and fills its inputs. The arena has
 * room for validation after the plan's layout. Clear the trial even if this fails. */
bool trial_set_up(Trial *trial, Hardware *hardware, const CaseKey *key, GError **error);
void trial_clear(Trial *trial);

/* Tells the job where this rank is. */
void trial_report(const Trial *trial, const char *stage);

/* Collective. As world_agree and world_any, but a rank that failed first reports why as its stage:
 * its peers may be stuck in a transfer, and then only the watchdog can say it. */
bool trial_agree(const Trial *trial, bool ok, GError **error);
bool trial_any_failed(const Trial *trial, bool ok, GError *const *error);

/* One iteration, as the method runs it. */
bool trial_enqueue(Trial *trial, GError **error);

/* Waits for the device, then asks the transport for errors. */
bool trial_finish(Trial *trial, GError **error);
bool trial_check_transport(Trial *trial, GError **error);

/* Tells the device that `runs` iterations' worth of GEMMs ran since `start`. */
void trial_note_work(Trial *trial, double runs, int64_t start);

/* Fails with ERROR_UNSUPPORTED if these cannot be timed by `method`. `transport` may be NULL. Not
 * collective. */
bool trial_check_method(const Method *method, const DeviceClass *device,
                        const TransportClass *transport, GError **error);
