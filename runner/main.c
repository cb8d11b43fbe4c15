/* ddlb-run: configuration -> cases -> measurements -> a store and a table. */
#include "runner/drivers/world.h"
#include "runner/job/benchmark.h"
#include "runner/job/check.h"
#include "runner/job/mpi_lifetime.h"
#include "runner/job/preview.h"
#include "runner/watchdog/signals.h"
#include "store/base/program.h"

#include <unistd.h>

/* `error` may already be set: bad input waits for MPI, so that one rank speaks for all. */
static int run_session(Session *session, GError **error)
{
    const Job *job = session->job;
    watchdog_meet(session->watchdog);
    bool ok = !*error && launcher_check(&job->launcher, world_size(), job->notes, error);
    int status = EXIT_BAD_INPUT;
    ok = world_agree(ok, error) && setup_check_options(job, error);
    world_avoid_links(!ok || job->settings.scan);
    ok = ok && setup_choose_target(session, error) &&
         (job->settings.check ? check_job : benchmark_job)(session, &status, error);

    /* Tasks that MPI failed to join all have rank 0. */
    bool speaks = world_size() > 1 ? world_rank() == 0 : job->launcher.task == 0;
    return !ok && speaks ? job_refuse(job, *error) : status;
}

static int run_under_mpi(const Job *job, GError **error)
{
    g_autoptr(Machine) machine = machine_new();
    g_autoptr(Watchdog) watchdog = watchdog_start(job->settings.timeout_seconds,
                                                  job->settings.output, &job->launcher, machine);
    g_autoptr(GError) failure = NULL;
    if (!mpi_start(&failure))
        return job_refuse(job, failure);

    world_avoid_links(true); /* until all are known to agree on whether this is a scan */
    Session session = {.job = job, .machine = machine, .watchdog = watchdog};
    int status = run_session(&session, error);
    watchdog_step(watchdog, NULL, NO_VALUE, "ending MPI");
    mpi_end(status);
    return status;
}

int main(int argc, char **argv)
{
    (void)argc;
    program_start("ddlb-run");
    if (launcher_terminal_width(STDOUT_FILENO) == 0)
        g_setenv("NO_COLOR", "1", TRUE);
    g_autoptr(Job) job = job_new();
    g_autoptr(GError) error = NULL;

    job->options = options_parse(&run_command, argv, &error);
    if (job->options && preview_is_wanted(job->options)) {
        bool ok = job->launcher.task != 0 || preview_print(job, &error);
        return ok ? program_finish(EXIT_SUCCESS) : job_refuse(job, error);
    }
    bool ok = job->options && preview_check_unused(job->options, &error) &&
              job_configure(job, &error) && job_set_variables(job, argv, &error) &&
              signals_catch(&error);
    if (!ok && job->launcher.tasks == 1)
        return job_refuse(job, error);
    return program_finish(run_under_mpi(job, &error));
}
