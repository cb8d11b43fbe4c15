/* The least that `serial` could cost on the CPU: its two library calls in float32, timed by the
 * same method. Takes a primitive, m, n, k, iterations and MPI's thread level (serialized or
 * single), and prints the median in microseconds. */
#include "runner/drivers/clock.h"
#include "store/base/statistics.h"

#include <cblas.h>
#include <glib.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define WARMUPS 5

/* The same kind of pages as the runner's, so that only the code differs. */
static float *random_matrix(int rows, int columns)
{
    size_t count = (size_t)rows * (size_t)columns;
    size_t huge_page = 2 << 20;
    size_t bytes = (count * sizeof(float) + huge_page - 1) / huge_page * huge_page;
    float *matrix = g_aligned_alloc(1, bytes, huge_page);
    (void)madvise(matrix, bytes, MADV_HUGEPAGE);
    for (size_t i = 0; i < count; i++)
        matrix[i] = (float)g_random_double_range(-1, 1);
    return matrix;
}

static void multiply(int m, int n, int k, const float *a, const float *b, float *c)
{
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 7);
    bool columnwise = g_str_equal(argv[1], "tp_columnwise");
    int m = (int)strtol(argv[2], NULL, 10);
    int n = (int)strtol(argv[3], NULL, 10);
    int k = (int)strtol(argv[4], NULL, 10);
    int iterations = (int)strtol(argv[5], NULL, 10);
    int rank = 0;
    int ranks = 1;
    int level = g_str_equal(argv[6], "single") ? MPI_THREAD_SINGLE : MPI_THREAD_SERIALIZED;
    int provided = 0;
    MPI_Init_thread(NULL, NULL, level, &provided);
    g_assert_cmpint(provided, ==, level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int depth = columnwise ? k : k / ranks;
    int block = m / ranks * (columnwise ? k : n);
    float *shard = random_matrix(1, block);
    float *a = random_matrix(m, depth);
    float *b = random_matrix(depth, n);
    float *c = random_matrix(m, n);
    g_autofree double *times = g_new(double, (size_t)iterations);
    for (int i = -WARMUPS; i < iterations; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        int64_t start = clock_now();
        if (columnwise)
            MPI_Allgather(shard, block, MPI_FLOAT, a, block, MPI_FLOAT, MPI_COMM_WORLD);
        multiply(m, n, depth, a, b, c);
        if (!columnwise)
            MPI_Reduce_scatter_block(c, shard, block, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        times[MAX(i, 0)] = (double)(clock_now() - start) / 1e3;
    }
    MPI_Allreduce(MPI_IN_PLACE, times, iterations, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.3f\n", median_of(times, (size_t)iterations));
    MPI_Finalize();
    return 0;
}
