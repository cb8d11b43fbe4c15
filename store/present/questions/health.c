#include "store/present/answer.h"
#include "store/present/questions/fleet_words.h"
#include "store/present/shapes.h"
#include "store/present/wording.h"

#include <math.h>

#define MAX_REASON_LENGTH 160
#define MAX_HOSTS_LENGTH 60

static const char *const verdicts[HEALTH_COUNT] = {"failed", "impossible", "short", "good",
                                                   "unknown"};

static const char *const causes[][2] = {
    {"tcp_beside_infiniband",
     "NCCL used TCP sockets, and not the adapters. Check NCCL_IB_DISABLE, NCCL_IB_HCA and the "
     "network plug-in, and that the job can open /dev/infiniband."},
    {"gdr_off", "GPUDirect RDMA was off, so data for other hosts passed through host memory. Load "
                "nvidia-peermem, and check NCCL_NET_GDR_LEVEL."},
    {"adapters_unused",
     "NCCL found more adapters than it used. Check NCCL_IB_HCA and `nvidia-smi topo -m`."},
    {"nvlink_unused", "The GPUs of a host talked through host memory. Check NCCL_P2P_DISABLE, and "
                      "that each rank can see all of the host's GPUs."},
    {"nvls_unused",
     "NVLink SHARP was off. Check NCCL_NVLS_ENABLE, and that nvidia-fabricmanager runs."},
    {"link_down", "A port was not active. Look at `ibstat` and its cable."},
    {"link_slow", "A port ran below its rate. Look at `mlxlink` and its cable."},
    {"acs_on", "PCI bridges have ACS on, which sends traffic between devices through the CPU."},
};

static const char *const doubts[DOUBT_COUNT] = {
    [DOUBT_NO_TABLE] = "Speed can only be judged from a benchmark, so run all_reduce_perf or "
                       "ddlb-run on the same hosts.",
    [DOUBT_GPU] = "A job inside a host has no verdict unless its GPUs are of a known model, whose "
                  "name says how they are connected.",
    [DOUBT_NETWORK] = "A job on several hosts needs the adapters' rate. Give it with --network, as "
                      "in --network 8x400.",
    [DOUBT_RISING] = "The sizes stop too early to tell: the bandwidth may still be rising. Measure "
                     "up to 8 GiB or more.",
    [DOUBT_PRIMITIVE] = "Only all_reduce, all_gather and reduce_scatter over a whole job are "
                        "judged. Sound clusters differ too much in the others.",
    [DOUBT_UNFIT] =
        "There is no verdict where other processes disturbed a job, or its ranks shared a GPU.",
};

static const CaseKey *key_of(const JobHealth *job)
{
    return &job->best.run_case->key;
}

static char *job_describe(const JobHealth *job)
{
    CaseKey work =
        key_without(key_of(job), ~(Parts)(PART_PRIMITIVE | PART_RANKS | PART_NODES | PART_PARAMS));
    return case_key_name(&work, " ", ", ");
}

static GPtrArray *hosts_of(const JobHealth *job)
{
    return query_values(job->best.run, NULL, "host");
}

static char *place_describe(const JobHealth *job)
{
    g_autoptr(GPtrArray) hosts = hosts_of(job);
    g_autofree char *list =
        key_of(job)->place ? g_strdup(key_of(job)->place)
        : hosts->len       ? hosts_describe(hosts)
                           : g_path_get_basename(job->best.run->input ? job->best.run->input
                                                                      : run_title(job->best.run));
    return text_clip(list, MAX_HOSTS_LENGTH);
}

static char *sentence_of(const JobHealth *job)
{
    g_autofree char *work = job_describe(job);
    g_autofree char *place = place_describe(job);
    if (job->doubt == DOUBT_NO_TABLE)
        return g_strdup_printf("The log of %s has no table. NCCL's network was %s.", place,
                               run_values(job->best.run, "network"));
    if (isnan(job->busbw_gbs)) {
        g_autofree char *reason = text_clip(launch_reason(&job->best), MAX_REASON_LENGTH);
        return g_strdup_printf("On %s, %s went wrong (%s).", place, work, reason);
    }
    g_autofree char *reached = number_format(job->busbw_gbs, "GB/s");
    if (job->verdict == HEALTH_UNKNOWN)
        return g_strdup_printf("On %s, a job of %s reached %s.", place, work, reached);
    bool is_over = job->verdict == HEALTH_IMPOSSIBLE;
    g_autofree char *bound =
        number_format(is_over ? job->bounds.limit : job->bounds.expected, "GB/s");
    return g_strdup_printf(
        "On %s, a job of %s reached %s. With %s, %s %s.", place, work, reached, job->bounds.link,
        is_over ? "no job can reach more than" : "a healthy job reaches about", bound);
}

static char *headline_of(const Health *health)
{
    if (health->jobs->len == 0)
        return g_strdup("Nothing can be judged: it takes all_reduce, all_gather or reduce_scatter "
                        "on two ranks or more.");
    const JobHealth *worst = health->jobs->pdata[0];
    g_autofree char *sentence = sentence_of(worst);
    size_t judged = health->jobs->len - health->counts[HEALTH_UNKNOWN];
    size_t bad = judged - health->counts[HEALTH_GOOD];
    if (judged == 0)
        return g_strconcat(sentence, " ", doubts[worst->doubt], NULL);
    if (judged == 1)
        return g_strconcat(sentence, bad ? NULL : " That is sound.", NULL);
    g_autofree char *jobs = count_format(bad, "job");
    if (bad && bad == health->counts[HEALTH_FAILED])
        return g_strdup_printf("%s of %u failed. %s", jobs, health->jobs->len, sentence);
    return bad ? g_strdup_printf("%zu of the %zu results that can be judged %s not sound. %s", bad,
                                 judged, bad == 1 ? "is" : "are", sentence)
               : g_strdup_printf("All %zu results that can be judged are sound. The lowest: %s",
                                 judged, sentence);
}

static void tell_once(Answer *answer, FindingKind kind, const char *text)
{
    for (guint i = 0; i < answer->findings->len; i++)
        if (g_str_equal(((const Finding *)answer->findings->pdata[i])->text, text))
            return;
    if (!strstr(answer->headline, text))
        findings_add(answer->findings, kind, "%s", text);
}

static void explain(Answer *answer, const JobHealth *job)
{
    for (size_t i = 0; job->causes && i < G_N_ELEMENTS(causes); i++)
        if (g_ptr_array_find(job->causes, intern(causes[i][0]), NULL))
            tell_once(answer, FINDING_COMPONENT, causes[i][1]);
    if (job->doubt)
        tell_once(answer,
                  job->doubt == DOUBT_NETWORK || job->doubt == DOUBT_RISING ? FINDING_NEXT_STEP
                                                                            : FINDING_TRUST,
                  doubts[job->doubt]);
    if (job->verdict == HEALTH_SHORT && job->causes->len == 0)
        tell_once(answer, FINDING_NEXT_STEP,
                  "Nothing on record explains the shortfall. Run again with NCCL_DEBUG=INFO, or "
                  "start 'ddlb-run --check' and 'ddlb-run --scan' on the same hosts.");
    if (job->verdict == HEALTH_IMPOSSIBLE)
        tell_once(answer, FINDING_PATTERN,
                  "A result above the hard limit means that the hardware was misstated, that the "
                  "ranks were not one job, or that the work was not done.");
    if (job->verdict != HEALTH_GOOD || !job->bounds.crosses)
        return;
    if (job->bounds.presumes_sums)
        tell_once(answer, FINDING_WARNING,
                  "An all_reduce was faster than the adapters allow unless the switches do the "
                  "sums (SHARP). If yours do not, check the adapters' count and rate.");
    if (job->busbw_gbs > job->bounds.host_gbs)
        tell_once(answer, FINDING_TRUST,
                  "Bus bandwidth can exceed the adapters' rate. It counts what passes between "
                  "ranks, and on few hosts much of that stays inside a host.");
    tell_once(answer, FINDING_TRUST,
              "As hosts are added, bandwidth should level off a little under the adapters' rate. "
              "Hundreds of hosts can fall to half of it, and need larger sizes.");
}

static void add_row(Sheet *sheet, const JobHealth *job)
{
    g_autoptr(GPtrArray) hosts = hosts_of(job);
    const CaseKey *key = key_of(job);
    bool has_failed = job->verdict == HEALTH_FAILED;
    sheet_put(sheet, cell_text("primitive|", key->primitive), cell_count("ranks|", key->ranks),
              cell_count("nodes|", key->nodes), cell_text("place|", key->place),
              cell_json("hosts|", texts_to_json(hosts)), cell_text("run|", job->best.run->id),
              cell_text("verdict|", verdicts[has_failed ? HEALTH_UNKNOWN : job->verdict]),
              cell_flag("failed|", has_failed));
    sheet_add(sheet, job->verdict < HEALTH_GOOD, cell_text("|verdict", verdicts[job->verdict]),
              cell_take("|job", job_describe(job)), cell_take("|on", place_describe(job)),
              cell_real("busbw_gbs|reached", job->busbw_gbs),
              cell_real("expected_gbs|sound", job->bounds.expected),
              cell_real("limit_gbs|limit", job->bounds.limit),
              cell_text("link|set by", job->doubt == DOUBT_PRIMITIVE ? NULL : job->bounds.link),
              cell_json("causes|", job->causes ? texts_to_json(job->causes) : json_array()),
              cell_take("text|", sentence_of(job)));
}

static void add_test(Answer *answer, const JobHealth *job, Gate gate)
{
    bool is_bad = job->verdict < HEALTH_GOOD;
    TestState state = job->verdict == HEALTH_GOOD ? TEST_PASSED
                      : is_bad && gate & (job->verdict == HEALTH_SHORT ? GATE_SLOWER : GATE_FAILED)
                          ? TEST_FAILED
                          : TEST_SKIPPED;
    g_autofree char *work = job_describe(job);
    g_autofree char *place = place_describe(job);
    answer_add_test(answer,
                    (TestResult){g_strjoin(", ", work, place, run_title(job->best.run), NULL),
                                 state, verdicts[job->verdict], sentence_of(job)});
}

static void describe(const Analysis *analysis, Answer *answer)
{
    const Health *health = answer->result;
    answer->outcome = health_outcome(health, analysis);
    answer->title = g_strdup("health");
    answer->headline = headline_of(health);
    Sheet *sheet = answer_add_sheet(
        answer, FOR_ALL_TABLES,
        (Sheet){"health", "The best bus bandwidth of each job, in GB/s", .noun = "job"});
    bool told_implication = false;
    for (guint i = 0; i < health->jobs->len; i++) {
        const JobHealth *job = health->jobs->pdata[i];
        if (sheet)
            add_row(sheet, job);
        add_test(answer, job, analysis->gate);
        explain(answer, job);
        if (job->doubt != DOUBT_NETWORK || told_implication)
            continue;
        told_implication = true;
        g_autofree char *work = job_describe(job);
        double leaving = job->busbw_gbs * job->bounds.leaving;
        findings_add(
            answer->findings, FINDING_PATTERN,
            "In %s, at least %.3g GB/s left each host, which takes %.4g Gbit/s of adapters.", work,
            leaving, 8 * leaving);
    }
    static const Gauge jobs = {"health_jobs", "Jobs with the verdict"};
    for (HealthVerdict verdict = 0; verdict < HEALTH_COUNT; verdict++)
        answer_add_gauge(answer, (Reading){&jobs, "verdict", verdicts[verdict],
                                           (double)health->counts[verdict]});
    answer_add_shapes(answer, analysis);
    if (health->overrules_network)
        findings_add(
            answer->findings, FINDING_WARNING,
            "--network differs from the adapters that were observed, which are used in its place.");
    if (health->unfinished)
        answer_add_gap(answer, analysis, run_title(health->unfinished),
                       g_strdup_printf("Launch %s is unfinished", run_title(health->unfinished)));
}

const Presenter health_presenter = {
    .name = "health",
    .results_offset = offsetof(Analysis, healths),
    .describe = describe,
    .section = "Is it sound?",
    .lists_rows = true,
};
