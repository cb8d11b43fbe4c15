#include "store/workload/gpus.h"

#include "store/workload/dtypes.h"
#include "store/workload/metrics.h"

#include <math.h>

/* Data sheets assume a clock that a cool GPU can pass. */
#define BOOST 1.15
#define LEAST_PEAK_TFLOPS 125

/* The first that matches. */
// clang-format off
static const GpuModel models[] = {
    {"V100-SXM2",             "NVLink",  125, WIRING_SWITCH,   8, 150, 130, 0},
    {"A100-SXM4",             "NVLink",  312, WIRING_SWITCH,   5, 300, 230, 0},
    {"GH200",                 "NVLink",  989, WIRING_OPEN,     0, 450, 0, 0},
    {"H100 80GB HBM3|H200$",  "NVLink",  989, WIRING_SWITCH,   4, 450, 370, 480},
    {"H800$",                 "NVLink",  989, WIRING_SWITCH,   4, 200, 160, 215},
    {"GB[23]00",              "NVLink", 2500, WIRING_RACK,     2, 900, 650, 830},
    {"B[23]00",               "NVLink", 2250, WIRING_SWITCH,   2, 900, 650, 830},
    {"MI300X$|MI325X$",       "xGMI",   1307, WIRING_ONE_EACH, 2,  64, 320, 0},
};
// clang-format on

const GpuModel *gpu_model_of(const Run *run)
{
    static GRegex *patterns[G_N_ELEMENTS(models)];
    g_autoptr(GPtrArray) names = run_fact_texts(run, NULL, "gpu");
    for (size_t i = 0; names->len == 1 && i < G_N_ELEMENTS(models); i++)
        if (g_regex_match(regex_once(&patterns[i], models[i].pattern), names->pdata[0], 0, NULL))
            return strstr(names->pdata[0], "MIG") ? NULL : &models[i];
    return NULL;
}

double gpu_peak_tflops(const Run *run, const CaseKey *key)
{
    const GpuModel *model = gpu_model_of(run);
    int64_t bytes = dtype_bytes(key->dtype);
    return !model || bytes == NO_VALUE ? NAN : model->peak_tflops * (bytes == 1 ? 2 : 1);
}

bool gpu_is_outrun(const Run *run, const CaseKey *key, double time_us)
{
    double tflops = key->m == NO_VALUE ? NAN : metric_tflops(key, time_us);
    return tflops > LEAST_PEAK_TFLOPS && tflops > BOOST * gpu_peak_tflops(run, key);
}
