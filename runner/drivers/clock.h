/* The host's clock. GLib's counts whole microseconds, which is too coarse for an iteration. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Nanoseconds since some fixed instant. */
static inline int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline double clock_seconds_since(int64_t start)
{
    return (double)(clock_now() - start) / 1e9;
}
