#include "store/workload/known_facts.h"

#include "store/base/secrets.h"
#include "store/base/text.h"

#include <glib.h>

/* Every version is of the stack too. */
static const struct {
    const char *name;
    unsigned traits;
} known[] = {
    {"host", FACT_IS_HEADLINE},
    {"cpu", FACT_IS_HEADLINE},
    {"driver_version", FACT_IS_HEADLINE},
    {"cuda_version", FACT_IS_HEADLINE},
    {"nccl_version", FACT_IS_HEADLINE},
    {"mpi_version", FACT_IS_HEADLINE},
    {"blas_version", FACT_IS_HEADLINE},
    {"benchmark_version", FACT_IS_HEADLINE},
    {"torch_version", FACT_IS_HEADLINE},
    {"jax_version", FACT_IS_HEADLINE},
    {"network", FACT_IS_HEADLINE},
    {"gdr", FACT_IS_HEADLINE},
    {"virtualization", FACT_IS_HEADLINE},
    {"gpu", FACT_IS_HEADLINE | FACT_IS_STACK},
    {"kernel", FACT_IS_STACK},
    {"soak", FACT_IS_OPTION},
    {"library", FACT_IS_STACK},
    {"nccl_plugin", FACT_IS_STACK},
    {"nccl_tuner", FACT_IS_STACK},
    {"accelerator", FACT_IS_STACK},
    {"unalign", FACT_IS_OPTION},
    {"local_register", FACT_IS_OPTION},
    {"device_implementation", FACT_IS_OPTION},
    {"device_cta_count", FACT_IS_OPTION},
    {"cta_policy", FACT_IS_OPTION},
    {"blas_core", FACT_IS_STACK},
    {"blas_threads", FACT_IS_STACK},
    {"mpi_components", FACT_IS_STACK},
    {"cpu_affinity", FACT_IS_VOLATILE},
    {"core_affinity", FACT_IS_VOLATILE},
    {"numa_affinity", FACT_IS_VOLATILE},
    {"nccl_adapter_used", FACT_IS_VOLATILE},
    {"gpu_uuid", FACT_IS_VOLATILE},
    {"gpu_pci", FACT_IS_VOLATILE},
    {"gpu_numa_node", FACT_IS_VOLATILE},
    {"slurm_job", FACT_IS_VOLATILE},
    {"slurm_step", FACT_IS_VOLATILE},
    {"slurm_array_task", FACT_IS_VOLATILE},
    {"slurm_restarts", FACT_IS_VOLATILE},
    {"slurm_nodes", FACT_IS_VOLATILE},
    {"slurm_job_name", FACT_IS_VOLATILE},
    {"CUDA_VISIBLE_DEVICES", FACT_IS_VOLATILE},
    {"NCCL_DEBUG_FILE", FACT_IS_VOLATILE},
    {"NCCL_COMM_ID", FACT_IS_VOLATILE},
    {"NCCL_HOSTID", FACT_IS_VOLATILE},
    {"throttle_clock_mhz", FACT_IS_VOLATILE},
    {"requested_impl", FACT_IS_VOLATILE},
    {"extra_env_vars", FACT_IS_VOLATILE}, /* each is also a fact under its own name */
    {"switch", FACT_IS_VOLATILE},
    {"test_id", FACT_IS_VOLATILE},
    {"expert_tokens", FACT_IS_VOLATILE},
    {"routing_imbalance", FACT_IS_VOLATILE},
    {"busiest_rank", FACT_IS_VOLATILE},
    {"remote_bytes", FACT_IS_VOLATILE},
    {"model_omits", FACT_IS_VOLATILE},
    {"model_routing", FACT_IS_VOLATILE},
    {"model_gemm", FACT_IS_VOLATILE},
    {"model_tokens", FACT_IS_VOLATILE},
    {"source", FACT_IS_VOLATILE},
};

bool fact_has_trait(const char *name, FactTrait trait)
{
    unsigned traits = fact_is_version(name) ? FACT_IS_STACK : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_equal(known[i].name, name))
            traits |= known[i].traits;
    return traits & trait;
}

bool fact_is_variable(const char *name)
{
    return g_ascii_isupper(*name) || fact_has_trait(name, FACT_IS_OPTION);
}

bool fact_is_version(const char *name)
{
    return g_str_has_suffix(name, "_version");
}

#define LIBRARY_PREFIXES                                                                           \
    "(NCCL|UCX|UCC|OMPI_MCA|PRTE_MCA|SHARP|HCOLL|CUDA|CUBLAS|CUBLASLT|FI|OFI_NCCL|RCCL|OPENBLAS|"  \
    "GOTO|XLA|TORCH_NCCL|NVTE|NVFUSER(?!_MASTER)|"                                                 \
    "OMP|NVIDIA_TF32|TORCH_ALLOW_TF32|MPICH|MPIR_CVAR|I_MPI|MV2|MVP)_"

/* What mpirun and srun tell each rank: addresses, a key, and numbers that differ every time. */
#define LAUNCHER_VARIABLES                                                                         \
    "OMPI_MCA_(orte_|ess(_base_|$)|pmix$|(plm|ras|rml|routed|grpcomm)(_|$)|initial_wdir|"          \
    "num_procs|cpu_type|mpi_oversubscribe|PREFIXES|shmem_RUNTIME_QUERY_hint|mca_base_env|"         \
    "mca_base_param_file_path)|"                                                                   \
    "PRTE_MCA_(ess|plm|ras|rml|routed|grpcomm|prte_|schizo)|"                                      \
    "\\w+_INTERFACE_HOSTNAME|M(V2|VP)_(COMM_WORLD|NUM_NODES)|I_MPI_(INFO_|HYDRA_UUID|MPIRUN|PIN_(" \
    "INFO|MAP|UNIT))"

bool setting_is_stored(const char *name)
{
    static GRegex *stored;
    return g_regex_match(
               regex_once(&stored, "^(?!" LAUNCHER_VARIABLES ")" LIBRARY_PREFIXES "\\w+$"), name, 0,
               NULL) &&
           !secret_is_named(name);
}
