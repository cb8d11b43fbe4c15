#include "runner/measure/program.h"

#define BUFFER_ALIGNMENT 4096

typedef struct {
    const Step *step;
    Transport *transport;
    union {
        Gemm gemm;
        Sum sum;
        Gather gather;
        Transfer transfer;
        Copy copy;
        uint32_t *flag;
    };
} Operation;

struct Program {
    const Plan *plan;
    Device *device;
    uint32_t iteration;
    Operation operations[];
};

static int64_t claim(Layout *layout, int64_t bytes)
{
    int64_t start = layout->end;
    layout->end += (bytes + BUFFER_ALIGNMENT - 1) / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
    return start;
}

Layout layout_of(const Plan *plan)
{
    Layout layout = {0};
    for (BufferId buffer = 0; buffer < BUFFER_COUNT; buffer++)
        layout.buffers[buffer] = claim(&layout, plan_buffer_bytes(plan, buffer));
    layout.flags = claim(&layout, plan->flags * (int64_t)sizeof(uint32_t));
    const Routing *routing =
        plan->routing; /* whose busiest rank has at least as many as any holds */
    layout.numbers = claim(&layout, routing ? routing->most_rows * (int64_t)sizeof(int) : 0);
    return layout;
}

void *binding_buffer(const Binding *binding, BufferId buffer)
{
    return binding->arena + binding->layout.buffers[buffer];
}

Gemm dtype_gemm(const Dtype *dtype, int64_t m, int64_t n, int64_t k)
{
    return (Gemm){
        .input = dtype->input,
        .output = dtype->output,
        .tf32 = dtype->tf32,
        .b_transposed = dtype->b_transposed,
        .m = m,
        .n = n,
        .k = k,
        .batch = 1,
        .a_stride = m * k,
        .c_stride = m * n,
    };
}

static char *arena_of(const Plan *plan, const Binding *binding, int rank)
{
    if (rank == plan->rank)
        return binding->arena;
    return binding->transport->class->peer_arena(binding->transport, rank);
}

static void *address_of(const Plan *plan, const Binding *binding, int rank, BufferView view)
{
    size_t size = element_size(plan->buffers[view.buffer].element);
    return arena_of(plan, binding, rank) + binding->layout.buffers[view.buffer] +
           (size_t)view.offset * size;
}

static uint32_t *flag_of(const Plan *plan, const Binding *binding, int rank, int flag)
{
    return (uint32_t *)(arena_of(plan, binding, rank) + binding->layout.flags) + flag;
}

static bool bind_gemm(const Plan *plan, const Binding *binding, const Step *step, Gemm *gemm,
                      GError **error)
{
    *gemm = dtype_gemm(binding->dtype, step->from.length / plan->k, plan->n, plan->k);
    gemm->a = address_of(plan, binding, plan->rank, step->from);
    gemm->concurrent = binding->concurrent;
    gemm->sm_margin = binding->sm_margin;
    gemm->b = address_of(plan, binding, plan->rank,
                         (BufferView){BUFFER_B, .offset = step->expert * plan->k * plan->n});
    gemm->c = address_of(plan, binding, plan->rank, step->to);
    if (view_is_dense(step->from) && view_is_dense(step->to)) {
        gemm->m *= step->from.blocks;
    } else {
        gemm->batch = step->from.blocks;
        gemm->a_stride = step->from.stride;
        gemm->c_stride = step->to.stride;
    }
    return binding->device->class->prepare_gemm(binding->device, gemm, binding->tune, error);
}

static bool bind_transfer(const Plan *plan, const Binding *binding, const Step *step,
                          Transfer *transfer, GError **error)
{
    *transfer = (Transfer){
        .kind = step->transfer,
        .element = plan->buffers[step->from.buffer].element,
        .count = step->from.length,
        .stride = view_is_dense(step->to) ? step->to.length : step->to.stride,
        .from = address_of(plan, binding, plan->rank, step->from),
        .to = address_of(plan, binding, plan->rank, step->to),
        .peer = step->peer,
        .source = step->source,
    };
    if (step->transfer == TRANSFER_UNEVEN) {
        transfer->count = transfer->stride = step->width;
        transfer->parts = &g_array_index(plan->table, int, step->entry);
    }
    const TransportClass *class = binding->transport->class;
    return !class->accepts || class->accepts(binding->transport, transfer, error);
}

static bool bind_step(const Plan *plan, const Binding *binding, Operation *operation,
                      GError **error)
{
    const Step *step = operation->step;
    Element element = plan->buffers[step->from.buffer].element;
    int target = step->kind == STEP_PUSH || step->kind == STEP_SIGNAL ? step->peer : plan->rank;
    switch (step->kind) {
    case STEP_GEMM:
        return bind_gemm(plan, binding, step, &operation->gemm, error);
    case STEP_TRANSFER:
        return bind_transfer(plan, binding, step, &operation->transfer, error);
    case STEP_SUM:
        operation->sum = (Sum){
            .element = element,
            .count = step->from.length,
            .terms = step->from.blocks,
            .stride = step->from.stride,
            .from = address_of(plan, binding, plan->rank, step->from),
            .to = address_of(plan, binding, plan->rank, step->to),
        };
        return true;
    case STEP_GATHER:
        operation->gather = (Gather){
            .element = element,
            .rows = step->to.length / step->width,
            .width = step->width,
            .terms = step->terms,
            .sources = (int32_t *)binding_buffer(binding, BUFFER_TABLE) + step->entry,
            .from = address_of(plan, binding, plan->rank, step->from),
            .to = address_of(plan, binding, plan->rank, step->to),
        };
        return true;
    case STEP_COPY:
    case STEP_PUSH:
        operation->copy = (Copy){
            .to = address_of(plan, binding, target, step->to),
            .from = address_of(plan, binding, plan->rank, step->from),
            .bytes = (size_t)step->from.length * element_size(element),
            .rows = (size_t)step->from.blocks,
            .to_step = (size_t)step->to.stride * element_size(element),
            .from_step = (size_t)step->from.stride * element_size(element),
        };
        return true;
    case STEP_SIGNAL:
    case STEP_AWAIT:
        operation->flag = flag_of(plan, binding, target, step->flag);
        return true;
    default:
        return true;
    }
}

Program *program_new(const Plan *plan, const Binding *binding, GError **error)
{
    g_autoptr(Program) program = g_malloc0(sizeof(Program) + plan->steps->len * sizeof(Operation));
    program->plan = plan;
    program->device = binding->device;
    for (guint i = 0; i < plan->steps->len; i++) {
        Operation *operation = &program->operations[i];
        operation->step = plan_step(plan, i);
        operation->transport = binding->transport;
        if (!bind_step(plan, binding, operation, error))
            return NULL;
    }
    return g_steal_pointer(&program);
}

void program_free(Program *program)
{
    g_free(program);
}

const Gemm *program_gemm(const Program *program, guint step)
{
    const Operation *operation = &program->operations[step];
    return operation->step->kind == STEP_GEMM ? &operation->gemm : NULL;
}

bool program_reserve(const Program *program, int64_t spans, GError **error)
{
    Reservation reservation = {plan_uses_one_queue(program->plan), program->plan->events, spans};
    return program->device->class->reserve(program->device, &reservation, error);
}

static bool make_transfer(void *data, GError **error)
{
    const Operation *operation = data;
    return operation->transport->class->transfer(operation->transport, operation->step->queue,
                                                 &operation->transfer, error);
}

static bool enqueue(const Program *program, Operation *operation, GError **error)
{
    Device *device = program->device;
    Transport *transport = operation->transport;
    int queue = operation->step->queue;
    switch (operation->step->kind) {
    case STEP_GEMM:
        return device->class->gemm(device, queue, &operation->gemm, error);
    case STEP_SUM:
        return device->class->sum(device, queue, &operation->sum, error);
    case STEP_GATHER:
        return device->class->gather(device, queue, &operation->gather, error);
    case STEP_COPY:
    case STEP_PUSH:
        return device->class->copy(device, queue, &operation->copy, error);
    case STEP_TRANSFER:
        if (transport->class->style == TRANSPORT_BLOCKING)
            return device->class->call(device, queue, make_transfer, operation, error);
        return make_transfer(operation, error);
    case STEP_RECORD:
        return device->class->record(device, queue, operation->step->event, error);
    case STEP_WAIT:
        return device->class->wait(device, queue, operation->step->event, error);
    case STEP_SIGNAL:
        return transport->class->signal(transport, queue, operation->flag, program->iteration,
                                        error);
    default:
        return transport->class->await(transport, queue, operation->flag, program->iteration,
                                       error);
    }
}

static bool enqueue_observed(Program *program, guint index, unsigned style, GError **error)
{
    Operation *operation = &program->operations[index];
    const Step *step = operation->step;
    if (style & RUN_LOCAL && step_involves_peers(step))
        return true;

    Device *device = program->device;
    bool timed = style & RUN_SPANS && step_takes_time(step);
    bool named = style & RUN_RANGES && step_takes_time(step) && device->class->push_range;
    if (named)
        device->class->push_range(device, step_name(step));
    bool ok = (!timed || device->class->begin_span(device, step->queue, index + 1, error)) &&
              enqueue(program, operation, error) &&
              (!timed || device->class->end_span(device, step->queue, index + 1, error));
    if (named)
        device->class->pop_range(device);
    return ok;
}

bool program_enqueue(Program *program, unsigned style, GError **error)
{
    Device *device = program->device;
    if (style & RUN_SPANS && !(device->class->begin_span(device, QUEUE_MAIN, 0, error) &&
                               device->class->end_span(device, QUEUE_MAIN, 0, error)))
        return false;
    if (!(style & RUN_LOCAL))
        program->iteration++;
    for (guint i = 0; i < program->plan->steps->len; i++)
        if (!(style == RUN_PLAIN ? enqueue(program, &program->operations[i], error)
                                 : enqueue_observed(program, i, style, error)))
            return false;
    return true;
}

bool program_run(Program *program, unsigned style, GError **error)
{
    return program_enqueue(program, style, error) &&
           program->device->class->finish(program->device, error);
}
