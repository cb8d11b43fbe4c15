#include "store/workload/overlap.h"

#include "store/base/statistics.h"
#include "store/workload/metrics.h"

#include <math.h>

/* No difference between two cases is trusted below this share of the longer one. */
#define LEAST_NOISE 0.02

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

References overlap_references(const Run *run, const CaseKey *key)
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

static Overlap overlap_against(References references, double time_us)
{
    double gemm_us = references.gemm ? run_case_time_us(references.gemm) : NAN;
    double serial_us = references.serial ? run_case_time_us(references.serial) : NAN;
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
    return overlap_against(overlap_references(run, key), time_us);
}

Overlap overlap_of_winner(const Run *run, const Winner *winner)
{
    References references = overlap_references(run, &winner->run_case->key);
    references.serial = winner->serial;
    return overlap_against(references, winner->time_us);
}

/* The key that all schedules for the same work share. */
static CaseKey work_of(const CaseKey *key)
{
    CaseKey work = *key;
    work.impl = case_order(key);
    return work;
}

static int compare_winners(gconstpointer first, gconstpointer second)
{
    const Winner *a = first;
    const Winner *b = second;
    CaseKey a_work = work_of(&a->run_case->key);
    CaseKey b_work = work_of(&b->run_case->key);
    int order = case_key_compare(&a_work, &b_work);
    if (order || a->time_us == b->time_us)
        return order ? order : case_key_compare(&a->run_case->key, &b->run_case->key);
    return a->time_us < b->time_us ? -1 : 1;
}

GArray *overlap_winners(const Run *run)
{
    g_autoptr(GArray) contenders = g_array_new(FALSE, FALSE, sizeof(Winner));
    for (guint i = 0; i < run->cases->len; i++) {
        const RunCase *run_case = run->cases->pdata[i];
        Winner contender = {run_case, case_order(&run_case->key), run_case_time_us(run_case), 0,
                            NULL};
        if (overlap_applies(&run_case->key) && !isnan(contender.time_us))
            g_array_append_val(contenders, contender);
    }
    g_array_sort(contenders, compare_winners);

    GArray *winners = g_array_new(FALSE, FALSE, sizeof(Winner));
    CaseKey last_work = case_key_blank();
    for (guint i = 0; i < contenders->len; i++) {
        const Winner *contender = &g_array_index(contenders, Winner, i);
        CaseKey work = work_of(&contender->run_case->key);
        if (winners->len == 0 || !case_key_equal(&work, &last_work))
            g_array_append_vals(winners, contender, 1);
        Winner *winner = &g_array_index(winners, Winner, winners->len - 1);
        winner->contenders++;
        if (!winner->serial && impl_role(contender->run_case->key.impl) == ROLE_SERIAL)
            winner->serial = contender->run_case;
        last_work = work;
    }
    return winners;
}
