/* The order of the work. A schedule is one const Schedule, plus a row in the table in schedule.c.
 * It is a pure function to a plan, and keeps the rules in plan.h.
 *
 * Where a GEMM feeds a transfer, list the next GEMM before that transfer. A transport that blocks
 * the host then leaves the device something to do. */
#pragma once

#include "runner/plan/primitives/primitive.h"

enum { ORDER_BEFORE, ORDER_AFTER };
enum { SIZE_SHARDED, SIZE_UNSHARDED };
enum { MULTICAST_DEFAULT, MULTICAST_MEMCPY, MULTICAST_MULTIMEM, MULTICAST_BATCH_MEMCPY };

/* In the order of canonical names. Add new options at the end. */
typedef enum {
    OPTION_BACKEND, /* a row of `backends` */
    OPTION_SIZE,
    OPTION_ORDER,
    OPTION_SLICES,
    OPTION_OFFSET,
    OPTION_CHAINED,
    OPTION_MULTICAST,
    OPTION_MAX_CTAS,
    OPTION_REGISTER,
    OPTION_COPY_ENGINES,
    OPTION_SM_MARGIN,
    OPTION_COUNT,
} OptionId;

typedef struct {
    int of[OPTION_COUNT];
} ImplOptions;

#define SUPPORTS_ANY (~0U)
#define SUPPORTS_BLOCKS (1U << TRANSFER_ALL_GATHER | 1U << TRANSFER_REDUCE_SCATTER)

typedef struct {
    const char *name;
    const char *summary;
    bool multiplies;
    bool transfers;

    /* The options that it reads, among OPTION_SIZE to OPTION_CHAINED. */
    bool takes[OPTION_COUNT];

    /* The TransferKinds that it has a plan for, as bits. */
    unsigned supports;

    /* Whether it uses only exchanges, and no collective. NULL means never. */
    bool (*point_to_point)(const ImplOptions *options);

    /* ERROR_UNSUPPORTED if it cannot split this work. May be NULL. */
    bool (*check)(const Work *work, const ImplOptions *options, GError **error);

    /* Adds steps and buffers to what work_begin_plan() made. */
    void (*build)(Plan *plan, const Work *work, const ImplOptions *options);
} Schedule;

/* NULL-terminated. */
extern const Schedule *const schedules[];

bool schedule_suits(const Schedule *schedule, const Primitive *primitive);

/* For the schedules themselves. */

/* The queue of a pipeline's step. */
int step_queue(int64_t step);

/* Declare BUFFER_GATHERED for all of A, and BUFFER_PARTIAL for this rank's whole product. */
BufferView declare_gathered(Plan *plan);
BufferView declare_partial(Plan *plan);

/* A buffer as a block for each rank. */
BufferView rank_blocks(const Plan *plan, BufferId buffer);

/* A reduce-scatter by exchanges. Declare its buffers; for each `distance`, multiply the rows of the
 * rank that far ahead and, unless they are this rank's own, send them; then sum what came. */
void declare_terms(Plan *plan);
void multiply_term(Plan *plan, int queue, int distance);
void send_term(Plan *plan, int queue, int distance);
void sum_terms(Plan *plan);

extern const Schedule compute_only_schedule;
extern const Schedule comm_only_schedule;
extern const Schedule serial_schedule;
extern const Schedule coll_pipeline_schedule;
extern const Schedule p2p_pipeline_schedule;
extern const Schedule ring_schedule;
