/* Measures cases. The Engine holds the device, the communicators and the memory for a whole job.
 * MPI must be initialised with MPI_THREAD_SERIALIZED or better. Calls marked collective are made
 * by all ranks with equal arguments, and succeed or fail on all alike, with one message. */
#pragma once

#include "runner/drivers/device.h"
#include "store/model/run.h"

typedef struct Engine Engine;

/* Called on the measuring thread outside the timed region, whenever a stage begins or moves on.
 * `stage` is a lasting text such as "warm-up". It must only store a few values. */
typedef void (*ProgressCallback)(const char *stage, void *data);

/* Some of the stages. In the first two the plan runs once, untimed. */
#define STAGE_UNTIMED_RUN "an untimed run"
#define STAGE_VALIDATION "validation"
#define STAGE_WARM_UP "warm-up"
#define STAGE_TIMING "timing"

/* Gets one traced iteration: each rank's Slices, as GBytes. `explanation` may be NULL. */
typedef void (*TraceCallback)(void *data, const char *title, const char *explanation,
                              const GPtrArray *ranks);

typedef struct {
    const char *device; /* "cpu" or "cuda" */
    bool share_gpu;
    TraceCallback on_trace;
    void *trace; /* its data; NULL for no tracing, and on all ranks but the first */
    ProgressCallback on_progress;
    /* Whether the untimed run showed a Transport's promise on this rank. */
    bool (*confirm)(const char *promise, void *data);
    void *progress_data; /* for both */
} EngineSettings;

/* Whether this process can use a GPU; if not, ERROR_UNSUPPORTED says why. */
bool engine_finds_gpu(GError **error);

/* Fails for a case that no hardware could run, or time by its method. It is not collective, and
 * touches no hardware. */
bool engine_check_case(const CaseKey *key, GError **error);

/* Collective. */
Engine *engine_open(const EngineSettings *settings, GError **error);

/* Collective. */
void engine_close(Engine *engine);

Device *engine_device(const Engine *engine);

/* The UUID ("GPU-...") of this rank's GPU, or NULL on the CPU. */
const char *engine_gpu_uuid(const Engine *engine);

/* Appends this rank's Facts about the device and its libraries, with no scope set. */
void engine_describe(const Engine *engine, GArray *facts);

/* Collective. Connects the device's default back end now and not on first use, for --check and so
 * that its log can be read. */
bool engine_connect(Engine *engine, GError **error);

typedef struct {
    CaseKey key;
    int64_t round;
    int64_t warmups;
    int64_t iterations;
    bool first_visit; /* in this continuation: the time to tune and trace */
    bool validate;
    bool is_soak; /* every iteration is checked */
} Assignment;

/* The status and reason are the same on every rank; the times and facts are on rank 0 only. */
typedef struct {
    Measurement measurement; /* summarised */
    int64_t *samples;        /* [iteration][rank], or NULL */
    GArray *facts;           /* Fact about this case; the caller sets its case and round */
    bool engine_broken;      /* a library failed for good: record this, then end the job */
    int64_t checks, wrong_checks;
    double timed_seconds; /* in warm-up, timed iterations and checks */
    double rest_seconds;  /* waiting on purpose for the device to recover */
} VisitResult;

/* Collective. What goes wrong is the outcome's status. */
VisitResult engine_measure(Engine *engine, const Assignment *assignment);
void visit_result_clear(VisitResult *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VisitResult, visit_result_clear)
