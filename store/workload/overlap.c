#include "store/workload/overlap.h"

#include "store/base/statistics.h"
#include "store/workload/metrics.h"
#include "store/workload/primitives.h"

#include <math.h>

/* No difference between two cases is trusted below this share of the longer one. */
#define LEAST_NOISE 0.02

bool case_is_schedule(const CaseKey *key)
{
    Role role = impl_role(key->impl);
    return key->m != NO_VALUE && key->impl && primitive_multiplies(key->primitive) &&
           role != ROLE_GEMM && role != ROLE_TRANSFER;
}

bool case_compares_ranks(const CaseKey *key)
{
    return impl_role(key->impl) == ROLE_GEMM && !primitive_has_experts(key->primitive);
}

bool overlap_applies(const CaseKey *key)
{
    Role role = impl_role(key->impl);
    return key->m != NO_VALUE && (role == ROLE_SERIAL || role == ROLE_OVERLAPPED);
}

static const RunCase *find_timed(const Run *run, const CaseKey *like, const char *impl)
{
    CaseKey key = *like;
    key.impl = intern(impl);
    const RunCase *run_case = run_find_case(run, &key);
    return run_case && !isnan(run_case_time_us(run_case)) ? run_case : NULL;
}

static const RunCase *find_on_backend(const Run *run, const CaseKey *key, const char *name)
{
    g_autofree char *own = impl_option(key->impl, "backend");
    const char *const backends[] = {own, g_strcmp0(key->device, "cuda") == 0 ? "nccl" : "mpi"};
    const char *order = case_order(key);
    const RunCase *found = NULL;
    for (size_t i = own ? 0 : 1; !found && i < G_N_ELEMENTS(backends); i++) {
        g_autofree char *impl =
            g_strconcat(name, ";backend=", backends[i], order ? ";order=" : NULL, order, NULL);
        found = find_timed(run, key, impl);
    }
    return found;
}

static References overlap_references(const Run *run, const CaseKey *key)
{
    if (!overlap_applies(key))
        return (References){0};
    return (References){
        .gemm = find_timed(run, key, case_gemm_impl(key)),
        .serial = find_on_backend(run, key, IMPL_SERIAL),
    };
}

/* The squared standard error of a case's time, from the scatter of its rounds. */
static double squared_error(const RunCase *run_case)
{
    g_autofree double *times = g_new(double, run_case->measurements->len + 1);
    size_t count = 0;
    for (guint i = 0; i < run_case->measurements->len; i++) {
        times[count] = measurement_time_us(run_case_at(run_case, i));
        if (!isnan(times[count]))
            count++;
    }
    return count > 1 ? sum_of_squares(times, count) / (double)(count * (count - 1)) : 0;
}

Overlap overlap_from_times(References references, double gemm_us, double serial_us, double time_us)
{
    Overlap overlap = {
        .gemm_us = gemm_us,
        .exposed_us = time_us - gemm_us,
        .efficiency = NAN,
        .speedup = time_us > 0 ? serial_us / time_us : NAN,
    };
    if (references.gemm && references.serial) {
        double noise = 2 * sqrt(squared_error(references.gemm) + squared_error(references.serial));
        if (serial_us - gemm_us > MAX(noise, LEAST_NOISE * serial_us))
            overlap.efficiency = 1 - overlap.exposed_us / (serial_us - gemm_us);
    }
    return overlap;
}

Overlap overlap_of(const Run *run, const CaseKey *key, double time_us)
{
    References references = overlap_references(run, key);
    return overlap_from_times(references, references.gemm ? run_case_time_us(references.gemm) : NAN,
                              references.serial ? run_case_time_us(references.serial) : NAN,
                              time_us);
}
