/* Memory, queues and arithmetic. A device is one DeviceClass, plus a row in hardware.c.
 *
 * Only the measuring thread calls it. Calls that take a `queue` (below QUEUE_COUNT) only enqueue,
 * must not allocate or synchronise once they have run before, and may keep their pointer arguments
 * until finish(). All others are complete on return unless they say otherwise.
 *
 * ERROR_UNSUPPORTED means that nothing went wrong and the device is still usable. After any other
 * error the engine calls only release(), free_graph() and close(). */
#pragma once

#include "runner/drivers/world.h"
#include "runner/plan/pattern.h"
#include "runner/plan/plan.h"

typedef struct DeviceClass DeviceClass;

/* The first member of each device's own struct. */
typedef struct {
    const DeviceClass *class;
    const char *uuid; /* "GPU-...", interned; NULL on the CPU */
    int index;        /* among the GPUs that the process sees */
    int visible;      /* the GPUs that it sees */
    int sharers;      /* the ranks that draw on this device's memory, this one included */
    bool shared_gpu;  /* --share-gpu */
    bool profiled;    /* a profiler is attached, so its window is worth five more iterations */
    bool registrable; /* set by the engine: allocate() must give memory that NCCL can register */
} Device;

/* For each of `batch` pairs of dense row-major matrices, C (m x n) = A (m x k) times the one B.
 * Products are summed in float32 (float64 for that type), split-k partial sums too. */
typedef struct {
    Element input;
    Element output;    /* the input's, bfloat16 for float8, or float32 for validation's reference */
    bool tf32;         /* float32 inputs may be multiplied as TF32 */
    bool b_transposed; /* B is stored n x k, as float8 needs; otherwise k x n */
    bool accumulate;   /* C += rather than C =; only with float32 or float64 output */
    bool concurrent;   /* other GEMMs may run beside it */
    int sm_margin;     /* multiprocessors to leave free */
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t batch;
    int64_t a_stride; /* elements from one A to the next */
    int64_t c_stride;
    const void *a; /* aligned to an element only: a piece of a matrix can start anywhere */
    const void *b;
    void *c;

    /* Set by prepare_gemm(), and the device's until it closes. */
    const void *prepared;
    const char *choice;  /* what tuning chose, for people; interned, or NULL */
    const char *skipped; /* what it was kept from using; likewise */
} Gemm;

/* to[i] = the sum over t < terms of from[t * stride + i], in float32 or wider and rounded once.
 * Never float8. The two do not overlap. */
typedef struct {
    Element element;
    int64_t count;
    int64_t terms;
    int64_t stride;
    const void *from;
    void *to;
} Sum;

/* Row r of `to` = the sum over t < terms of row sources[r * terms + t] of `from`, as in a Sum. With
 * one term it is a copy, of any type. */
typedef struct {
    Element element;
    int64_t rows;
    int64_t width;
    int64_t terms;
    const int32_t *sources; /* in the device's memory */
    const void *from;
    void *to;
} Gather;

/* `rows` runs of `bytes`, each a step after the last. */
typedef struct {
    void *to;
    const void *from;
    size_t bytes;
    size_t rows;
    size_t to_step;
    size_t from_step;
} Copy;

/* An element is wrong unless |actual - expected| <= absolute + relative * |expected|, so a NaN
 * on either side is wrong. `expected` is float64 if `element` is, and otherwise float32. */
typedef struct {
    Element element;
    int64_t count;
    const void *actual;
    const void *expected;
    double absolute;
    double relative;
    bool is_copy; /* `expected` is a result that was checked, so equal bits are enough */
} ElementCheck;

typedef struct {
    int64_t count;
    int64_t first; /* the lowest wrong index, if there is one */
} Mismatches;

/* Nanoseconds since span 0 began. */
typedef struct {
    int64_t start;
    int64_t end;
} Span;

/* What the calls up to the next reserve() will use. */
typedef struct {
    bool one_queue; /* only QUEUE_MAIN */
    int events;
    int64_t spans;
} Reservation;

typedef bool (*HostCall)(void *data, GError **error);
typedef struct Graph Graph;

struct DeviceClass {
    const char *name;
    bool host_memory;
    bool event_timer; /* spans can time whole iterations that are queued back to back */

    /* Whether this process could open one; if not, ERROR_UNSUPPORTED says why. May be NULL. */
    bool (*probe)(GError **error);

    /* Collective: a rank that fails must still join any exchange that its peers make in here.
     * The engine agrees on the result afterwards. */
    Device *(*open)(const Placement *placement, bool share_gpu, GError **error);
    void (*close)(Device *device);

    /* Appends Facts, with no scope, about the device and its libraries, NCCL among them. */
    void (*describe)(const Device *device, GArray *facts);

    /* Memory. The engine holds one allocation at a time, aligned to 256 bytes or better. Running
     * out is ERROR_UNSUPPORTED. `free_bytes` is for all sharers together. */
    bool (*free_bytes)(Device *device, int64_t *bytes, GError **error);
    void *(*allocate)(Device *device, size_t bytes, GError **error);
    void (*release)(Device *device, void *memory, size_t bytes);

    /* Set-up and validation, called with all queues idle. `rows` x `columns` can exceed 2^32. */
    bool (*fill)(Device *device, void *to, Element element, const Pattern *pattern, GError **error);
    bool (*set_bytes)(Device *device, void *to, int byte, size_t bytes, GError **error);
    bool (*read)(Device *device, void *host, const void *from, size_t bytes, GError **error);
    bool (*write)(Device *device, void *to, const void *host, size_t bytes, GError **error);
    bool (*compare)(Device *device, const ElementCheck *comparison, Mismatches *mismatches,
                    GError **error);
    bool (*reserve)(Device *device, const Reservation *reservation, GError **error);

    /* Chooses how to run a GEMM on any queue; ERROR_UNSUPPORTED if the type or shape cannot run.
     * It is called for every step of every measurement, so remember choices by shape, alignment and
     * `tune`. Tuning may run the GEMM, whose inputs are filled. */
    bool (*prepare_gemm)(Device *device, Gemm *gemm, bool tune, GError **error);
    bool can_tune;

    /* How a type is multiplied, if not as its name says; else NULL. May itself be NULL. */
    const char *(*arithmetic_note)(const Gemm *gemm);

    bool (*gemm)(Device *device, int queue, const Gemm *gemm, GError **error);
    bool (*sum)(Device *device, int queue, const Sum *sum, GError **error);
    bool (*gather)(Device *device, int queue, const Gather *gather, GError **error);

    /* `to` may be in a peer's memory, mapped by a transport. */
    bool (*copy)(Device *device, int queue, const Copy *copy, GError **error);

    /* A wait is for the latest record of that event before it. */
    bool (*record)(Device *device, int queue, int event, GError **error);
    bool (*wait)(Device *device, int queue, int event, GError **error);

    /* Runs a blocking function of the host after the queue's earlier work and before its later
     * work. Such calls run one at a time, in the order given. It may block the caller. */
    bool (*call)(Device *device, int queue, HostCall function, void *data, GError **error);

    /* Waits for QUEUE_MAIN, which every plan joins. It is inside the timed region. */
    bool (*finish)(Device *device, GError **error);

    /* Times what is enqueued on `queue` between the two. Read spans after finish(). Without
     * `event_timer`, a span holds one operation at most. */
    bool (*begin_span)(Device *device, int queue, int64_t span, GError **error);
    bool (*end_span)(Device *device, int queue, int64_t span, GError **error);
    bool (*read_span)(Device *device, int64_t span, Span *times, GError **error);

    /* Evicts the last-level cache, on QUEUE_MAIN. Its first call may allocate. */
    bool (*flush_cache)(Device *device, GError **error);

    /* The rest are NULL on a device that has no such thing. */

    /* The queue as a transport needs it: a cudaStream_t. */
    void *(*native_queue)(Device *device, int queue);

    /* Captures what is enqueued between the two, from QUEUE_MAIN outward, after it has run once.
     * end_capture() is called even if enqueueing failed. A graph is launched on QUEUE_MAIN. */
    bool (*begin_capture)(Device *device, GError **error);
    Graph *(*end_capture)(Device *device, GError **error);
    bool (*launch_graph)(Device *device, Graph *graph, GError **error);
    void (*free_graph)(Device *device, Graph *graph);

    /* The engine reports each stretch of work as it ends, and calls rest() before each warm-up.
     * rest() sleeps if recent work would slow the next case, whose first GEMM is `next`, or NULL.
     * It returns the seconds that it has slept since the last rest(), those inside tuning included.
     */
    void (*note_work)(Device *device, double flops, double seconds);
    double (*rest)(Device *device, const Gemm *next);

    /* Nested, named ranges for a profiler, and its capture window. */
    void (*push_range)(Device *device, const char *name);
    void (*pop_range)(Device *device);
    bool (*set_profiling)(Device *device, bool on, GError **error);
};

extern const DeviceClass cpu_device;
extern const DeviceClass cuda_device;
