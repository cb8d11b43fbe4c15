/* One launch of ddlb-run, as far as it is known before MPI starts. Every rank has its own. */
#pragma once

#include "runner/config/config.h"
#include "runner/job/settings.h"
#include "runner/machine/launcher.h"
#include "runner/machine/machine.h"

typedef struct {
    int64_t started;
    GTimer *timer;
    Launcher launcher;
    Notes *notes;

    Options *options;
    Config *config;
    JobSettings settings;
    GArray *facts; /* Fact: the command line and the configuration's variables */
} Job;

Job *job_new(void);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

/* Reads the configuration that job->options names. Even after a failure, the settings have a
 * time-out and an output. */
bool job_configure(Job *job, GError **error);

/* Sets the configuration's variables, for which it may restart the program. */
bool job_set_variables(Job *job, char *const *argv, GError **error);

/* Says why nothing was measured, on stderr and for CloudAI on stdout. Returns EXIT_BAD_INPUT. */
int job_refuse(const Job *job, const GError *error);
