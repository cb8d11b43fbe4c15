/* Devices and transports for tests. They run on the CPU, but are as loosely ordered as a GPU's. */
#pragma once

#include "runner/measure/hardware.h"

/* The longest random pause before each piece of work, in microseconds. */
extern int longest_delay;
void delay_at_random(void);

/* A thread for each queue, as CUDA's streams behave, with a GPU's timers, graphs and hooks. */
const DeviceClass *stream_device(bool profiled);

/* Runs `function` on the queue's thread, with a copy of `data`. Those that are `in_turn` also wait
 * for each other, in the order given, as a communicator's operations do. */
void stream_enqueue(Device *device, int queue, bool in_turn, HostCall function, const void *data,
                    size_t size);

/* The file that holds the device's memory, for peers to map. */
int stream_memory_file(const Device *device);

/* The hooks and stages that this rank has passed, a word each. */
extern GString *journal;

extern const TransportClass queued_transport;      /* like NCCL */
extern const TransportClass shared_transport;      /* like CUDA IPC */
extern const TransportClass small_piece_transport; /* see CMakeLists.txt */

/* The CPU and MPI, with random delays and, on the last rank only, the named fault. */
Drivers faulty_drivers(const char *name);
