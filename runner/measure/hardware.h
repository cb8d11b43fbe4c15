/* What lasts for a whole job: the device, its one arena of memory, and the open transports.
 * Calls marked collective succeed or fail on all ranks alike. */
#pragma once

#include "runner/drivers/backends.h"
#include "runner/measure/engine.h"

/* Which code drives the hardware. Tests put their own here, to plant faults and delays. */
typedef struct {
    const DeviceClass *device;
    const TransportClass *transport; /* for every back end; NULL for each one's own */
} Drivers;

/* ERROR_UNSUPPORTED if this build lacks it. */
const DeviceClass *device_class_find(const char *name, GError **error);

Engine *engine_open_with(const EngineSettings *settings, const Drivers *drivers, GError **error);

typedef struct {
    Drivers drivers;
    Device *device;
    char *arena;
    int64_t arena_bytes;
    int64_t room; /* the least that any rank had when the arena was made */
    GPtrArray *links;
    bool broken; /* a library failed for good, on this rank or another */
} Hardware;

/* Collective. Close it even if opening fails. */
bool hardware_open(Hardware *hardware, const Drivers *drivers, bool share_gpu, GError **error);
void hardware_close(Hardware *hardware);

/* ERROR_UNSUPPORTED if this build lacks it. */
const TransportClass *hardware_transport_class(const Hardware *hardware, const Backend *backend,
                                               GError **error);

typedef struct {
    int64_t bytes;
    int64_t spare;                   /* to be left free beside the arena, for libraries */
    const TransportClass *transport; /* to be attached to it, or NULL */
    TransportOptions options;
} Need;

/* Collective. Opens the transport if it is not open, and makes the arena fit the need, which may
 * move it and lose its contents. ERROR_UNSUPPORTED if there is not the memory. */
bool hardware_provide(Hardware *hardware, const Need *need, Transport **transport, GError **error);

/* Collective. Gives the arena back, until the next need. */
void hardware_release_arena(Hardware *hardware);
