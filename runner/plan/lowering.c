#include "runner/plan/lowering.h"

/* An all-reduce is cut into shares of a multiple of this many elements, to keep copies aligned. */
#define SHARE_ALIGNMENT 16

typedef struct {
    bool sends_here;
    unsigned knows_free; /* a bit for each queue that has seen this peer's buffers become free */
    int reduce_flags;    /* those that its last reduction used */
    int64_t terms_used;  /* of its BUFFER_TERMS */
} Peer;

/* Flag r, for each rank r, says that r's buffers are free. Later flags say that data has arrived.
 */
typedef struct {
    Plan *plan;
    Peer *peers;
    int reduce_flags;
    int queue; /* of the transfer being lowered */
} Lowering;

static int new_flags(Lowering *lowering, int count)
{
    lowering->plan->flags += count;
    return lowering->plan->flags - count;
}

static void await(Lowering *lowering, int flag)
{
    plan_add(lowering->plan, (Step){.kind = STEP_AWAIT, .queue = lowering->queue, .flag = flag});
}

static void send_block(Lowering *lowering, int peer, BufferView from, BufferView to, int flag)
{
    Plan *plan = lowering->plan;
    int queue = lowering->queue;
    if (from.length == 0)
        return;
    if (peer == plan->rank) {
        if (from.buffer != to.buffer || from.offset != to.offset)
            plan_copy(plan, queue, from, to);
        return;
    }
    if (!(lowering->peers[peer].knows_free & 1U << queue))
        await(lowering, peer);
    lowering->peers[peer].knows_free |= 1U << queue;
    plan_add(plan, (Step){.kind = STEP_PUSH, .queue = queue, .from = from, .to = to, .peer = peer});
    plan_add(plan, (Step){.kind = STEP_SIGNAL, .queue = queue, .peer = peer, .flag = flag});
}

static void receive_block(Lowering *lowering, int source, int flag)
{
    if (source == lowering->plan->rank)
        return;
    lowering->peers[source].sends_here = true;
    await(lowering, flag);
}

static void receive_from_all(Lowering *lowering, int flags)
{
    for (int i = 1; i < lowering->plan->ranks; i++) {
        int source = plan_neighbour(lowering->plan, -i);
        receive_block(lowering, source, flags + source);
    }
}

/* Each rank starts with its next neighbour and ends with itself, so that no receiver has several
 * senders at once and no peer waits behind a local copy. */
static int nth_peer(const Lowering *lowering, int i)
{
    return plan_neighbour(lowering->plan, i + 1);
}

/* Room on `owner` for a term from each rank. Every rank claims alike, so all know where it is. */
static BufferView claim_terms(Lowering *lowering, int owner, BufferView term, int64_t stride)
{
    Plan *plan = lowering->plan;
    BufferView terms = {BUFFER_TERMS, lowering->peers[owner].terms_used, term.length, plan->ranks,
                        stride};
    lowering->peers[owner].terms_used += plan->ranks * stride;
    int64_t length = MAX(plan->buffers[BUFFER_TERMS].length, lowering->peers[owner].terms_used);
    plan_buffer(plan, BUFFER_TERMS, plan->buffers[term.buffer].element, length);
    return terms;
}

/* The part of `whole` that a rank sums. The last ranks' can be short or empty. */
static BufferView share_of(BufferView whole, int64_t share, int rank)
{
    int64_t start = MIN(rank * share, whole.length);
    whole.offset += start;
    whole.length = MIN(share, whole.length - start);
    return whole;
}

static void sum_shares(Lowering *lowering, BufferView from, int64_t share, BufferView to)
{
    Plan *plan = lowering->plan;
    int flags = new_flags(lowering, plan->ranks);
    BufferView terms = {0};
    for (int i = 0; i < plan->ranks; i++) {
        int peer = nth_peer(lowering, i);
        BufferView term = share_of(from, share, peer);
        terms = claim_terms(lowering, peer, term, share);
        send_block(lowering, peer, term, view_block(terms, plan->rank), flags + plan->rank);
    }
    if (to.length == 0)
        return;
    receive_from_all(lowering, flags);
    plan_sum(plan, lowering->queue, terms, to); /* the last peer was this rank */
}

static void lower_reduce_scatter(Lowering *lowering, const Step *step)
{
    BufferView whole = view_block(step->from, 0);
    whole.length *= step->from.blocks;
    sum_shares(lowering, whole, step->to.length, step->to);
}

static void lower_all_reduce(Lowering *lowering, const Step *step)
{
    const Plan *plan = lowering->plan;
    int64_t grain = (int64_t)plan->ranks * SHARE_ALIGNMENT;
    int64_t share = (step->to.length + grain - 1) / grain * SHARE_ALIGNMENT;
    BufferView mine = share_of(step->to, share, plan->rank);
    sum_shares(lowering, step->from, share, mine);

    int flags = new_flags(lowering, plan->ranks);
    for (int i = 0; i < plan->ranks; i++)
        send_block(lowering, nth_peer(lowering, i), mine, mine, flags + plan->rank);
    for (int source = 0; source < plan->ranks; source++)
        if (share_of(step->to, share, source).length > 0)
            receive_block(lowering, source, flags + source);
}

/* An all-gather sends everyone the same block, and an all-to-all each their own. */
static void lower_to_everyone(Lowering *lowering, const Step *step)
{
    const Plan *plan = lowering->plan;
    int flags = new_flags(lowering, plan->ranks);
    for (int i = 0; i < plan->ranks; i++) {
        int peer = nth_peer(lowering, i);
        BufferView from = view_block(step->from, step->transfer == TRANSFER_ALL_TO_ALL ? peer : 0);
        send_block(lowering, peer, from, view_block(step->to, plan->rank), flags + plan->rank);
    }
    receive_from_all(lowering, flags);
}

static void lower_broadcast(Lowering *lowering, const Step *step)
{
    int flag = new_flags(lowering, 1);
    receive_block(lowering, step->peer, flag);
    for (int i = 0; step->peer == lowering->plan->rank && i < lowering->plan->ranks - 1; i++)
        send_block(lowering, nth_peer(lowering, i), step->from, step->to, flag);
}

/* Only the root's flags are written, so reductions to different roots share their numbers.
 * Otherwise one to each rank would need the square of the ranks. */
static int flags_for_root(Lowering *lowering, int root)
{
    if (lowering->peers[root].reduce_flags == lowering->reduce_flags)
        lowering->reduce_flags = new_flags(lowering, lowering->plan->ranks);
    lowering->peers[root].reduce_flags = lowering->reduce_flags;
    return lowering->reduce_flags;
}

static void lower_reduce(Lowering *lowering, const Step *step)
{
    Plan *plan = lowering->plan;
    int flags = flags_for_root(lowering, step->peer);
    BufferView terms = claim_terms(lowering, step->peer, step->from, step->from.length);
    send_block(lowering, step->peer, step->from, view_block(terms, plan->rank), flags + plan->rank);
    if (step->peer != plan->rank)
        return;
    receive_from_all(lowering, flags);
    plan_sum(plan, lowering->queue, terms, step->to);
}

static void lower_exchange(Lowering *lowering, const Step *step)
{
    int flag = new_flags(lowering, 1);
    BufferView there = step->to;
    there.offset = step->lands;
    send_block(lowering, step->peer, step->from, there, flag);
    receive_block(lowering, step->source, flag);
}

static void (*const lower_transfer[])(Lowering *, const Step *) = {
    [TRANSFER_ALL_GATHER] = lower_to_everyone, [TRANSFER_REDUCE_SCATTER] = lower_reduce_scatter,
    [TRANSFER_ALL_REDUCE] = lower_all_reduce,  [TRANSFER_ALL_TO_ALL] = lower_to_everyone,
    [TRANSFER_BROADCAST] = lower_broadcast,    [TRANSFER_REDUCE] = lower_reduce,
    [TRANSFER_EXCHANGE] = lower_exchange,
};

static void begin_by_freeing_buffers(Lowering *lowering)
{
    Plan *plan = lowering->plan;
    g_autoptr(GArray) body = g_steal_pointer(&plan->steps);
    plan->steps = g_array_new(false, false, sizeof(Step));
    for (int i = 1; i < plan->ranks; i++) {
        int source = plan_neighbour(plan, -i);
        if (lowering->peers[source].sends_here)
            plan_add(plan, (Step){.kind = STEP_SIGNAL, .peer = source, .flag = plan->rank});
    }
    g_array_append_vals(plan->steps, body->data, body->len);
}

Plan *plan_lower(const Plan *plan)
{
    Plan *lowered = plan_new_like(plan);
    lowered->flags = plan->ranks;

    g_autofree Peer *peers = g_new0(Peer, (size_t)plan->ranks);
    for (int rank = 0; rank < plan->ranks; rank++)
        peers[rank].terms_used = plan->buffers[BUFFER_TERMS].length;

    Lowering lowering = {.plan = lowered, .peers = peers};
    for (guint i = 0; i < plan->steps->len; i++) {
        const Step *step = plan_step(plan, i);
        lowering.queue = step->queue;
        if (step->kind == STEP_TRANSFER)
            lower_transfer[step->transfer](&lowering, step);
        else
            plan_add(lowered, *step);
    }
    begin_by_freeing_buffers(&lowering);
    return lowered;
}
