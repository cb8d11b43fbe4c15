#include "runner/plan/schedules/expert_steps.h"

#include "runner/plan/schedules/schedule.h"

/* One slice. Its rows are one stretch of BUFFER_TERMS at home, and of BUFFER_ARRIVED at the
 * experts; in the order of the experts, it has a stretch of each one's rows. */
typedef struct {
    int queue;
    Range tokens; /* of this rank's */
    Range home;
    Range arrived;
    Range *pieces;       /* for each of this rank's experts */
    int *home_rows;      /* for each of the slice's slots at home, its row in BUFFER_TERMS */
    int *counts_by_home; /* of the rows that this rank's experts serve */
    int *counts_by_server;
} TokenSlice;

static void slice_clear(TokenSlice *slice)
{
    g_free(slice->pieces);
    g_free(slice->home_rows);
    g_free(slice->counts_by_home);
    g_free(slice->counts_by_server);
}

/* Turns counts into the place where each one's items start. The caller frees it. */
static int *starts_of(const int *counts, int length, int64_t first)
{
    int *starts = g_new0(int, (size_t)length);
    for (int i = 0; i < length; i++)
        starts[i] = i ? starts[i - 1] + counts[i - 1] : (int)first;
    return starts;
}

static void sort_home_rows(const Routing *routing, TokenSlice *slice)
{
    const int *choices = routing->choices + slice->home.first;
    g_autofree int *counts = g_new0(int, (size_t)routing->rule.experts);
    for (int64_t i = 0; i < slice->home.count; i++) {
        counts[choices[i]]++;
        slice->counts_by_server[choices[i] / routing->own_experts]++;
    }
    g_autofree int *next = starts_of(counts, routing->rule.experts, slice->home.first);
    for (int64_t i = 0; i < slice->home.count; i++)
        slice->home_rows[i] = next[choices[i]]++;
}

/* `last` is the slice before it, or all zero. */
static TokenSlice next_slice(const Routing *routing, const TokenSlice *last, int index, int slices)
{
    int tokens = routing->own_tokens / slices;
    int64_t slots = (int64_t)tokens * routing->rule.top_k;
    TokenSlice slice = {step_queue(index),
                        {(int64_t)index * tokens, tokens},
                        {index * slots, slots},
                        {last->arrived.first + last->arrived.count, 0},
                        g_new0(Range, (size_t)routing->own_experts),
                        g_new0(int, (size_t)slots),
                        g_new0(int, (size_t)routing->rule.ranks),
                        .counts_by_server = g_new0(int, (size_t)routing->rule.ranks)};
    sort_home_rows(routing, &slice);
    for (int expert = 0; expert < routing->own_experts; expert++) {
        Range *piece = &slice.pieces[expert];
        piece->first = last->pieces ? last->pieces[expert].first + last->pieces[expert].count
                                    : routing->starts[expert];
        for (int64_t row = piece->first; row < routing->starts[expert + 1]; row++, piece->count++) {
            int slot = routing->served[row];
            if (slot / routing->rule.top_k % routing->own_tokens >= (index + 1) * tokens)
                break;
            slice.counts_by_home[routing_home(routing, slot)]++;
        }
        slice.arrived.count += piece->count;
    }
    return slice;
}

static BufferView rows_of(BufferId buffer, Range rows, int64_t width)
{
    return (BufferView){buffer, rows.first * width, rows.count * width, 1, rows.count * width};
}

/* Adds the step, unless it has no rows, and gives the entries of the table that it needs filled. */
static int *add_gather(Plan *plan, int queue, BufferId from, BufferId to, Range rows, int64_t width,
                       int terms)
{
    Step step = {STEP_GATHER,    queue,          plan_whole(plan, from),   rows_of(to, rows, width),
                 .terms = terms, .width = width, .entry = plan->table->len};
    if (rows.count)
        plan_add(plan, step);
    g_array_set_size(plan->table, step.entry + (guint)(rows.count * terms));
    return rows.count ? &g_array_index(plan->table, int, step.entry) : NULL;
}

static void add_transfer(Plan *plan, const Work *work, const TokenSlice *slice, BufferId from,
                         BufferId to)
{
    int64_t width = work_row_width(work);
    bool out = work->dispatches;
    Step step = {STEP_TRANSFER,
                 slice->queue,
                 rows_of(from, out ? slice->home : slice->arrived, width),
                 rows_of(to, out ? slice->arrived : slice->home, width),
                 .transfer = TRANSFER_UNEVEN,
                 .width = width,
                 .entry = plan->table->len};
    plan_add(plan, step);
    for (int receiving = 0; receiving < 2; receiving++) {
        const int *counts = receiving == out ? slice->counts_by_home : slice->counts_by_server;
        g_autofree int *starts = starts_of(counts, plan->ranks, 0);
        g_array_append_vals(plan->table, counts, (guint)plan->ranks);
        g_array_append_vals(plan->table, starts, (guint)plan->ranks);
    }
}

static void add_gemm(Plan *plan, int queue, int expert, BufferId from, BufferId to, Range rows)
{
    if (rows.count)
        plan_add(plan, (Step){STEP_GEMM, queue, rows_of(from, rows, plan->k),
                              rows_of(to, rows, plan->n), .expert = expert});
}

/* For the slice's rows in the order of their experts, where each is in BUFFER_ARRIVED. */
static int *find_arrivals(const Routing *routing, const TokenSlice *slice)
{
    int *places = g_new0(int, (size_t)slice->arrived.count + 1);
    g_autofree int *next =
        starts_of(slice->counts_by_home, routing->rule.ranks, slice->arrived.first);
    for (int expert = 0, i = 0; expert < routing->own_experts; expert++)
        for (int64_t row = 0; row < slice->pieces[expert].count; row++)
            places[i++] =
                next[routing_home(routing, routing->served[slice->pieces[expert].first + row])]++;
    return places;
}

/* The GEMMs read BUFFER_GATHERED in one stretch for the slice, which takes one gather to fill. */
static void dispatch(Plan *plan, const Work *work, const TokenSlice *slice)
{
    const Routing *routing = plan->routing;
    int *tokens = add_gather(plan, slice->queue, BUFFER_A, BUFFER_TERMS, slice->home, work->k, 1);
    for (int64_t i = 0; tokens && i < slice->home.count; i++)
        tokens[slice->home_rows[i] - slice->home.first] =
            (int)((slice->home.first + i) / routing->rule.top_k);
    add_transfer(plan, work, slice, BUFFER_TERMS, BUFFER_ARRIVED);
    g_autofree int *places = find_arrivals(routing, slice);
    int *sources =
        add_gather(plan, slice->queue, BUFFER_ARRIVED, BUFFER_GATHERED, slice->arrived, work->k, 1);
    if (sources)
        memcpy(sources, places, (size_t)slice->arrived.count * sizeof *places);
    int64_t first = slice->arrived.first;
    for (int expert = 0; expert < routing->own_experts; first += slice->pieces[expert++].count) {
        add_gemm(plan, slice->queue, expert, BUFFER_GATHERED, BUFFER_RESULT, slice->pieces[expert]);
        if (slice->pieces[expert].count)
            plan_step(plan, plan->steps->len - 1)->from.offset = first * work->k;
    }
}

static void send_home(Plan *plan, const Work *work, const TokenSlice *slice)
{
    const Routing *routing = plan->routing;
    g_autofree int *places = find_arrivals(routing, slice);
    int *sources =
        add_gather(plan, slice->queue, BUFFER_PARTIAL, BUFFER_ARRIVED, slice->arrived, work->n, 1);
    for (int expert = 0, i = 0; sources && expert < routing->own_experts; expert++)
        for (int64_t row = 0; row < slice->pieces[expert].count; row++)
            sources[places[i++] - slice->arrived.first] = (int)(slice->pieces[expert].first + row);
    add_transfer(plan, work, slice, BUFFER_ARRIVED, BUFFER_TERMS);
    int *terms = add_gather(plan, slice->queue, BUFFER_TERMS, BUFFER_RESULT, slice->tokens, work->n,
                            routing->rule.top_k);
    if (terms)
        memcpy(terms, slice->home_rows, (size_t)slice->home.count * sizeof *terms);
}

static void declare_buffers(Plan *plan, const Work *work, int slices)
{
    int64_t slots = (int64_t)plan->routing->own_tokens * work->routing.top_k;
    int64_t most = plan->routing->most_rows;
    int64_t width = work_row_width(work);
    plan_buffer(plan, BUFFER_TERMS, work->element, slots * width);
    plan_buffer(plan, BUFFER_ARRIVED, work->element, most * width);
    plan_buffer(plan, work->dispatches ? BUFFER_GATHERED : BUFFER_PARTIAL, work->element,
                most * width);
    G_STATIC_ASSERT(sizeof(int) == sizeof(float));
    plan_buffer(plan, BUFFER_TABLE, ELEMENT_FLOAT32,
                slots + most + (int64_t)slices * UNEVEN_PARTS * plan->ranks);
}

void experts_pipeline(Plan *plan, const Work *work, int slices)
{
    declare_buffers(plan, work, slices);
    plan_fork(plan, slices, false);
    TokenSlice last = {0};
    for (int i = 0; i < slices; i++) {
        TokenSlice slice = next_slice(plan->routing, &last, i, slices);
        if (work->dispatches)
            dispatch(plan, work, &slice);
        for (int expert = 0; !work->dispatches && expert < plan->routing->own_experts; expert++)
            add_gemm(plan, slice.queue, expert, BUFFER_A, BUFFER_PARTIAL, slice.pieces[expert]);
        if (!work->dispatches && i > 0)
            send_home(plan, work, &last);
        slice_clear(&last);
        last = slice;
    }
    if (!work->dispatches && last.pieces)
        send_home(plan, work, &last);
    slice_clear(&last);
    plan_join(plan);
}

void experts_multiply(Plan *plan, BufferId from, BufferId to)
{
    const int *starts = plan->routing->starts;
    for (int expert = 0; expert < plan->routing->own_experts; expert++)
        add_gemm(plan, QUEUE_MAIN, expert, from, to,
                 (Range){starts[expert], starts[expert + 1] - starts[expert]});
}

void experts_transfer(Plan *plan, const Work *work)
{
    TokenSlice whole = next_slice(plan->routing, &(TokenSlice){0}, 0, 1);
    add_transfer(plan, work, &whole, BUFFER_A, BUFFER_RESULT);
    slice_clear(&whole);
}
