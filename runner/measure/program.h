/* The one executor. A Program is a plan bound to a device, a transport and memory, with every
 * address and GEMM choice worked out, so that running it is one call for each step. */
#pragma once

#include "runner/drivers/transport.h"
#include "runner/plan/work.h"

/* Byte offsets in the arena, the same on every rank. */
typedef struct {
    int64_t buffers[BUFFER_COUNT];
    int64_t flags;
    int64_t numbers; /* room for an int for each row, while inputs are made for experts */
    int64_t end;
} Layout;

Layout layout_of(const Plan *plan);

typedef struct {
    Device *device;
    Transport *transport; /* NULL if the plan has no use for one */
    char *arena;
    Layout layout;
    const Dtype *dtype;
    bool tune;
    bool concurrent;
    int sm_margin;
} Binding;

void *binding_buffer(const Binding *binding, BufferId buffer);

/* One GEMM of that type and shape, with no addresses yet. */
Gemm dtype_gemm(const Dtype *dtype, int64_t m, int64_t n, int64_t k);

typedef struct Program Program;

/* The plan must outlive it. Its flags must be zero on all ranks before any rank runs it. */
Program *program_new(const Plan *plan, const Binding *binding, GError **error);
void program_free(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

/* The prepared GEMM of a step, or NULL if it is another kind. */
const Gemm *program_gemm(const Program *program, guint step);

typedef enum {
    RUN_PLAIN = 0,
    RUN_LOCAL = 1,  /* leave out all that involves another rank */
    RUN_SPANS = 2,  /* span 0 marks the start, and span i + 1 times step i if it does work */
    RUN_RANGES = 4, /* name each step for a profiler */
} RunStyle;

/* Readies the device for this program, and for `spans` of them. */
bool program_reserve(const Program *program, int64_t spans, GError **error);

/* Enqueues one iteration. `style` is a union of RunStyles. */
bool program_enqueue(Program *program, unsigned style, GError **error);

/* That, and waits for it. */
bool program_run(Program *program, unsigned style, GError **error);
