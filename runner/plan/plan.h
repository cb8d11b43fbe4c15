/* One rank's work for one iteration, as plain data: steps on numbered queues, over views of
 * buffers. Nothing here knows a device or a transport.
 *
 * Every plan keeps these rules, which tests/unit/runner/plan_checker.c enforces:
 *  - A queue runs its steps in order. Only events and flags order different queues.
 *  - Other queues start after QUEUE_MAIN and end before it, so that iterations can be queued back
 *    to back, captured as a graph, and awaited on that queue alone.
 *  - Running all steps one at a time, in the order of the list, does not deadlock.
 *  - All ranks have buffers of the same sizes, and list their transfers in the same order. */
#pragma once

#include "runner/plan/element.h"
#include "store/workload/routing.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    QUEUE_MAIN = 0,
    ORDINARY_QUEUES = 4, /* QUEUE_MAIN is the first of them */
    QUEUE_URGENT = 4,    /* has the highest priority */
    QUEUE_COUNT = 5,
};

typedef enum {
    BUFFER_A, /* input: the left matrix, or what a collective sends */
    BUFFER_B, /* input: the right matrix */
    BUFFER_RESULT,
    BUFFER_GATHERED, /* other ranks' rows of A */
    BUFFER_PARTIAL,  /* this rank's product, before it is summed with the others' */
    BUFFER_TERMS,    /* every rank's share of a sum */
    BUFFER_ARRIVED,  /* the rows of this rank's experts, by the rank that they are from */
    BUFFER_TABLE,    /* input: the plan's `table` */
    BUFFER_COUNT,
} BufferId;

typedef struct {
    Element element;
    int64_t length; /* in elements, as are all offsets and strides */
} Buffer;

/* `blocks` runs of `length` elements, `stride` apart. With no blocks it is empty. */
typedef struct {
    BufferId buffer;
    int64_t offset;
    int64_t length;
    int64_t blocks;
    int64_t stride;
} BufferView;

/* What ranks do together. A block is what one rank gives to or gets from one other. */
typedef enum {
    TRANSFER_NONE,
    TRANSFER_ALL_GATHER,     /* one block -> a block from each rank */
    TRANSFER_REDUCE_SCATTER, /* a block for each rank -> the sum of the blocks meant for this one */
    TRANSFER_ALL_REDUCE,     /* one block -> the sum of all ranks' */
    TRANSFER_ALL_TO_ALL,     /* a block for each rank -> a block from each rank */
    TRANSFER_BROADCAST,      /* the root's block -> every other rank; the root receives nothing */
    TRANSFER_REDUCE,         /* one block -> the sum of all ranks', on the root only */
    TRANSFER_EXCHANGE,       /* a send of one block, paired with a receive of one */
    TRANSFER_UNEVEN,         /* some rows for each rank -> some rows from each rank */
} TransferKind;

typedef enum {
    STEP_GEMM,     /* to = from x BUFFER_B, or an expert's part of that, for each block */
    STEP_COPY,     /* to = from, block by block */
    STEP_SUM,      /* to = the sum of from's blocks */
    STEP_GATHER,   /* each row of to = the sum of `terms` rows of from, which the table names */
    STEP_TRANSFER, /* complete, for this rank, when the queue moves on */
    STEP_RECORD,   /* `event` happens; a plan records each event once */
    STEP_WAIT,     /* for an `event` that an earlier step records */

    /* Only in lowered plans. Flags count iterations, and each has one writer. */
    STEP_PUSH,   /* to, in `peer`'s memory = from */
    STEP_SIGNAL, /* sets `peer`'s `flag` to this iteration's number */
    STEP_AWAIT,  /* until this rank's `flag` reaches this iteration's number */
} StepKind;

/* In rows. */
typedef enum {
    SENT_COUNTS,
    SENT_STARTS,
    RECEIVED_COUNTS,
    RECEIVED_STARTS,
    UNEVEN_PARTS
} UnevenPart;

typedef struct {
    StepKind kind;
    int queue;
    BufferView from;
    BufferView to; /* of a broadcast or a reduction, the same on all ranks, whoever receives */
    int event;
    int flag;

    TransferKind transfer;
    int peer;      /* the root; or where an exchange, a push or a signal goes */
    int source;    /* where an exchange's block comes from */
    int64_t lands; /* the offset of `to` in the peer's half of an exchange */

    int expert; /* among this rank's */
    int terms;
    int64_t width; /* of a row that is gathered, or sent unevenly */
    guint entry; /* its first in the table. A transfer has a number for each rank of each UnevenPart
                  */
} Step;

typedef struct {
    int rank;
    int ranks;
    int64_t n; /* BUFFER_B is k x n */
    int64_t k;
    Buffer buffers[BUFFER_COUNT];
    GArray *steps;    /* Step */
    Routing *routing; /* or NULL */
    GArray *table;    /* int */
    int events;
    int flags;
    unsigned open_queues; /* while building: a bit for each queue forked and not yet joined */
} Plan;

#define plan_step(plan, index) (&g_array_index((plan)->steps, Step, index))

Plan *plan_new(int rank, int ranks);

/* With the same buffers, table, events and flags, but no steps. */
Plan *plan_new_like(const Plan *plan);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* Declares a buffer, and returns all of it as one block. */
BufferView plan_buffer(Plan *plan, BufferId buffer, Element element, int64_t length);
BufferView plan_whole(const Plan *plan, BufferId buffer);
int64_t plan_buffer_bytes(const Plan *plan, BufferId buffer);
int64_t plan_view_bytes(const Plan *plan, BufferView view);

/* Cuts each block into `parts` equal pieces and keeps piece `index` of each. */
BufferView view_part(BufferView view, int64_t index, int64_t parts);

/* Regards one block as `blocks` equal ones. */
BufferView view_split(BufferView view, int64_t blocks);
BufferView view_block(BufferView view, int64_t index);
bool view_is_dense(BufferView view);

void plan_add(Plan *plan, Step step);
void plan_gemm(Plan *plan, int queue, BufferView from, BufferView to);
void plan_copy(Plan *plan, int queue, BufferView from, BufferView to);
void plan_sum(Plan *plan, int queue, BufferView from, BufferView to);
void plan_collective(Plan *plan, int queue, TransferKind kind, BufferView from, BufferView to);
void plan_rooted(Plan *plan, int queue, TransferKind kind, int root, BufferView from,
                 BufferView to);

/* Sends `from` to the rank `distance` ahead, where it lands in that rank's view `there`, and
 * receives `to` from the rank as far behind. */
void plan_exchange(Plan *plan, int queue, int distance, BufferView from, BufferView there,
                   BufferView to);

/* The rank `distance` ahead of this one, around the ring. It may be negative. */
int plan_neighbour(const Plan *plan, int distance);

int plan_record(Plan *plan, int queue);
void plan_wait(Plan *plan, int queue, int event);

/* Makes the first `ordinary` queues, and QUEUE_URGENT if asked, follow what QUEUE_MAIN holds. */
void plan_fork(Plan *plan, int64_t ordinary, bool urgent);

/* Makes QUEUE_MAIN follow every forked queue. */
void plan_join(Plan *plan);

bool plan_uses_one_queue(const Plan *plan);

bool step_involves_peers(const Step *step);

/* Whether a trace shows it: all but events and signals. */
bool step_takes_time(const Step *step);

/* Such as "GEMM" and "all-gather". */
const char *step_name(const Step *step);
const char *transfer_name(TransferKind kind);
bool transfer_sums(TransferKind kind);
int transfer_blocks_sent(TransferKind kind, int ranks);
int transfer_blocks_received(TransferKind kind, int ranks);
