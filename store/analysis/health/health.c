#include "store/analysis/health/health.h"

#include "store/analysis/launches/nights.h"
#include "store/analysis/launches/selection.h"
#include "store/workload/metrics.h"

#include <math.h>

/* Smaller messages measure latency. A large job needs a large share for each rank, unless it is so
 * slow that no algorithm could account for it. */
#define LEAST_BYTES (32 << 20)
#define LEAST_BYTES_A_RANK (8 << 20)
#define LEAST_LONE_BYTES (1 << 30)
#define GROSS_SHORTFALL 0.4

/* For rounding, and for clocks. */
#define LIMIT_TOLERANCE 1.05

static void job_free(gpointer data)
{
    g_clear_pointer(&((JobHealth *)data)->causes, g_ptr_array_unref);
    g_free(data);
}

void health_free(Health *health)
{
    g_ptr_array_unref(health->jobs);
    g_free(health);
}

static double busbw_of(const Launch *launch)
{
    return metric_busbw_gbs(&launch->run_case->key, launch->time_us);
}

static const Launch *best_up_to(const GArray *launches, int64_t bytes)
{
    const Launch *best = NULL;
    for (guint i = 0; i < launches->len; i++) {
        const Launch *each = &g_array_index(launches, Launch, i);
        int64_t size = each->run_case->key.bytes;
        if (busbw_of(each) > 0 && size <= bytes &&
            (!best || size > best->run_case->key.bytes ||
             (size == best->run_case->key.bytes && each->time_us < best->time_us)))
            best = each;
    }
    return best;
}

/* Time is a latency plus a cost for each byte, and the second alone limits ever larger sizes. */
static void follow_curve(JobHealth *job, const GArray *launches)
{
    const Launch *last = best_up_to(launches, INT64_MAX);
    job->largest = last ? last->run_case->key.bytes : 0;
    const Launch *earlier = best_up_to(launches, job->largest / 3 * 2);
    if (!last || !earlier)
        return;
    CaseKey added = last->run_case->key;
    added.bytes -= earlier->run_case->key.bytes;
    double took = last->time_us - earlier->time_us;
    job->final_gbs = took > 0 ? metric_busbw_gbs(&added, took) : INFINITY;
}

static bool has_flattened(const JobHealth *job)
{
    const CaseKey *key = &job->best.run_case->key;
    bool is_large = job->largest / key->ranks >= LEAST_BYTES_A_RANK;
    double final =
        isnan(job->final_gbs) && job->largest >= LEAST_LONE_BYTES ? job->busbw_gbs : job->final_gbs;
    double bar = job->bounds.least * (is_large ? 1 : GROSS_SHORTFALL);
    return job->largest >= LEAST_BYTES && final < bar && job->busbw_gbs < bar;
}

static Doubt doubt_of(const JobHealth *job)
{
    const CaseKey *key = &job->best.run_case->key;
    const Bounds *bounds = &job->bounds;
    if (!g_strv_contains(NAMES("all_reduce", "all_gather", "reduce_scatter"), key->primitive) ||
        key->params)
        return DOUBT_PRIMITIVE;
    if (isnan(bounds->least))
        return bounds->crosses ? DOUBT_NETWORK : DOUBT_GPU;
    if (job->best.use == USE_FOR_SHOW)
        return DOUBT_UNFIT;
    if (job->busbw_gbs >= bounds->least)
        return DOUBT_NONE;
    return job->best.use == USE_AS_BOUND                                            ? DOUBT_UNFIT
           : !has_flattened(job)                                                    ? DOUBT_RISING
           : bounds->is_capped && !run_observed(job->best.run, "network", "Socket") ? DOUBT_GPU
                                                                                    : DOUBT_NONE;
}

static void judge(JobHealth *job, HostAdapters stated)
{
    const CaseKey *key = &job->best.run_case->key;
    if (key->ranks < 2 || key->nodes < 1 ||
        (key->nodes == 1 && g_strcmp0(key->device, "cpu") == 0)) {
        job->doubt = DOUBT_GPU;
        return;
    }
    job->bounds = bounds_of(job->best.run, key, stated, job->busbw_gbs);
    job->doubt = doubt_of(job);
    if (job->doubt == DOUBT_PRIMITIVE)
        job->bounds.expected = job->bounds.limit = NAN;
    if (job->doubt)
        return;
    job->verdict = job->busbw_gbs > LIMIT_TOLERANCE * job->bounds.limit ? HEALTH_IMPOSSIBLE
                   : job->busbw_gbs < job->bounds.least                 ? HEALTH_SHORT
                                                                        : HEALTH_GOOD;
    if (job->verdict == HEALTH_SHORT)
        job->causes = shortfall_causes(job->best.run, key, &job->bounds);
}

/* NULL for what has neither a bandwidth nor a fault, and for a scan's many probes. */
static JobHealth *job_of(const GArray *launches, HostAdapters stated)
{
    JobHealth job = {.verdict = HEALTH_UNKNOWN,
                     .busbw_gbs = NAN,
                     .final_gbs = NAN,
                     .bounds = {NAN, NAN, NAN, .host_gbs = NAN, .leaving = NAN}};
    for (guint i = 0; i < launches->len; i++) {
        const Launch *each = &g_array_index(launches, Launch, i);
        if (each->use == USE_AS_FAULT) {
            job.best = *each;
            job.busbw_gbs = NAN;
            job.verdict = each->cause ? HEALTH_FAILED : HEALTH_IMPOSSIBLE;
            return g_memdup2(&job, sizeof job);
        }
        if (each->state == LAUNCH_UNSUPPORTED && g_str_equal(each->run->origin, "log")) {
            job.best = *each;
            job.doubt = DOUBT_NO_TABLE;
            job.bounds.crosses = run_observed(each->run, "nccl_transport", "NET");
            job.causes = shortfall_causes(each->run, &each->run_case->key, &job.bounds);
            if (stated.count == 0)
                g_ptr_array_remove(job.causes, (gpointer)intern("tcp_beside_infiniband"));
            return g_memdup2(&job, sizeof job);
        }
        if (each->run_case->key.bytes > 0 && busbw_of(each) > fmax(job.busbw_gbs, 0)) {
            job.best = *each;
            job.busbw_gbs = busbw_of(each);
        }
    }
    if (!job.best.run)
        return NULL;
    follow_curve(&job, launches);
    judge(&job, stated);
    return job.doubt == DOUBT_PRIMITIVE && job.best.run_case->key.place
               ? NULL
               : g_memdup2(&job, sizeof job);
}

/* Unlike back ends are unlike jobs, but nccl-tests' two placements are one. */
static const char *job_name(const Run *run, const CaseKey *key, const char *hosts)
{
    CaseKey job = key_without(key, PARTS_SIZE | PART_DTYPE | PART_METHOD |
                                       (g_str_equal(run->origin, "ddlb-run") ? 0 : PART_IMPL));
    g_autofree char *work = case_key_name(&job, " ", " ");
    g_autofree char *name = g_strjoin("\n", run->cluster, work, hosts ? hosts : run->id, NULL);
    return intern(name);
}

static bool is_superseded(GHashTable *newest, const char *name, const Run *run)
{
    const Run *newer = g_hash_table_lookup(newest, name);
    if (!newer)
        g_hash_table_insert(newest, (gpointer)name, (gpointer)run);
    return newer && run->started != NO_VALUE && !night_continues(newer, newer, run);
}

static void add_run(Health *health, const SelectedRun *selected, GHashTable *newest,
                    HostAdapters stated)
{
    const Run *run = selected->run;
    const char *hosts = run_values(run, "host");
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < selected->cases->len; i++) {
        const RunCase *run_case = selected->cases->pdata[i];
        const char *name = job_name(run, &run_case->key, hosts);
        if (is_superseded(newest, name, run))
            continue;
        if (!g_hash_table_contains(by_name, name)) {
            g_ptr_array_add(jobs, g_array_new(FALSE, FALSE, sizeof(Launch)));
            g_hash_table_insert(by_name, (gpointer)name, jobs->pdata[jobs->len - 1]);
        }
        Launch launch = launch_new(run, run_case, hosts, QUESTION_HEALTH);
        g_array_append_val((GArray *)g_hash_table_lookup(by_name, name), launch);
        health->unfinished = launch.use == USE_AFTER_RERUN ? run : health->unfinished;
    }
    for (guint i = 0; i < jobs->len; i++) {
        JobHealth *job = job_of(jobs->pdata[i], stated);
        if (!job)
            continue;
        g_ptr_array_add(health->jobs, job);
        health->counts[job->verdict]++;
        health->lacks_table |= job->doubt == DOUBT_NO_TABLE;
        health->overrules_network |= job->bounds.overrules;
    }
}

static int worst_first(gconstpointer first, gconstpointer second)
{
    const JobHealth *a = *(JobHealth *const *)first;
    const JobHealth *b = *(JobHealth *const *)second;
    int order = a->verdict != b->verdict ? (int)a->verdict - (int)b->verdict
                                         : (int)a->doubt - (int)b->doubt;
    double shares[] = {fmax(a->busbw_gbs / a->bounds.expected, 0),
                       fmax(b->busbw_gbs / b->bounds.expected, 0)};
    return order ? order : (shares[0] > shares[1]) - (shares[0] < shares[1]);
}

Health *health_new(const GPtrArray *runs, HostAdapters stated)
{
    Health *health = g_new0(Health, 1);
    health->jobs = g_ptr_array_new_with_free_func(job_free);
    g_autoptr(GHashTable) newest = g_hash_table_new(NULL, NULL);
    for (guint i = runs->len; i-- > 0;)
        add_run(health, runs->pdata[i], newest, stated);
    g_ptr_array_sort(health->jobs, worst_first);
    return health;
}
