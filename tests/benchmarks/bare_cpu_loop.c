/* The least that `serial` could cost on the CPU: its library calls in float32, timed by the
 * same method. Experts are at their defaults. Takes a primitive, m, n, k, iterations and MPI's
 * thread level (serialized or single), and prints the median in microseconds. */
#include "runner/drivers/clock.h"
#include "store/base/statistics.h"
#include "store/workload/routing.h"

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

enum { EXPERTS = 8, TOP_K = 2, MOST_RANKS = EXPERTS };

/* Rows of one width, and where each is when they are sorted by the rank at the other end. */
typedef struct {
    int rows;
    int *places;
    int *sources; /* the other way */
    int counts[MOST_RANKS];
    int starts[MOST_RANKS];
    float *sorted;
} End;

typedef struct {
    Routing *routing;
    int n, k;
    End home, experts;
    MPI_Datatype row;
    float *tokens, *a, *b, *c;
} Layer;

/* `keys` are below EXPERTS, and `keys_per_rank` of them belong to each rank. */
static End end_of(const int *keys, int rows, int keys_per_rank, int width)
{
    End end = {rows, g_new0(int, (size_t)rows), g_new0(int, (size_t)rows),
               .sorted = random_matrix(rows, width)};
    for (int key = 0, next = 0; key < EXPERTS; key++) {
        if (key % keys_per_rank == 0)
            end.starts[key / keys_per_rank] = next;
        for (int i = 0; i < rows; i++) {
            end.places[i] = keys[i] == key ? next++ : end.places[i];
            end.counts[key / keys_per_rank] += keys[i] == key;
        }
    }
    for (int i = 0; i < rows; i++)
        end.sources[end.places[i]] = i;
    return end;
}

static Layer layer_of(int m, int n, int k, int width, int rank, int ranks)
{
    Routing *routing = routing_new(&(RoutingRule){m, ranks, EXPERTS, TOP_K, ROUTING_UNIFORM}, rank);
    int rows = routing_rows(routing);
    g_autofree int *homes = g_new0(int, (size_t)rows);
    for (int i = 0; i < rows; i++)
        homes[i] = routing_home(routing, routing->served[i]);
    Layer layer = {routing,
                   n,
                   k,
                   end_of(routing->choices, m / ranks * TOP_K, EXPERTS / ranks, width),
                   end_of(homes, rows, 1, width),
                   .tokens = random_matrix(m / ranks, width),
                   .a = random_matrix(rows, k),
                   .b = random_matrix(EXPERTS / ranks * k, n),
                   .c = random_matrix(rows, n)};
    MPI_Type_contiguous(width, MPI_FLOAT, &layer.row);
    MPI_Type_commit(&layer.row);
    return layer;
}

static void exchange(const Layer *layer, const End *from, const End *to)
{
    MPI_Alltoallv(from->sorted, from->counts, from->starts, layer->row, to->sorted, to->counts,
                  to->starts, layer->row, MPI_COMM_WORLD);
}

static void multiply_experts(const Layer *layer)
{
    const int *starts = layer->routing->starts;
    size_t n = (size_t)layer->n;
    size_t k = (size_t)layer->k;
    for (int i = 0; i < layer->routing->own_experts; i++)
        multiply(starts[i + 1] - starts[i], layer->n, layer->k, layer->a + (size_t)starts[i] * k,
                 layer->b + (size_t)i * k * n, layer->c + (size_t)starts[i] * n);
}

static void dispatch(const Layer *layer)
{
    size_t k = (size_t)layer->k;
    for (size_t i = 0; i < (size_t)layer->home.rows; i++)
        memcpy(layer->home.sorted + i * k,
               layer->tokens + (size_t)layer->home.sources[i] / TOP_K * k, k * sizeof(float));
    exchange(layer, &layer->home, &layer->experts);
    for (size_t i = 0; i < (size_t)layer->experts.rows; i++)
        memcpy(layer->a + i * k, layer->experts.sorted + (size_t)layer->experts.places[i] * k,
               k * sizeof(float));
    multiply_experts(layer);
}

static void combine(const Layer *layer)
{
    size_t n = (size_t)layer->n;
    multiply_experts(layer);
    for (size_t i = 0; i < (size_t)layer->experts.rows; i++)
        memcpy(layer->experts.sorted + i * n, layer->c + (size_t)layer->experts.sources[i] * n,
               n * sizeof(float));
    exchange(layer, &layer->experts, &layer->home);
    for (size_t i = 0; i < (size_t)layer->home.rows / TOP_K; i++) {
        const float *first = layer->home.sorted + (size_t)layer->home.places[TOP_K * i] * n;
        const float *second = layer->home.sorted + (size_t)layer->home.places[TOP_K * i + 1] * n;
        for (size_t j = 0; j < n; j++)
            layer->tokens[i * n + j] = first[j] + second[j];
    }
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
    bool dispatches = g_str_equal(argv[1], "ep_dispatch");
    bool has_experts = dispatches || g_str_equal(argv[1], "ep_combine");
    Layer layer = has_experts ? layer_of(m, n, k, dispatches ? k : n, rank, ranks) : (Layer){0};
    g_autofree double *times = g_new(double, (size_t)iterations);
    for (int i = -WARMUPS; i < iterations; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        int64_t start = clock_now();
        if (columnwise)
            MPI_Allgather(shard, block, MPI_FLOAT, a, block, MPI_FLOAT, MPI_COMM_WORLD);
        if (has_experts)
            (dispatches ? dispatch : combine)(&layer);
        else
            multiply(m, n, depth, a, b, c);
        if (!columnwise && !has_experts)
            MPI_Reduce_scatter_block(c, shard, block, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        times[MAX(i, 0)] = (double)(clock_now() - start) / 1e3;
    }
    MPI_Allreduce(MPI_IN_PLACE, times, iterations, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.3f\n", median_of(times, (size_t)iterations));
    MPI_Finalize();
    return 0;
}
