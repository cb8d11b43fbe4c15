/* SIGTERM, SIGINT and SIGUSR1 ask the job to stop. The handler only notes that: nothing is lost if
 * the process is killed before anyone looks. */
#pragma once

#include "store/base/error.h"

#define EXIT_STOPPED 3
#define STOPPED_BY_SIGNAL "stopped by a signal; --resume goes on with the rest"

bool signals_catch(GError **error);

/* "SIGTERM" and so on once one has arrived; else NULL. Any thread may ask. */
const char *signals_received(void);
