#include "runner/job/scan.h"

#include "runner/drivers/share.h"
#include "runner/drivers/world.h"
#include "runner/job/mpi_lifetime.h"
#include "runner/job/soak.h"
#include "runner/machine/cpu_usage.h"
#include "runner/sweep/scan_plan.h"
#include "runner/watchdog/signals.h"
#include "store/base/intern.h"
#include "store/base/program.h"
#include "store/base/statistics.h"
#include "store/base/text.h"
#include "store/formats/nccl_log.h"
#include "store/formats/topology.h"

#include <string.h>

#define MAX_NAMED 8
#define STEADY_SPREAD 0.03

/* Events, with the place of a pair of hosts, around their first message in a round. */
#define FACT_CALLING "calling"
#define FACT_CALLED "called"

typedef struct {
    const Session *session;
    Logbook *book;  /* on rank 0 */
    ScanPlan *plan; /* likewise */
    GArray *peers;
    Soak *soak;
    bool is_repeating; /* the scan itself is complete */
    Prober prober;
} Scanning;

static bool add_switches(Run *run, const char *path, GPtrArray *hosts, GError **error)
{
    g_autoptr(GPtrArray) switches = topology_read(path, error);
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (guint h = 0; switches && h < hosts->len; h++) {
        for (guint s = 0; s < switches->len; s++) {
            if (!switch_has(switches->pdata[s], hosts->pdata[h]))
                continue;
            Fact fact =
                fact_new(FACT_REQUESTED, FACT_SWITCH, ((const Switch *)switches->pdata[s])->name);
            fact.host = hosts->pdata[h];
            run_add_fact(run, &fact);
        }
        if (!topology_leaf(switches, hosts->pdata[h]))
            g_ptr_array_add(missing, hosts->pdata[h]);
    }
    g_autofree char *list = text_list(missing, MAX_NAMED);
    if (missing->len)
        program_warn("'%s' lacks %s", path, list);
    return switches != NULL;
}

bool scan_begin(const ScanChoices *choices, Run *run, GError **error)
{
    g_auto(GStrv) names = share_all_texts(world_node_name());
    if (!run)
        return true;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (char **name = names; *name; name++)
        g_ptr_array_add(hosts, (gpointer)text_intern(*name));
    texts_sort_unique(hosts);
    if (hosts->len == 1)
        program_say(
            "with one host, a scan can compare only its devices and the links between them; that "
            "takes at least three ranks");
    Fact fact = fact_new(FACT_REQUESTED, FACT_SCAN, choices->text);
    run_add_fact(run, &fact);
    run->rounds = choices->rounds;
    return !choices->topology || add_switches(run, choices->topology, hosts, error);
}

/* Each rank's Endpoint, on rank 0. A GPU has nvidia-smi's index, unless ranks share one. */
static GArray *gather_seats(const Session *session)
{
    struct {
        char host[256];
        int device;
    } own = {.device = machine_gpu_index(session->machine)};
    g_strlcpy(own.host, world_node_name(), sizeof own.host);
    g_autoptr(GArray) neighbours = world_gather_on_host(&own.device, sizeof own.device);
    int equals = 0;
    for (guint i = 0; i < neighbours->len; i++)
        equals += g_array_index(neighbours, int, i) == own.device;
    if (world_any(own.device < 0 || equals > 1))
        own.device = world_placement().local_rank;
    g_autoptr(GArray) all = world_gather_items(&own, sizeof own);
    GArray *seats = g_array_new(FALSE, FALSE, sizeof(Endpoint));
    for (guint rank = 0; rank < all->len; rank++) {
        memcpy(&own, all->data + rank * sizeof own, sizeof own);
        g_array_append_vals(seats, &(Endpoint){text_intern(own.host), own.device}, 1);
    }
    return seats;
}

static bool record_event(const Scanning *scanning, Fact fact, const RunCase *run_case,
                         int64_t round, GError **error)
{
    fact.run_case = run_case;
    fact.round = round;
    return recorder_add_fact(scanning->book->recorder, &fact, error);
}

static bool record_details(const Scanning *scanning, const RunCase *run_case, int64_t round,
                           const ProbeResult *result, int rank, GError **error)
{
    g_autofree char *checks = g_strdup_printf("%" G_GINT64_FORMAT, result->checks);
    g_autofree char *wrong = g_strdup_printf("%" G_GINT64_FORMAT, result->wrong_checks);
    Fact fault = fact_new(FACT_EVENT, FACT_WRONG_CHECKS, wrong);
    fault.rank = rank;
    if (*result->throttle) {
        Fact throttle = fact_new(FACT_OBSERVED, "throttle", result->throttle);
        Endpoint ends[2];
        throttle.host = ends[place_parse(run_case->key.place, ends) - 1].host;
        if (!record_event(scanning, throttle, run_case, round, error))
            return false;
    }
    return (!result->checks || record_event(scanning, fact_new(FACT_EVENT, FACT_CHECKS, checks),
                                            run_case, round, error)) &&
           (!result->wrong_checks || record_event(scanning, fault, run_case, round, error)) &&
           (scanning->soak->wanted == 0 || soak_date(scanning->soak, run_case, round, error));
}

static bool record(const Scanning *scanning, const CaseKey *key, const ProbeResult *result,
                   int rank, bool is_disturbed, GError **error)
{
    RunCase *run_case = run_plan_interned_case(scanning->book->run, key);
    Measurement measurement = measurement_new(run_case->measurements->len, result->status,
                                              *result->reason ? result->reason : NULL);
    const int64_t *samples = result->count ? result->samples : NULL;
    if (samples && !measurement_summarise(&measurement, samples, result->count,
                                          key->ranks == 1 ? 1 : 0, error))
        return false;
    if (scanning->soak->wanted > 0 &&
        !soak_keeps(scanning->soak, run_case, &measurement, result->checks, result->wrong_checks) &&
        scanning->is_repeating)
        return true;
    return (!is_disturbed || record_event(scanning, fact_new(FACT_EVENT, FACT_DISTURBED, "cpu"),
                                          run_case, measurement.round, error)) &&
           recorder_add_measurement(scanning->book->recorder, run_case, &measurement, samples,
                                    error) &&
           record_details(scanning, run_case, measurement.round, result, rank, error);
}

static bool record_silence(const Scanning *scanning, int rank, GError **error)
{
    static const ProbeResult silence = {STATUS_TIMEOUT, .reason = "its rank stopped answering"};
    CaseKey key = scan_plan_key(scanning->plan, rank, rank, 0);
    Fact fact = fact_new(FACT_EVENT, FACT_SILENT, key.place);
    program_say("rank %d, at %s, stopped answering", rank, key.place);
    return record(scanning, &key, &silence, rank, false, error) &&
           recorder_add_fact(scanning->book->recorder, &fact, error);
}

static bool lacked_a_core(const GPtrArray *reports, int rank)
{
    const ProbeResult *first =
        reports->pdata[rank] ? g_bytes_get_data(reports->pdata[rank], NULL) : NULL;
    return first && first->lacked_a_core;
}

/* A link or a GPU sets an even pace, and a wait for a core matters only if it broke that. */
static bool is_steady(const ProbeResult *result)
{
    g_autoptr(GArray) times = values_new();
    for (int64_t i = 0; i < result->count; i++)
        values_add(times, (double)result->samples[i]);
    double median = values_median(times);
    return times->len > 2 &&
           robust_deviation(values_data(times), times->len) < STEADY_SPREAD * median;
}

static LoopEnd record_round(const Scanning *scanning, const GPtrArray *reports, GError **error)
{
    LoopEnd end = LOOP_FINISHED;
    for (int rank = 0; rank < (int)reports->len; rank++) {
        size_t size = 0;
        const char *data =
            reports->pdata[rank] ? g_bytes_get_data(reports->pdata[rank], &size) : NULL;
        if (!reports->pdata[rank] && !record_silence(scanning, rank, error))
            return LOOP_UNRECORDED;
        end = reports->pdata[rank] ? end : LOOP_RANK_LOST;
        for (size_t at = 0, index = 0; at < size; index++) {
            const ProbeResult *result = (const void *)(data + at);
            CaseKey key = scan_plan_key(scanning->plan, rank,
                                        g_array_index(scanning->peers, int, rank), (guint)index);
            bool is_disturbed =
                (lacked_a_core(reports, rank) ||
                 lacked_a_core(reports, g_array_index(scanning->peers, int, rank))) &&
                ((key.nodes == 1 && g_str_equal(key.device, "cpu")) || !is_steady(result));
            if (key.nodes > 1 && ((const ProbeResult *)(const void *)data)->crossed_by_nvlink) {
                g_autofree char *impl = g_strconcat(key.impl, ";via=nvlink", NULL);
                key.impl = intern(impl);
            }
            if (!record(scanning, &key, result, rank, is_disturbed, error))
                return LOOP_UNRECORDED;
            at += probe_result_size(result->count);
        }
    }
    return end;
}

static bool note_call(const Scanning *scanning, const char *name, int rank, GError **error)
{
    int peer = g_array_index(scanning->peers, int, rank);
    Fact fact = fact_new(FACT_EVENT, name, scan_plan_key(scanning->plan, rank, peer, 0).place);
    return recorder_add_fact(scanning->book->recorder, &fact, error);
}

/* MPI may end the whole job when it finds no way to a host. So hosts first meet one pair at a time,
 * and the journal tells which pair that was. */
static bool make_calls(Scanning *scanning, int number, GError **error)
{
    const int *nodes = world_nodes();
    g_autofree bool *has_met = g_new0(bool, (size_t)world_placement().nodes);
    bool ok = true;
    for (int rank = 0; rank < world_size(); rank++) {
        int peer = g_array_index(scanning->peers, int, rank);
        if (peer == NO_PEER || nodes[peer] == nodes[rank] || has_met[nodes[rank]])
            continue;
        has_met[nodes[rank]] = has_met[nodes[peer]] = true;
        watchdog_stage(scanning->session->watchdog, "calling the partners");
        ok = ok && (!scanning->book || note_call(scanning, FACT_CALLING, rank, error));
        world_barrier();
        if (world_rank() == rank || world_rank() == peer)
            prober_call(&scanning->prober, rank + peer - world_rank(), 2 * number);
        world_barrier();
        ok = ok && (!scanning->book || note_call(scanning, FACT_CALLED, rank, error));
    }
    return world_share_status(ok, error);
}

/* For each call that ended an earlier continuation. */
static bool record_fatal_calls(const Scanning *scanning, const ScanChoices *choices, GError **error)
{
    static const ProbeResult death = {STATUS_FAILED, .reason = "the job died as the two first met"};
    Run *run = scanning->book->run;
    g_autoptr(GPtrArray) calls = run_facts_named(run, NULL, FACT_CALLING);
    for (guint i = 0; i < calls->len; i++) {
        Fact fact = *(const Fact *)calls->pdata[i];
        fact.name = intern(FACT_CALLED);
        Endpoint ends[2];
        if (g_hash_table_contains(run->fact_index, &fact) || place_parse(fact.text, ends) != 2)
            continue;
        CaseKey key = choices->transfer;
        key.nodes = 2;
        key.bytes = g_array_index(choices->work.sizes, int64_t, 0);
        key.place = fact.text;
        ends[0].device = ends[1].device = WHOLE_HOST;
        Fact cut = fact_new(FACT_EVENT, FACT_SILENT, place_format(ends, 2));
        g_autoptr(GPtrArray) known = run_fact_texts(run, NULL, FACT_SILENT);
        if (!g_ptr_array_find(known, cut.text, NULL) &&
            !(record(scanning, &key, &death, NO_VALUE, false, error) &&
              recorder_add_fact(scanning->book->recorder, &cut, error)))
            return false;
    }
    return true;
}

static void describe_round(Machine *machine, ProbeResult *first, CpuSample start, CpuSample end)
{
    const char *throttle = machine_throttle(machine);
    first->lacked_a_core = end.waited - start.waited > DISTURBING_SHARE * (end.now - start.now);
    first->crossed_by_nvlink = machine_confirm(machine, NCCL_EFFECT_MNNVL);
    g_strlcpy(first->throttle, throttle ? throttle : "", sizeof first->throttle);
}

/* Only rank 0 hears the results, so its answer can differ from the other ranks'. */
static LoopEnd run_round(Scanning *scanning, int number, GError **error)
{
    Watchdog *watchdog = scanning->session->watchdog;
    int peer = g_array_index(scanning->peers, int, world_rank());
    watchdog_step(watchdog, NULL, NO_VALUE, "scanning");
    if (!world_any(scanning->is_repeating) && !make_calls(scanning, number, error))
        return LOOP_UNRECORDED;
    GByteArray *results = g_byte_array_new();
    CpuSample start = cpu_sample_take("", NULL);
    prober_run(&scanning->prober, peer, 2 * number + 1, results);
    CpuSample end = cpu_sample_take("", NULL);
    if (results->len)
        describe_round(scanning->session->machine, (void *)results->data, start, end);
    g_autoptr(GBytes) report = g_byte_array_free_to_bytes(results);
    watchdog_stage(watchdog, "waiting for the round to end");
    g_autoptr(GPtrArray) reports =
        world_gather_within(report, scanning->session->job->settings.timeout_seconds * 0.75);
    if (!reports)
        return LOOP_FINISHED;
    watchdog_chore(watchdog, CHORE_SAVING);
    return record_round(scanning, reports, error);
}

static void on_progress(const char *stage, void *watchdog)
{
    watchdog_stage(watchdog, stage);
}

/* A soak makes the scan's first rounds again and again, until its time is up. */
static const char *next_round(Scanning *scanning)
{
    if (scanning->is_repeating && soak_is_over(scanning->soak))
        return NULL;
    const char *purpose = scan_plan_next(scanning->plan, scanning->peers);
    if (purpose || scanning->soak->wanted == 0)
        return purpose;
    if (soak_is_over(scanning->soak)) {
        program_say("the scan outlasted --soak, and was finished");
        return NULL;
    }
    scanning->is_repeating = true;
    scan_plan_repeat(scanning->plan);
    return scan_plan_next(scanning->plan, scanning->peers);
}

static LoopEnd run_rounds(Scanning *scanning, GError **error)
{
    LoopEnd end = LOOP_FINISHED;
    for (int number = 1; end != LOOP_RANK_LOST; number++) {
        if (!world_share_status(end != LOOP_UNRECORDED, error))
            return LOOP_UNRECORDED;
        const char *purpose = scanning->plan ? next_round(scanning) : NULL;
        if (!purpose)
            g_array_set_size(scanning->peers, 0);
        share_array(scanning->peers);
        if (scanning->peers->len == 0)
            return LOOP_FINISHED;
        if (world_any(signals_received() != NULL))
            return LOOP_SIGNALLED;
        if (purpose && !scanning->is_repeating)
            program_say("round %d: %s", number, purpose);
        end = run_round(scanning, number, error);
        end = end != LOOP_UNRECORDED && soak_report(scanning->soak, end == LOOP_RANK_LOST, error)
                  ? end
                  : LOOP_UNRECORDED;
    }
    return end;
}

LoopEnd scan_run(const Session *session, const ScanChoices *choices, Engine *engine, Logbook *book,
                 GError **error)
{
    g_autoptr(GArray) seats = gather_seats(session);
    g_autoptr(GArray) peers = g_array_new(FALSE, FALSE, sizeof(int));
    if (book)
        program_say("%s the run '%s' in '%s': %s", book->resumed ? "resuming" : "scanning, as",
                    run_title(book->run), book->path, choices->text);
    const size_t places_of_a_rank = 12;
    g_auto(Soak) soak = soak_begin(book, places_of_a_rank * seats->len);
    Scanning scanning = {session,
                         book,
                         NULL,
                         peers,
                         &soak,
                         .prober = {engine, &choices->work,
                                    session->job->settings.timeout_seconds / 4, on_progress,
                                    .progress_data = session->watchdog}};
    if (!world_share_status(!book || record_fatal_calls(&scanning, choices, error), error))
        return LOOP_UNRECORDED;
    g_autoptr(ScanPlan) plan = scanning.plan =
        book ? scan_plan_new(choices, seats, book->run) : NULL;
    LoopEnd end = run_rounds(&scanning, error);
    watchdog_step(session->watchdog, NULL, NO_VALUE, "finishing");
    if (end < LOOP_RANK_LOST && !world_share_status(soak_report(&soak, true, error), error))
        end = LOOP_UNRECORDED;
    prober_clear(&scanning.prober);
    if (end != LOOP_RANK_LOST && world_any(scanning.prober.gave_up))
        mpi_forgo_end();
    return end;
}
