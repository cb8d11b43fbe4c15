/* The least that `serial` could cost: an all-gather, a float16 GEMM and a wait, as bare library
 * calls. Prints each shape's median in microseconds.
 *
 *   mpirun -np RANKS gpu_bare_loop ITERATIONS M N K [M N K]...
 *
 * Without arguments it prints the number of GPUs, or why there are none, and then exits 77. */
#include "runner/drivers/cuda/gpu_choice.h"
#include "runner/drivers/cuda/kernels.h"

#include <cublasLt.h>
#include <mpi.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>

enum { WARMUPS = 5, HALF = 2, SKIPPED = 77 };
static const uint64_t workspace_bytes = 32 << 20;

/* All three libraries call success zero. */
#define must(call) ((call) == 0 ? (void)0 : give_up(#call))

static int rank, ranks;
static cudaStream_t stream;
static cublasLtHandle_t handle;
static ncclComm_t communicator;
static void *workspace;

typedef struct {
    void *data;
    cublasLtMatrixLayout_t layout;
} Matrix;

static void give_up(const char *call)
{
    fprintf(stderr, "gpu_bare_loop: %s failed\n", call);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static Matrix matrix_new(int64_t rows, int64_t columns, uint32_t seed)
{
    Matrix matrix;
    Pattern pattern = {PATTERN_UNIFORM, seed, 0, 1, rows, columns, 0, columns, .column_step = 1};
    must(cudaMalloc(&matrix.data, (size_t)(rows * columns * HALF)));
    must(launch_fill(stream, ELEMENT_FLOAT16, matrix.data, &pattern));
    must(cublasLtMatrixLayoutCreate(&matrix.layout, CUDA_R_16F, (uint64_t)columns, (uint64_t)rows,
                                    columns));
    return matrix;
}

static void matrix_free(Matrix matrix)
{
    must(cudaFree(matrix.data));
    must(cublasLtMatrixLayoutDestroy(matrix.layout));
}

static cublasLtMatmulAlgo_t first_algorithm(cublasLtMatmulDesc_t operation, Matrix a, Matrix b,
                                            Matrix c)
{
    const uint32_t in_float32 = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    cublasLtMatmulPreference_t preference;
    must(cublasLtMatmulPreferenceCreate(&preference));
    must(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                              &workspace_bytes, sizeof workspace_bytes));
    must(cublasLtMatmulPreferenceSetAttribute(
        preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &in_float32, sizeof in_float32));
    cublasLtMatmulHeuristicResult_t result;
    int found = 0;
    must(cublasLtMatmulAlgoGetHeuristic(handle, operation, b.layout, a.layout, c.layout, c.layout,
                                        preference, 1, &result, &found));
    must(found != 1);
    must(cublasLtMatmulPreferenceDestroy(preference));
    return result.algo;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_seconds(int iterations, int64_t m, int64_t n, int64_t k)
{
    Matrix shard = matrix_new(m / ranks, k, (uint32_t)rank + 3);
    Matrix a = matrix_new(m, k, 0), b = matrix_new(k, n, 1), c = matrix_new(m, n, 2);
    cublasLtMatmulDesc_t operation;
    must(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    cublasLtMatmulAlgo_t algorithm = first_algorithm(operation, a, b, c);
    must(cudaStreamSynchronize(stream));
    g_usleep(G_USEC_PER_SEC / 10); /* the last shape may have reached the power cap */

    const float one = 1, zero = 0;
    g_autofree double *times = g_new0(double, (size_t)iterations);
    for (int i = -WARMUPS; i < iterations; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        must(ncclAllGather(shard.data, a.data, (size_t)(m / ranks * k), ncclFloat16, communicator,
                           stream));
        must(cublasLtMatmul(handle, operation, &one, b.data, b.layout, a.data, a.layout, &zero,
                            c.data, c.layout, c.data, c.layout, &algorithm, workspace,
                            workspace_bytes, stream));
        must(cudaStreamSynchronize(stream));
        times[MAX(i, 0)] = MPI_Wtime() - start;
    }

    must(cublasLtMatmulDescDestroy(operation));
    matrix_free(shard);
    matrix_free(a);
    matrix_free(b);
    matrix_free(c);
    MPI_Allreduce(MPI_IN_PLACE, times, iterations, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(times, (size_t)iterations, sizeof *times, compare_times);
    return (times[(iterations - 1) / 2] + times[iterations / 2]) / 2;
}

static void start(int gpus)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    must(cudaSetDevice(rank % gpus));
    must(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0));
    must(cudaMalloc(&workspace, workspace_bytes));
    must(cublasLtCreate(&handle));
    ncclUniqueId id = {0};
    if (rank == 0)
        must(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    must(ncclCommInitRank(&communicator, ranks, id, rank));
}

static int64_t number(const char *text)
{
    gint64 value = 1;
    must(!g_ascii_string_to_signed(text, 10, 1, INT32_MAX, &value, NULL));
    return value;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) absence = NULL;
    int gpus = 0;
    if (!gpu_count(&gpus, &absence)) {
        puts(absence->message);
        return SKIPPED;
    }
    if (argc == 1) {
        printf("%d\n", gpus);
        return 0;
    }

    start(gpus);
    for (int i = 2; i + 2 < argc; i += 3) {
        double seconds = median_seconds((int)number(argv[1]), number(argv[i]), number(argv[i + 1]),
                                        number(argv[i + 2]));
        if (rank == 0)
            printf("median %.3f\n", seconds * 1e6);
    }
    must(ncclCommDestroy(communicator));
    must(cublasLtDestroy(handle));
    must(cudaFree(workspace));
    must(cudaStreamDestroy(stream));
    MPI_Finalize();
    return 0;
}
