/* When a GPU needs a rest. Tens of milliseconds of dense arithmetic bring it to its power cap, and
 * whatever follows runs at a lower clock. NVML reports the recovery far too late to wait for, so
 * this keeps count of the work instead. Pure arithmetic: times are seconds on one steady clock. */
#pragma once

/* Start it at zero. */
typedef struct {
    double load;     /* seconds at full power that the GPU has not recovered from */
    double last_end; /* of the latest work with any load */
} Heat;

/* Notes a stretch of work that ended at `now`, of which `load` seconds were at full power. */
void heat_add(Heat *heat, double now, double seconds, double load);

/* How long to wait, from `now`, before timing anything. */
double heat_rest_needed(const Heat *heat, double now);
