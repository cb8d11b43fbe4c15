/* One GEMM as cuBLASLt sees it.
 *
 * cuBLASLt is column-major, and a row-major matrix read that way is its transpose. So C = A x B is
 * computed as C' = B' x A': B is its first operand and A its second, and no data moves. */
#pragma once

#include "runner/drivers/cuda/cuda_device.h"

enum { MAX_CANDIDATES = 8 };

#define FAULTY_ALGORITHM 66

/* In bytes, up to the 256 that heuristics would otherwise assume. */
typedef struct {
    uint32_t a;
    uint32_t b;
    uint32_t c;
} Alignments;

typedef struct {
    const CublasLt *lt;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a;
    cublasLtMatrixLayout_t b;
    cublasLtMatrixLayout_t c;

    /* At least one, in the order of cuBLASLt's own estimate. */
    cublasLtMatmulHeuristicResult_t candidates[MAX_CANDIDATES];
    int candidate_count;
    int chosen;
    bool skipped_faulty;
    const char *choice; /* for people, once tuned; interned */
} Matmul;

Alignments gemm_alignments(const Gemm *gemm);

/* Serves every GEMM that differs from this one only in its addresses, if they are as aligned. */
Matmul *matmul_new(CudaDevice *cuda, const Gemm *gemm, int max_candidates, GError **error);
void matmul_free(Matmul *matmul);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matmul, matmul_free)

bool matmul_enqueue(CudaDevice *cuda, int queue, const Matmul *matmul, const Gemm *gemm,
                    GError **error);

/* Times each candidate on `gemm`, whose C it overwrites, and chooses the fastest. */
bool matmul_tune(CudaDevice *cuda, Matmul *matmul, const Gemm *gemm, GError **error);
