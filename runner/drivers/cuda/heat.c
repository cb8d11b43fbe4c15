#include "runner/drivers/cuda/heat.h"

#include <math.h>

/* An H100 reaches its cap after 60 ms at full power, and has recovered 100 ms after any amount. */
#define HARMLESS_LOAD 0.010
#define RECOVERY_SECONDS 0.100

/* Load that idling takes away each second while the cap is far off: half of 60 ms in 100 ms. */
#define COOLING_RATE 0.3

void heat_add(Heat *heat, double now, double seconds, double load)
{
    if (load <= 0)
        return;
    double idle = fmax(now - seconds - heat->last_end, 0);
    if (idle >= RECOVERY_SECONDS)
        heat->load = 0;
    else if (heat->load < HARMLESS_LOAD)
        heat->load = fmax(heat->load - COOLING_RATE * idle, 0);
    heat->load += fmin(load, seconds);
    heat->last_end = now;
}

double heat_rest_needed(const Heat *heat, double now)
{
    return heat->load < HARMLESS_LOAD ? 0 : fmax(heat->last_end + RECOVERY_SECONDS - now, 0);
}
