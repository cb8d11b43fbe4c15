/* --tune. A candidate is timed as an iteration is, from the launch to the end of the wait, so one
 * that needs a second kernel pays for it. Each starts rested and stops long before the power cap,
 * which would otherwise favour whichever ran first. */
#include "runner/drivers/cuda/matmul.h"

#include "runner/drivers/clock.h"
#include "store/base/intern.h"
#include "store/base/statistics.h"

#include <math.h>
#include <stdlib.h>

enum { MIN_RUNS = 3, MAX_RUNS = 41 };
#define BURST_SECONDS 0.010

/* A later candidate must win by this much, or noise would change the choice between launches. */
#define MARGIN 0.995

static bool run_once(CudaDevice *cuda, const Matmul *matmul, const Gemm *gemm, double *seconds,
                     GError **error)
{
    int64_t start = clock_now();
    if (!matmul_enqueue(cuda, QUEUE_MAIN, matmul, gemm, error) || !cuda_finish(&cuda->base, error))
        return false;
    *seconds = clock_seconds_since(start);
    return true;
}

static bool time_chosen(CudaDevice *cuda, const Matmul *matmul, const Gemm *gemm, double *median,
                        GError **error)
{
    cuda_cool_down(cuda);
    int64_t start = clock_now();

    /* The first run loads the kernel. */
    double times[MAX_RUNS];
    if (!run_once(cuda, matmul, gemm, &times[0], error))
        return false;

    size_t runs = 0;
    double spent = 0;
    while (runs < MIN_RUNS || (runs < MAX_RUNS && spent < BURST_SECONDS)) {
        if (!run_once(cuda, matmul, gemm, &times[runs], error))
            return false;
        spent += times[runs++];
    }
    *median = median_of(times, runs);

    double flops = 2.0 * (double)gemm->batch * (double)gemm->m * (double)gemm->n * (double)gemm->k;
    cuda_note_work(&cuda->base, flops * (double)(runs + 1), clock_seconds_since(start));
    return true;
}

/* Without its time, so that two launches that chose alike say the same. */
static const char *describe_choice(const Matmul *matmul)
{
    static const struct {
        const char *name;
        cublasLtMatmulAlgoConfigAttributes_t attribute;
    } settings[] = {
        {"algorithm", CUBLASLT_ALGO_CONFIG_ID},
        {"tile", CUBLASLT_ALGO_CONFIG_TILE_ID},
        {"stages", CUBLASLT_ALGO_CONFIG_STAGES_ID},
        {"split-k", CUBLASLT_ALGO_CONFIG_SPLITK_NUM},
    };
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "candidate %d of %d", matmul->chosen + 1, matmul->candidate_count);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        int32_t value = 0;
        size_t written = 0;
        if (matmul->lt->algorithm_get(&matmul->candidates[matmul->chosen].algo,
                                      settings[i].attribute, &value, sizeof value,
                                      &written) == CUBLAS_STATUS_SUCCESS)
            g_string_append_printf(text, ", %s %d", settings[i].name, value);
    }
    return intern(text->str);
}

bool matmul_tune(CudaDevice *cuda, Matmul *matmul, const Gemm *gemm, GError **error)
{
    int best = -1;
    double best_seconds = INFINITY;
    for (matmul->chosen = 0; matmul->chosen < matmul->candidate_count; matmul->chosen++) {
        g_autoptr(GError) failure = NULL;
        double seconds = 0;
        if (time_chosen(cuda, matmul, gemm, &seconds, &failure)) {
            if (seconds < best_seconds * MARGIN) {
                best = matmul->chosen;
                best_seconds = seconds;
            }
        } else if (!error_is(failure, ERROR_UNSUPPORTED)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    if (best < 0)
        return error_false(error, ERROR_UNSUPPORTED,
                           "cuBLASLt refused every GEMM that it had proposed for this shape");
    matmul->chosen = best;
    matmul->choice = describe_choice(matmul);
    return true;
}
