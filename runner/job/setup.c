#include "runner/job/setup.h"

#include "runner/drivers/share.h"
#include "runner/drivers/world.h"
#include "runner/machine/facts.h"
#include "runner/sweep/order.h"

static bool choose_device(const Job *job, const char **device, GError **error)
{
    *device = job->settings.device;
    if (!g_str_equal(*device, "auto"))
        return true;
    g_autoptr(GError) lack = NULL;
    bool found = engine_finds_gpu(&lack);
    if (!world_any(found)) {
        *device = intern("cpu");
        notes_add(job->notes, "using the CPU, since there is no GPU: %s", lack->message);
        return true;
    }
    *device = intern("cuda");
    if (!found)
        error_set(error, ERROR_INPUT,
                  "other ranks have a GPU and this one does not (%s); give every rank one, or use "
                  "--device cpu",
                  lack->message);
    return world_agree(found, error);
}

/* A line for each option, but for those that may rightly name something of one host's. */
static char *list_options(const Job *job)
{
    GString *text = g_string_new(NULL);
    for (const OptionSpec *option = run_options; option->name; option++) {
        const char *name = option->name;
        if (!*name || g_strv_contains(NAMES("python", "adapter", "output", "label", "run"), name))
            continue;
        g_autofree char *values = g_strjoinv(",", (char **)options_values(job->options, name));
        g_string_append_printf(text, "%s %s%s\n", name,
                               options_given(job->options, name) ? "=" : "",
                               g_strdelimit(values, "\n", ' '));
    }
    const JobSettings *settings = &job->settings;
    g_string_append_printf(text, "rounds %" G_GINT64_FORMAT "\ntimeout %g\n", settings->rounds,
                           settings->timeout_seconds);
    return g_string_free(text, FALSE);
}

bool setup_check_options(const Job *job, GError **error)
{
    g_autofree char *text = list_options(job);
    g_auto(GStrv) own = g_strsplit(text, "\n", -1);
    g_auto(GStrv) first = g_strsplit(share_text(text), "\n", -1);
    size_t line = 0;
    while (own[line] && g_strcmp0(own[line], first[line]) == 0)
        line++;
    return world_agree(!own[line] ||
                           error_false(error, ERROR_INPUT,
                                       "its --%.*s differs from rank 0's; give every rank the same "
                                       "options and files",
                                       (int)strcspn(own[line], " "), own[line]),
                       error);
}

bool setup_choose_target(Session *session, GError **error)
{
    watchdog_stage(session->watchdog, "choosing the device");
    session->target.ranks = world_size();
    session->target.nodes = world_placement().nodes;
    session->target.nodes_by_rank = world_nodes();
    const char *wish = session->job->settings.device;
    bool alike = share_text(wish) == wish ||
                 error_false(error, ERROR_INPUT,
                             "the ranks were given different devices; if you set DDLB_DEVICE, pass "
                             "it on with mpirun -x, or use --device");
    return world_agree(alike, error) && choose_device(session->job, &session->target.device, error);
}

/* Falling back to the CPU must not put MPI's times under a name that says NCCL. */
static bool check_backends(const Session *session, const Sweep *sweep, GError **error)
{
    if (!g_str_equal(session->job->settings.device, "auto") ||
        !g_str_equal(session->target.device, "cpu"))
        return true;
    for (guint i = 0; i < sweep->cases->len; i++)
        if (sweep_case(sweep, i)->gpu_spelling)
            return error_false(error, ERROR_INPUT,
                               "'%s' names a GPU back end, and there is no GPU; add --device cpu "
                               "to run its schedule over MPI",
                               sweep_case(sweep, i)->gpu_spelling);
    return true;
}

Sweep *setup_make_sweep(const Session *session, GError **error)
{
    const Job *job = session->job;
    watchdog_stage(session->watchdog, "expanding the sweep");
    g_autoptr(Sweep) sweep = sweep_new(job->config, &session->target, job->notes, error);
    if (!world_agree(sweep && check_backends(session, sweep, error) &&
                         order_check_size(sweep, job->settings.rounds, error),
                     error) ||
        !sweep)
        return NULL;

    for (guint i = 0; job->settings.soak_seconds > 0 && i < sweep->cases->len; i++)
        if (!sweep_case(sweep, i)->effort.validate) {
            error_set(error, ERROR_INPUT,
                      "--soak checks every result, but the configuration turns validation off");
            return NULL;
        }
    g_autofree char *checksum = sweep_checksum(sweep);
    bool alike = g_str_equal(share_text(checksum), checksum) ||
                 error_false(error, ERROR_INPUT,
                             "its sweep differs from rank 0's; give every rank the same options "
                             "and files");
    return world_agree(alike, error) ? g_steal_pointer(&sweep) : NULL;
}

static void on_progress(const char *stage, void *data)
{
    const Session *session = data;
    watchdog_stage(session->watchdog, stage);
    machine_enter_stage(session->machine, stage);
}

static bool confirm(const char *promise, void *session)
{
    return machine_confirm(((const Session *)session)->machine, promise);
}

static void explain_missing_gpu(const JobSettings *settings, GError **error)
{
    g_autoptr(GError) lack = NULL;
    if (!g_str_equal(settings->device, "cuda") || engine_finds_gpu(&lack))
        return;
    g_clear_error(error);
    error_set(error, ERROR_INPUT,
              "%s asks for cuda, and there is no GPU (%s); to measure on the CPU, use --device cpu",
              settings->device_origin, lack->message);
}

Engine *setup_open_engine(const Session *session, TraceFile *trace, GError **error)
{
    watchdog_stage(session->watchdog, "opening the device");
    const EngineSettings settings = {
        .device = session->target.device,
        .share_gpu = session->job->settings.share_gpu,
        .on_trace = trace_file_add,
        .trace = trace,
        .on_progress = on_progress,
        .confirm = confirm,
        .progress_data = (void *)session,
    };
    Engine *engine = engine_open(&settings, error);
    if (!engine)
        explain_missing_gpu(&session->job->settings, error);
    return engine;
}

Adapters *setup_open_adapters(const Session *session, const Sweep *sweep, Engine *engine,
                              GError **error)
{
    const Request *job = session->job->config->job;
    const char *python = request_text(job, "python");
    python = python ? python : text_intern(g_getenv("DDLB_PYTHON"));
    g_autoptr(GArray) own = facts_new();
    engine_describe(engine, own);
    const char *threads = facts_text(own, "blas_threads");
    const WorkerSettings settings = {
        .python = python ? python : "python3",
        .threads = threads ? threads : "1",
        .patience_seconds = session->job->settings.timeout_seconds,
        .device = engine_device(engine),
        .on_progress = on_progress,
        .progress_data = (void *)session,
    };
    g_autoptr(GArray) facts = facts_new();
    Adapters *adapters =
        adapters_open(sweep, request_find(job, "adapter"), engine, &settings, facts, error);
    machine_add_rank_facts(session->machine, facts);
    return adapters;
}

static void add_finding(GArray *facts, const char *kind, const char *text)
{
    Fact finding = fact_new(FACT_WARNING, kind, text);
    if (world_rank() == 0)
        g_array_append_val(facts, finding);
}

GArray *setup_describe_machine(const Session *session, Engine *engine, bool *connected)
{
    watchdog_stage(session->watchdog, "connecting");
    g_autoptr(GError) problem = NULL;
    *connected = session->job->settings.scan || engine_connect(engine, &problem);
    watchdog_stage(session->watchdog, "describing the hosts");
    GArray *facts = machine_describe(session->machine, engine);
    if (!*connected)
        add_finding(facts, "connection", problem->message);
    g_autofree char *mismatch = config_node_mismatch(session->job->config, session->target.nodes);
    if (mismatch)
        add_finding(facts, "num_nodes", mismatch);
    return facts;
}
