/* Which GEMMs this GPU can run, and the Matmul that each has for the rest of the job. */
#include "runner/drivers/cuda/matmul.h"
#include "store/base/intern.h"

bool cuda_open_gemms(CudaDevice *cuda, GError **error)
{
    cuda->matmuls = g_hash_table_new_full(
        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)matmul_free);
    return cublaslt_load(&cuda->lt, error) &&
           cublaslt_check(&cuda->lt, cuda->lt.create(&cuda->lt_handle), "start cuBLASLt", error) &&
           cuda_check(cudaMalloc(&cuda->workspaces, QUEUE_COUNT * WORKSPACE_BYTES),
                      "allocate cuBLASLt's workspaces", error);
}

void cuda_close_gemms(CudaDevice *cuda)
{
    g_clear_pointer(&cuda->matmuls, g_hash_table_unref);
    g_clear_pointer(&cuda->lt_handle, cuda->lt.destroy);
    g_clear_pointer(&cuda->workspaces, cudaFree);
}

static bool require_capability(const CudaDevice *cuda, const char *type, int major, int minor,
                               GError **error)
{
    const struct cudaDeviceProp *gpu = &cuda->properties;
    return gpu->major > major || (gpu->major == major && gpu->minor >= minor) ||
           error_false(error, ERROR_UNSUPPORTED,
                       "%s needs a GPU of compute capability %d.%d, and '%s' has %d.%d", type,
                       major, minor, gpu->name, gpu->major, gpu->minor);
}

/* cuBLASLt would quietly multiply in float32 instead. */
static bool check_tf32(const CudaDevice *cuda, GError **error)
{
    if (g_strcmp0(g_getenv("NVIDIA_TF32_OVERRIDE"), "0") == 0)
        return error_false(error, ERROR_UNSUPPORTED,
                           "NVIDIA_TF32_OVERRIDE=0 turns tf32 off; unset it to measure that type");
    return require_capability(cuda, "tf32", 8, 0, error);
}

static bool check_float8(const CudaDevice *cuda, const Gemm *gemm, GError **error)
{
    if (!require_capability(cuda, "float8_e4m3", 8, 9, error))
        return false;
    if (gemm->k % 16 != 0 || gemm->n * (int64_t)element_size(gemm->output) % 16 != 0)
        return error_false(error, ERROR_UNSUPPORTED,
                           "float8_e4m3 needs each rank's k (%" G_GINT64_FORMAT
                           ") to be a multiple of 16, and n (%" G_GINT64_FORMAT ") of 8",
                           gemm->k, gemm->n);
    return true;
}

static bool check_gemm(const CudaDevice *cuda, const Gemm *gemm, GError **error)
{
    if (MAX(gemm->m, gemm->n) > INT32_MAX || MAX(gemm->k, gemm->batch) > INT32_MAX)
        return error_false(error, ERROR_UNSUPPORTED, "cuBLASLt takes no dimension above %d",
                           INT32_MAX);
    if (gemm->sm_margin >= cuda->properties.multiProcessorCount)
        return error_false(error, ERROR_UNSUPPORTED,
                           "sm_margin=%d leaves the GEMM none of the %d multiprocessors",
                           gemm->sm_margin, cuda->properties.multiProcessorCount);
    switch (gemm->input) {
    case ELEMENT_FLOAT8:
        return check_float8(cuda, gemm, error);
    case ELEMENT_BFLOAT16:
        return require_capability(cuda, "bfloat16", 8, 0, error);
    default:
        return !gemm->tf32 || check_tf32(cuda, error);
    }
}

/* All that a Matmul depends on. */
static GBytes *matmul_key(const Gemm *gemm, bool tune)
{
    Alignments aligned = gemm_alignments(gemm);
    const int64_t key[] = {
        gemm->input, gemm->output, gemm->tf32,       gemm->b_transposed, gemm->m,   gemm->n,
        gemm->k,     gemm->batch,  gemm->a_stride,   gemm->c_stride,     aligned.a, aligned.b,
        aligned.c,   tune,         gemm->concurrent, gemm->sm_margin,
    };
    return g_bytes_new(key, sizeof key);
}

static Matmul *choose_matmul(CudaDevice *cuda, const Gemm *gemm, bool tune, GError **error)
{
    if (!check_gemm(cuda, gemm, error))
        return NULL;
    g_autoptr(Matmul) matmul = matmul_new(cuda, gemm, tune ? MAX_CANDIDATES : 1, error);
    if (!matmul || (tune && !matmul_tune(cuda, matmul, gemm, error)))
        return NULL;
    return g_steal_pointer(&matmul);
}

bool cuda_prepare_gemm(Device *device, Gemm *gemm, bool tune, GError **error)
{
    CudaDevice *cuda = cuda_of(device);
    g_autoptr(GBytes) key = matmul_key(gemm, tune);
    Matmul *matmul = g_hash_table_lookup(cuda->matmuls, key);
    if (!matmul) {
        matmul = choose_matmul(cuda, gemm, tune, error);
        if (!matmul)
            return false;
        g_hash_table_insert(cuda->matmuls, g_steal_pointer(&key), matmul);
    }
    gemm->prepared = matmul;
    gemm->choice = matmul->choice;
    gemm->skipped =
        matmul->skipped_faulty ? intern("algorithm " G_STRINGIFY(FAULTY_ALGORITHM)) : NULL;
    return true;
}

/* A refusal in mid-plan leaves peers waiting, so it is a failure. */
bool cuda_gemm(Device *device, int queue, const Gemm *gemm, GError **error)
{
    if (matmul_enqueue(cuda_of(device), queue, gemm->prepared, gemm, error))
        return true;
    if (error && *error)
        (*error)->code = ERROR_SYSTEM;
    return false;
}

static bool is_set(const char *variable)
{
    return g_strcmp0(g_getenv(variable), "1") == 0;
}

const char *cuda_arithmetic_note(const Gemm *gemm)
{
    if (gemm->input == ELEMENT_FLOAT64 && is_set("CUBLAS_EMULATE_DOUBLE_PRECISION"))
        return "may be emulated in fixed point, by CUBLAS_EMULATE_DOUBLE_PRECISION";
    if (gemm->input != ELEMENT_FLOAT32 || gemm->tf32)
        return NULL;
    if (is_set("NVIDIA_TF32_OVERRIDE"))
        return "may be multiplied as TF32, by NVIDIA_TF32_OVERRIDE";
    return is_set("CUBLAS_EMULATE_SINGLE_PRECISION")
               ? "may be emulated in bfloat16, by CUBLAS_EMULATE_SINGLE_PRECISION"
               : NULL;
}
