/* cuBLASLt: column-major layouts, and the limits that its manual states. Products are exact to
 * float64 and rounded once, except that TF32 truncates its inputs. */
#include "tests/gpu/stand_in/stand_in.h"

#include <cblas.h>
#include <cublasLt.h>
#include <math.h>
#include <string.h>

enum { A, B, C, D, OPERANDS };

typedef struct {
    cudaDataType type;
    int32_t batch;
    int64_t rows;
    int64_t columns;
    int64_t leading;
    int64_t stride;
} Layout;

typedef struct {
    cublasComputeType_t compute;
    cudaDataType scale;
    int32_t transposed[2];
} Operation;

typedef struct {
    uint64_t workspace;
    uint32_t alignments[OPERANDS];
    uint32_t reductions;
} Preference;

/* Several are offered as these four, so that tuning has a right answer. */
typedef enum { SLOW, INVALID, FAST, REFUSED, KINDS } Kind;

/* An algorithm uses all that its preference allowed. */
typedef struct {
    Preference needs;
    int32_t kind;
    uint32_t problem; /* a hash of what it was found for */
} Algorithm;

typedef struct {
    Operation operation;
    Layout layouts[OPERANDS];
    const char *addresses[OPERANDS];
    double alpha;
    double beta;
    Algorithm algorithm;
} Product;

static GHashTable *workspace_streams;

#define set(field, buffer, size)                                                                   \
    (require((size) == sizeof(field), "the attribute has another size"),                           \
     memcpy(&(field), buffer, size), CUBLAS_STATUS_SUCCESS)

static cublasStatus_t destroy(void *handle)
{
    resource_free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

static void *create(const void *contents, size_t size)
{
    return memcpy(resource_new(size), contents, size);
}

static void *live(void *handle)
{
    require(resource_is_live(handle), "the descriptor is not a live one");
    return handle;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle)
{
    FAIL_IF_ASKED(CUBLAS_STATUS_NOT_INITIALIZED);
    current_gpu();
    workspace_streams = g_hash_table_new(NULL, NULL);
    *lightHandle = resource_new(1);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle)
{
    synchronise_device();
    g_hash_table_unref(workspace_streams);
    return destroy(lightHandle);
}

size_t cublasLtGetVersion(void)
{
    return (size_t)setting("STAND_IN_CUBLAS", CUBLAS_VER_MAJOR * 10000 + 102);
}

const char *cublasLtGetStatusString(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_NOT_SUPPORTED ? "not supported" : "a planted failure";
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType)
{
    *matmulDesc = create(&(Operation){computeType, scaleType, {0}}, sizeof(Operation));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes)
{
    Operation *operation = live(matmulDesc);
    if (attr == CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET) {
        require(sizeInBytes == sizeof(int32_t) && *(const int32_t *)buf > 0, "bad target");
        g_autofree char *name = g_strdup_printf("SMs=%d", *(const int32_t *)buf);
        call_fails(name);
        return CUBLAS_STATUS_SUCCESS;
    }
    require(attr == CUBLASLT_MATMUL_DESC_TRANSA || attr == CUBLASLT_MATMUL_DESC_TRANSB,
            "the stand-in does not know this attribute");
    return set(operation->transposed[attr == CUBLASLT_MATMUL_DESC_TRANSB], buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc)
{
    return destroy(matmulDesc);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld)
{
    FAIL_IF_ASKED(CUBLAS_STATUS_ALLOC_FAILED);
    require(rows > 0 && cols > 0 && rows <= INT32_MAX && cols <= INT32_MAX, "invalid size");
    require(ld >= (int64_t)rows, "the leading dimension is less than the rows");
    *matLayout = create(&(Layout){type, 1, (int64_t)rows, (int64_t)cols, ld, 0}, sizeof(Layout));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void *buf, size_t sizeInBytes)
{
    Layout *layout = live(matLayout);
    if (attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)
        return set(layout->batch, buf, sizeInBytes);
    require(attr == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
            "the stand-in does not know this attribute");
    return set(layout->stride, buf, sizeInBytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout)
{
    return destroy(matLayout);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref)
{
    Preference defaults = {0, {256, 256, 256, 256}, CUBLASLT_REDUCTION_SCHEME_MASK};
    *pref = create(&defaults, sizeof defaults);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes)
{
    Preference *preference = live(pref);
    if (attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
        return set(preference->workspace, buf, sizeInBytes);
    if (attr == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
        return set(preference->reductions, buf, sizeInBytes);
    unsigned operand = attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    require(operand < OPERANDS, "the stand-in does not know this attribute");
    return set(preference->alignments[operand], buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref)
{
    return destroy(pref);
}

static Product describe(void *operation, void *a, void *b, void *c, void *d)
{
    Product product = {
        .operation = *(Operation *)live(operation),
        .layouts = {*(Layout *)live(a), *(Layout *)live(b), *(Layout *)live(c), *(Layout *)live(d)},
    };
    const Layout *is = product.layouts;
    const int32_t *turned = product.operation.transposed;
    require(is[D].rows == (turned[A] ? is[A].columns : is[A].rows) &&
                is[D].columns == (turned[B] ? is[B].rows : is[B].columns) &&
                (turned[A] ? is[A].rows : is[A].columns) ==
                    (turned[B] ? is[B].columns : is[B].rows),
            "the shapes do not fit");
    require(memcmp(&is[C], &is[D], sizeof *is) == 0, "C and D differ in layout");
    require(is[A].batch == is[D].batch && is[B].batch == is[D].batch, "the batch counts differ");
    require(is[D].batch == 1 || is[D].stride >= is[D].leading * is[D].columns,
            "the results of a batch overlap");
    return product;
}

static uint32_t hash_problem(const Product *product)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(product->layouts, sizeof product->layouts);
    return g_bytes_hash(bytes) + (uint32_t)product->operation.compute;
}

static bool float8_is_supported(const Product *product, const Preference *preference)
{
    bool fits = setting("STAND_IN_CAPABILITY", 90) >= 89 && product->operation.transposed[A] &&
                !product->operation.transposed[B] && product->layouts[D].type != CUDA_R_64F;
    for (int i = 0; i < OPERANDS; i++)
        fits = fits && preference->alignments[i] >= 16 &&
               (size_t)product->layouts[i].leading * type_size(product->layouts[i].type) % 16 == 0;
    return fits;
}

static bool is_supported(const Product *product, const Preference *preference)
{
    cudaDataType input = product->layouts[A].type;
    cudaDataType output = product->layouts[D].type;
    cublasComputeType_t compute = product->operation.compute;
    if (input != product->layouts[B].type)
        return false;
    if (input == CUDA_R_64F)
        return output == input && product->operation.scale == input &&
               compute == CUBLAS_COMPUTE_64F;
    if (product->operation.scale != CUDA_R_32F ||
        (compute != CUBLAS_COMPUTE_32F &&
         (compute != CUBLAS_COMPUTE_32F_FAST_TF32 || input != CUDA_R_32F)))
        return false;
    if (input == CUDA_R_8F_E4M3)
        return float8_is_supported(product, preference);
    return output == input || output == CUDA_R_32F;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount)
{
    live(lightHandle);
    *returnAlgoCount = 0;
    FAIL_IF_ASKED(CUBLAS_STATUS_SUCCESS); /* it found nothing, which only the count shows */
    Product product = describe(operationDesc, Adesc, Bdesc, Cdesc, Ddesc);
    const Preference *allowed = live(preference);
    require(type_size(product.layouts[D].type) >= sizeof(float) ||
                !(allowed->reductions & ~(uint32_t)CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE),
            "split-k would sum in the output's type");
    if (!is_supported(&product, allowed))
        return CUBLAS_STATUS_NOT_SUPPORTED;

    *returnAlgoCount = MIN(requestedAlgoCount, KINDS);
    for (int i = 0; i < *returnAlgoCount; i++) {
        Algorithm algorithm = {*allowed, requestedAlgoCount == 1 ? FAST : i,
                               hash_problem(&product)};
        heuristicResultsArray[i] = (cublasLtMatmulHeuristicResult_t){
            .workspaceSize = allowed->workspace,
            .state =
                algorithm.kind == INVALID ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS,
        };
        G_STATIC_ASSERT(sizeof algorithm <= sizeof(cublasLtMatmulAlgo_t));
        memcpy(&heuristicResultsArray[i].algo, &algorithm, sizeof algorithm);
    }
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algo,
                                                    cublasLtMatmulAlgoConfigAttributes_t attr,
                                                    void *buf, size_t sizeInBytes,
                                                    size_t *sizeWritten)
{
    require(attr <= CUBLASLT_ALGO_CONFIG_STAGES_ID && sizeInBytes == 4,
            "the attribute has another size");
    memcpy(buf, (const char *)algo + offsetof(Algorithm, kind), sizeInBytes);
    if (attr == CUBLASLT_ALGO_CONFIG_ID && setting("STAND_IN_CAPABILITY", 90) >= 100 &&
        *(int32_t *)buf == SLOW)
        *(int32_t *)buf = 66;
    *sizeWritten = sizeInBytes;
    return CUBLAS_STATUS_SUCCESS;
}

static size_t matrix_bytes(const Layout *layout)
{
    return (size_t)(layout->leading * (layout->columns - 1) + layout->rows) *
           type_size(layout->type);
}

static const char *matrix_at(const Product *product, int operand, int64_t index)
{
    const Layout *layout = &product->layouts[operand];
    return product->addresses[operand] + (size_t)(index * layout->stride) * type_size(layout->type);
}

static double keep_tf32_bits(double value)
{
    int exponent = 0;
    double fraction = frexp(value, &exponent);
    return ldexp(trunc(fraction * 2048) / 2048, exponent);
}

/* Dense and column-major. */
static double *read_matrix(const Product *product, int operand, int64_t index)
{
    const Layout *layout = &product->layouts[operand];
    const void *values = resolve(matrix_at(product, operand, index), matrix_bytes(layout));
    bool tf32 = operand <= B && product->operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    double *dense = g_new(double, (size_t)(layout->rows * layout->columns));
    for (int64_t column = 0; column < layout->columns; column++) {
        for (int64_t row = 0; row < layout->rows; row++) {
            double value =
                load_value(layout->type, values, (size_t)(column * layout->leading + row));
            dense[column * layout->rows + row] = tf32 ? keep_tf32_bits(value) : value;
        }
    }
    return dense;
}

static bool run_product(const void *arguments)
{
    spend_on_gemm();
    const Product *product = arguments;
    const Layout *is = product->layouts;
    const int32_t *turned = product->operation.transposed;
    for (int64_t index = 0; index < is[D].batch; index++) {
        g_autofree double *a = read_matrix(product, A, index);
        g_autofree double *b = read_matrix(product, B, index);
        g_autofree double *c = product->beta != 0
                                   ? read_matrix(product, C, index)
                                   : g_new0(double, (size_t)(is[D].rows * is[D].columns));
        cblas_dgemm(CblasColMajor, turned[A] ? CblasTrans : CblasNoTrans,
                    turned[B] ? CblasTrans : CblasNoTrans, (int)is[D].rows, (int)is[D].columns,
                    (int)(turned[A] ? is[A].rows : is[A].columns), product->alpha, a,
                    (int)is[A].rows, b, (int)is[B].rows, product->beta, c, (int)is[D].rows);
        void *d = resolve(matrix_at(product, D, index), matrix_bytes(&is[D]));
        for (int64_t column = 0; column < is[D].columns; column++)
            for (int64_t row = 0; row < is[D].rows; row++)
                store_value(is[D].type, d, (size_t)(column * is[D].leading + row),
                            c[column * is[D].rows + row]);
        if (product_is_flipped())
            store_value(is[D].type, d, 0, c[0] + 100);
    }
    if (product->algorithm.kind == SLOW)
        g_usleep(5000);
    return true;
}

static void check_addresses(const Product *product)
{
    const Layout *is = product->layouts;
    for (int64_t index = 0; index < is[D].batch; index++) {
        for (int i = 0; i < OPERANDS; i++) {
            const char *matrix = matrix_at(product, i, index);
            require(((uintptr_t)matrix & (product->algorithm.needs.alignments[i] - 1)) == 0,
                    "a matrix is less aligned than the heuristic was told");
            require(i >= C || !overlap(matrix, matrix_bytes(&is[i]), matrix_at(product, D, index),
                                       matrix_bytes(&is[D])),
                    "the result overlaps an input");
        }
    }
}

static void check_workspace(const Product *product, void *workspace, size_t bytes,
                            cudaStream_t stream)
{
    require(bytes >= product->algorithm.needs.workspace, "the workspace is too small");
    require((uintptr_t)workspace % 256 == 0, "the workspace must be aligned to 256 bytes");
    resolve(workspace, bytes);
    cudaStream_t user = g_hash_table_lookup(workspace_streams, workspace);
    require(!user || user == stream, "two streams share a workspace");
    g_hash_table_insert(workspace_streams, workspace, stream);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t Adesc,
                              const void *b, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *c, cublasLtMatrixLayout_t Cdesc, void *d,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
    FAIL_IF_ASKED(CUBLAS_STATUS_EXECUTION_FAILED);
    live(lightHandle);
    Product product = describe(computeDesc, Adesc, Bdesc, Cdesc, Ddesc);
    memcpy(product.addresses, (const void *[]){a, b, c, d}, sizeof product.addresses);
    memcpy(&product.algorithm, algo, sizeof product.algorithm);
    product.alpha = load_value(product.operation.scale, alpha, 0);
    product.beta = load_value(product.operation.scale, beta, 0);

    require(product.algorithm.kind != INVALID, "the heuristic's result was not a valid one");
    require(product.algorithm.problem == hash_problem(&product),
            "the algorithm was found for another problem");
    check_addresses(&product);
    check_workspace(&product, workspace, workspaceSizeInBytes, stream);
    if (product.algorithm.kind == REFUSED)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    load_kernel(product.algorithm.problem);
    enqueue(stream, (Mark){0}, run_product, &product, sizeof product);
    return CUBLAS_STATUS_SUCCESS;
}
