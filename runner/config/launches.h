/* Variables are set once, before any library starts. So a list in extra_env_vars, or tests whose
 * variables differ, need several launches. */
#pragma once

#include "runner/config/config.h"

#define MAX_LAUNCHES 10000

typedef struct {
    GPtrArray *test_ids; /* interned; empty when it runs every test */
    GPtrArray *choices;  /* char *: "NAME=VALUE" for each variable that has a list */
} ConfigLaunch;

/* ConfigLaunch: at least one. The array frees them. */
GPtrArray *launches_needed(const Config *config, GError **error);

/* The shell command of one of several launches: these options, with the launch's choices made and
 * its results kept apart from the others'. The caller frees it. */
char *launch_command(const ConfigLaunch *launch, size_t number, const Options *options,
                     const Request *job);

/* The words as a shell would need them, quoting only where it must. The caller frees it. */
char *shell_join(const char *const *words);
