/* The CPU's queues. However many a plan has, there are two lanes: the caller computes, and one
 * thread communicates. Each lane takes its tasks in the order given, and waits for the other only
 * where a queue or an event says so. That cannot deadlock, by the rules in plan.h.
 *
 * With one queue there is nothing to overlap, and a task runs at once on the caller. */
#pragma once

#include "runner/drivers/device.h"

typedef enum { LANE_COMPUTE, LANE_COMMUNICATE, LANE_COUNT } LaneId;

typedef struct Task Task;
struct Task {
    bool (*run)(const Task *task, GError **error);

    /* For `run` to use as it likes. */
    HostCall function;
    void *context;
    const void *work;
};

typedef struct Lanes Lanes;

Lanes *lanes_new(GError **error);
void lanes_free(Lanes *lanes);

/* These are the DeviceClass calls of like names. */
void lanes_reserve(Lanes *lanes, const Reservation *reservation);
bool lanes_submit(Lanes *lanes, LaneId lane, int queue, const Task *task, GError **error);
void lanes_record(Lanes *lanes, int queue, int event);
void lanes_wait(Lanes *lanes, int queue, int event);
bool lanes_finish(Lanes *lanes, GError **error);
void lanes_begin_span(Lanes *lanes, int64_t span);
void lanes_end_span(Lanes *lanes);
Span lanes_read_span(const Lanes *lanes, int64_t span);
