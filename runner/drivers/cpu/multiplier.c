#include "runner/drivers/cpu/multiplier.h"

#include "runner/drivers/clock.h"
#include "runner/drivers/cpu/elements.h"
#include "runner/drivers/cpu/quiet.h"
#include "runner/drivers/cpu/thread_pool.h"

#include <cblas.h>

/* Deep enough for OpenBLAS's own blocking, and wide enough that a tile is seldom widened twice. */
enum { TILE_ROWS = 2048, TILE_COLUMNS = 2048, TILE_DEPTH = 256 };

enum { PREFETCH_ROWS = 4, PREFETCH_BYTES = 512 };

/* Less than this does not repay waking a thread. */
#define FLOPS_FOR_A_THREAD 8e6

/* In case some library's thread never stops. */
#define LONGEST_REST_SECONDS 0.5

typedef struct {
    float a[TILE_ROWS * TILE_DEPTH];
    float b[TILE_DEPTH * TILE_COLUMNS];
    float c[TILE_ROWS * TILE_COLUMNS];
} Scratch;

struct Multiplier {
    int threads;
    ThreadPool *pool;
    Scratch *scratch; /* for each thread; pages that are never used cost nothing */
    bool woke_workers;
};

/* Part of a row-major matrix. */
typedef struct {
    int64_t row;
    int64_t column;
    int rows;
    int columns;
} Tile;

typedef struct {
    const Multiplier *multiplier;
    const Gemm *gemm;
    int members;
} Shared;

Multiplier *multiplier_new(int threads, GError **error)
{
    Multiplier *multiplier = g_new0(Multiplier, 1);
    multiplier->threads = threads;
    multiplier->scratch = g_try_new(Scratch, (size_t)threads);
    if (multiplier->scratch)
        multiplier->pool = thread_pool_new(threads, error);
    else
        error_set(error, ERROR_SYSTEM, "out of memory for %d BLAS threads", threads);
    if (!multiplier->pool)
        g_clear_pointer(&multiplier, multiplier_free);
    quiet_wait(LONGEST_REST_SECONDS); /* the workers start awake, however many will be used */
    return multiplier;
}

void multiplier_free(Multiplier *multiplier)
{
    if (!multiplier)
        return;
    thread_pool_free(multiplier->pool);
    g_free(multiplier->scratch);
    g_free(multiplier);
}

static size_t row_offset(Element element, int64_t width, Tile tile, int row)
{
    return (size_t)((tile.row + row) * width + tile.column) * element_size(element);
}

/* A tile's rows are short and far apart, which the processor's own prefetching does not foresee. */
static void prefetch_row(Element element, const char *matrix, int64_t width, Tile tile, int row)
{
    const char *start = matrix + row_offset(element, width, tile, row);
    size_t bytes = MIN((size_t)tile.columns * element_size(element), PREFETCH_BYTES);
    for (size_t i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch(start + i);
}

static void widen_tile(Element element, const char *matrix, int64_t width, Tile tile, float *to)
{
    for (int row = 0; row < tile.rows; row++, to += tile.columns) {
        if (row + PREFETCH_ROWS < tile.rows)
            prefetch_row(element, matrix, width, tile, row + PREFETCH_ROWS);
        elements_to_float(element, matrix + row_offset(element, width, tile, row), to,
                          (size_t)tile.columns);
    }
}

static void narrow_tile(Element element, const float *from, char *matrix, int64_t width, Tile tile)
{
    for (int row = 0; row < tile.rows; row++, from += tile.columns)
        elements_from_float(element, from, matrix + row_offset(element, width, tile, row),
                            (size_t)tile.columns);
}

static void multiply_tile(const Gemm *gemm, Tile c, Scratch *scratch)
{
    if (gemm->accumulate)
        widen_tile(gemm->output, gemm->c, gemm->n, c, scratch->c);
    for (int64_t start = 0; start < gemm->k; start += TILE_DEPTH) {
        int depth = (int)MIN(gemm->k - start, TILE_DEPTH);
        bool transposed = gemm->b_transposed;
        Tile b = transposed ? (Tile){c.column, start, c.columns, depth}
                            : (Tile){start, c.column, depth, c.columns};
        widen_tile(gemm->input, gemm->b, transposed ? gemm->k : gemm->n, b, scratch->b);
        widen_tile(gemm->input, gemm->a, gemm->k, (Tile){c.row, start, c.rows, depth}, scratch->a);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans, c.rows,
                    c.columns, depth, 1, scratch->a, depth, scratch->b, b.columns,
                    start > 0 || gemm->accumulate ? 1 : 0, scratch->c, c.columns);
    }
    narrow_tile(gemm->output, scratch->c, gemm->c, gemm->n, c);
}

/* Each member takes a strip across the longer side of C. */
static void multiply_strip(int member, void *data)
{
    const Shared *shared = data;
    const Gemm *gemm = shared->gemm;
    bool by_rows = gemm->m >= gemm->n;
    int64_t side = by_rows ? gemm->m : gemm->n;
    int64_t first = side * member / shared->members;
    int64_t end = side * (member + 1) / shared->members;
    int64_t end_row = by_rows ? end : gemm->m;
    int64_t end_column = by_rows ? gemm->n : end;

    /* Each tile widens B afresh. Where that is cheap, short tiles keep A in the second-level cache.
     */
    int64_t rows = CLAMP(3 * gemm->n, TILE_ROWS / 8, TILE_ROWS);
    for (int64_t row = by_rows ? first : 0; row < end_row; row += rows) {
        for (int64_t column = by_rows ? 0 : first; column < end_column; column += TILE_COLUMNS) {
            Tile c = {row, column, (int)MIN(end_row - row, rows),
                      (int)MIN(end_column - column, TILE_COLUMNS)};
            multiply_tile(gemm, c, &shared->multiplier->scratch[member]);
        }
    }
}

static void multiply_one(Multiplier *multiplier, const Gemm *gemm)
{
    int m = (int)gemm->m;
    int n = (int)gemm->n;
    int k = (int)gemm->k;
    enum CBLAS_TRANSPOSE b_layout = gemm->b_transposed ? CblasTrans : CblasNoTrans;
    int b_width = gemm->b_transposed ? k : n;
    if (gemm->input == ELEMENT_FLOAT64) {
        cblas_dgemm(CblasRowMajor, CblasNoTrans, b_layout, m, n, k, 1, gemm->a, k, gemm->b, b_width,
                    gemm->accumulate, gemm->c, n);
    } else if (gemm->input == ELEMENT_FLOAT32) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, b_layout, m, n, k, 1, gemm->a, k, gemm->b, b_width,
                    gemm->accumulate, gemm->c, n);
    } else {
        double useful = 2.0 * m * n * k / FLOPS_FOR_A_THREAD;
        Shared shared = {multiplier, gemm, (int)CLAMP(useful, 1, multiplier->threads)};
        thread_pool_run(multiplier->pool, shared.members, multiply_strip, &shared);
    }
}

static int blas_threads_for(const Multiplier *multiplier, const Gemm *gemm)
{
    return element_size(gemm->input) < sizeof(float) ? 1 : multiplier->threads;
}

void multiplier_run(Multiplier *multiplier, const Gemm *gemm)
{
    int blas_threads = blas_threads_for(multiplier, gemm);
    multiplier->woke_workers |= blas_threads > 1;
    if (openblas_get_num_threads() != blas_threads)
        openblas_set_num_threads(blas_threads);

    Gemm one = *gemm;
    for (int64_t i = 0; i < gemm->batch; i++) {
        one.a = (const char *)gemm->a + (size_t)(i * gemm->a_stride) * element_size(gemm->input);
        one.c = (char *)gemm->c + (size_t)(i * gemm->c_stride) * element_size(gemm->output);
        multiply_one(multiplier, &one);
    }
}

double multiplier_rest(Multiplier *multiplier, const Gemm *next)
{
    if (!multiplier->woke_workers || (next && blas_threads_for(multiplier, next) > 1))
        return 0;
    int64_t start = clock_now();
    quiet_wait(LONGEST_REST_SECONDS);
    multiplier->woke_workers = false;
    return clock_seconds_since(start);
}
