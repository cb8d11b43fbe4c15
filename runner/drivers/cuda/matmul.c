#include "runner/drivers/cuda/matmul.h"

static const cudaDataType_t data_types[] = {
    [ELEMENT_FLOAT8] = CUDA_R_8F_E4M3, [ELEMENT_FLOAT16] = CUDA_R_16F,
    [ELEMENT_BFLOAT16] = CUDA_R_16BF,  [ELEMENT_FLOAT32] = CUDA_R_32F,
    [ELEMENT_FLOAT64] = CUDA_R_64F,
};

/* The largest power of two that divides the address of every matrix in a batch. */
static uint32_t alignment(const void *first, int64_t batch, int64_t stride, Element element)
{
    uintptr_t step = batch > 1 ? (uintptr_t)stride * element_size(element) : 0;
    uintptr_t bits = (uintptr_t)first | step | 256;
    return (uint32_t)(bits & -bits);
}

Alignments gemm_alignments(const Gemm *gemm)
{
    return (Alignments){
        .a = alignment(gemm->a, gemm->batch, gemm->a_stride, gemm->input),
        .b = alignment(gemm->b, gemm->batch, 0, gemm->input),
        .c = alignment(gemm->c, gemm->batch, gemm->c_stride, gemm->output),
    };
}

static cublasStatus_t create_operation(Matmul *matmul, const Gemm *gemm, int32_t multiprocessors)
{
    bool wide = gemm->input == ELEMENT_FLOAT64;
    bool tf32 = gemm->input == ELEMENT_FLOAT32 && gemm->tf32;
    cublasComputeType_t compute = wide   ? CUBLAS_COMPUTE_64F
                                  : tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                         : CUBLAS_COMPUTE_32F;
    cublasStatus_t status =
        matmul->lt->operation_create(&matmul->operation, compute, wide ? CUDA_R_64F : CUDA_R_32F);
    if (status == CUBLAS_STATUS_SUCCESS && gemm->sm_margin > 0)
        status = matmul->lt->operation_set(matmul->operation, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET,
                                           &multiprocessors, sizeof multiprocessors);
    if (status != CUBLAS_STATUS_SUCCESS)
        return status;
    int32_t first_operand = gemm->b_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    return matmul->lt->operation_set(matmul->operation, CUBLASLT_MATMUL_DESC_TRANSA, &first_operand,
                                     sizeof first_operand);
}

/* For `batch` dense row-major matrices, `stride` elements apart. */
static cublasStatus_t create_layout(const CublasLt *lt, cublasLtMatrixLayout_t *layout,
                                    Element element, int64_t rows, int64_t columns, int32_t batch,
                                    int64_t stride)
{
    cublasStatus_t status =
        lt->layout_create(layout, data_types[element], (uint64_t)columns, (uint64_t)rows, columns);
    if (status != CUBLAS_STATUS_SUCCESS || batch == 1)
        return status;
    status = lt->layout_set(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch);
    if (status != CUBLAS_STATUS_SUCCESS)
        return status;
    return lt->layout_set(*layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                          sizeof stride);
}

static cublasStatus_t create_descriptors(const CudaDevice *cuda, Matmul *matmul, const Gemm *gemm)
{
    const CublasLt *lt = matmul->lt;
    int32_t batch = (int32_t)gemm->batch;
    int64_t b_rows = gemm->b_transposed ? gemm->n : gemm->k;
    int64_t b_columns = gemm->b_transposed ? gemm->k : gemm->n;

    cublasStatus_t status =
        create_operation(matmul, gemm, cuda->properties.multiProcessorCount - gemm->sm_margin);
    if (status == CUBLAS_STATUS_SUCCESS)
        status =
            create_layout(lt, &matmul->a, gemm->input, gemm->m, gemm->k, batch, gemm->a_stride);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = create_layout(lt, &matmul->b, gemm->input, b_rows, b_columns, batch, 0);
    if (status == CUBLAS_STATUS_SUCCESS)
        status =
            create_layout(lt, &matmul->c, gemm->output, gemm->m, gemm->n, batch, gemm->c_stride);
    return status;
}

static cublasStatus_t state_preferences(const CublasLt *lt, cublasLtMatmulPreference_t preference,
                                        const Gemm *gemm)
{
    Alignments aligned = gemm_alignments(gemm);
    bool narrow = element_size(gemm->output) < sizeof(float);
    const struct {
        cublasLtMatmulPreferenceAttributes_t name;
        uint32_t value;
    } settings[] = {
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, aligned.b},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, aligned.a},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, aligned.c},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, aligned.c},
        /* The other schemes round split-k's partial sums to the output's type. */
        {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         narrow ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_MASK},
    };

    uint64_t workspace = WORKSPACE_BYTES;
    cublasStatus_t status = lt->preference_set(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &workspace, sizeof workspace);
    for (size_t i = 0; status == CUBLAS_STATUS_SUCCESS && i < G_N_ELEMENTS(settings); i++)
        status = lt->preference_set(preference, settings[i].name, &settings[i].value,
                                    sizeof settings[i].value);
    return status;
}

/* In these releases it can give wrong results beside another kernel that uses Tensor Memory. */
static bool has_faulty_algorithm(const CudaDevice *cuda)
{
    size_t version = cuda->lt.version();
    int major = cuda->properties.major;
    return version >= 120800 && version < 130101 && (major == 10 || major == 11);
}

static bool may_be_faulty(const CublasLt *lt, const cublasLtMatmulAlgo_t *algorithm)
{
    int32_t id = 0;
    size_t written = 0;
    return lt->algorithm_get(algorithm, CUBLASLT_ALGO_CONFIG_ID, &id, sizeof id, &written) !=
               CUBLAS_STATUS_SUCCESS ||
           id == FAULTY_ALGORITHM;
}

static cublasStatus_t find_candidates(CudaDevice *cuda, Matmul *matmul, const Gemm *gemm, int most)
{
    const CublasLt *lt = matmul->lt;
    cublasLtMatmulPreference_t preference = NULL;
    cublasStatus_t status = lt->preference_create(&preference);
    if (status != CUBLAS_STATUS_SUCCESS)
        return status;

    cublasLtMatmulHeuristicResult_t found[MAX_CANDIDATES] = {0};
    int count = 0;
    bool is_wary = gemm->concurrent && has_faulty_algorithm(cuda);
    status = state_preferences(lt, preference, gemm);
    if (status == CUBLAS_STATUS_SUCCESS)
        status =
            lt->heuristic(cuda->lt_handle, matmul->operation, matmul->b, matmul->a, matmul->c,
                          matmul->c, preference, is_wary ? MAX_CANDIDATES : most, found, &count);
    lt->preference_destroy(preference);
    if (status != CUBLAS_STATUS_SUCCESS)
        return status;

    for (int i = 0; i < count && matmul->candidate_count < most; i++) {
        if (found[i].state != CUBLAS_STATUS_SUCCESS)
            continue;
        if (is_wary && may_be_faulty(lt, &found[i].algo))
            matmul->skipped_faulty = true;
        else
            matmul->candidates[matmul->candidate_count++] = found[i];
    }
    return matmul->candidate_count > 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

Matmul *matmul_new(CudaDevice *cuda, const Gemm *gemm, int max_candidates, GError **error)
{
    g_autoptr(Matmul) matmul = g_new0(Matmul, 1);
    matmul->lt = &cuda->lt;
    cublasStatus_t status = create_descriptors(cuda, matmul, gemm);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = find_candidates(cuda, matmul, gemm, max_candidates);

    g_autofree char *action = g_strdup_printf("find a GEMM for %" G_GINT64_FORMAT
                                              "x%" G_GINT64_FORMAT "x%" G_GINT64_FORMAT,
                                              gemm->m, gemm->n, gemm->k);
    if (cublaslt_check(&cuda->lt, status, action, error))
        return g_steal_pointer(&matmul);

    /* Some releases call a shape that they lack invalid. Nothing has run, so the sweep can go on.
     */
    if (status == CUBLAS_STATUS_INVALID_VALUE)
        as_unsupported(error);
    return NULL;
}

void matmul_free(Matmul *matmul)
{
    g_clear_pointer(&matmul->operation, matmul->lt->operation_destroy);
    g_clear_pointer(&matmul->a, matmul->lt->layout_destroy);
    g_clear_pointer(&matmul->b, matmul->lt->layout_destroy);
    g_clear_pointer(&matmul->c, matmul->lt->layout_destroy);
    g_free(matmul);
}

/* 0 or 1, in the type that scales this GEMM's products. */
static const void *scalar(const Gemm *gemm, bool one)
{
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    return gemm->input == ELEMENT_FLOAT64 ? (const void *)&doubles[one] : &floats[one];
}

bool matmul_enqueue(CudaDevice *cuda, int queue, const Matmul *matmul, const Gemm *gemm,
                    GError **error)
{
    void *workspace = (char *)cuda->workspaces + (size_t)queue * WORKSPACE_BYTES;
    cuda->last_multiplied = gemm->input;
    cublasStatus_t status = cuda->lt.matmul(
        cuda->lt_handle, matmul->operation, scalar(gemm, true), gemm->b, matmul->b, gemm->a,
        matmul->a, scalar(gemm, gemm->accumulate), gemm->c, matmul->c, gemm->c, matmul->c,
        &matmul->candidates[matmul->chosen].algo, workspace, WORKSPACE_BYTES, cuda->streams[queue]);
    return cublaslt_check(&cuda->lt, status, "multiply on the GPU", error);
}
