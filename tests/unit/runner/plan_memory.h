/* The plan checker's model of every rank's buffers: what each element holds, and who used it. */
#pragma once

#include "tests/unit/runner/plan_checker.h"

/* A thread is one queue of one rank, numbered rank * QUEUE_COUNT + queue. Its clock says, for each
 * thread, how many of that thread's steps are known to be over, counting its own current one. */
typedef int16_t Time;

typedef struct {
    int thread;
    const Time *clock;
} Actor;

typedef struct Memory Memory;

Memory *memory_new(const PlanSet *set);

/* Returns the first fault, or NULL. */
char *memory_close(Memory *memory);

void memory_fault(Memory *memory, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool memory_has_fault(const Memory *memory);

/* Elements are numbered through the view's blocks. A rank reads only its own memory. */
uint32_t memory_read(Memory *memory, Actor actor, BufferView view, int64_t index);
void memory_write(Memory *memory, Actor actor, int rank, BufferView view, int64_t index,
                  uint32_t value);

/* What the host does on QUEUE_MAIN before and after an iteration: new inputs and poison in all
 * other buffers, and reading the result. */
void memory_begin_iteration(Memory *memory, Actor actor, int iteration);
void memory_end_iteration(Memory *memory, Actor actor, int iteration);
