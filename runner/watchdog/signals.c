#include "runner/watchdog/signals.h"

#include <signal.h>
#include <stdatomic.h>

static const struct {
    int number;
    const char *name;
} stop_signals[] = {{SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"}, {SIGUSR1, "SIGUSR1"}};

static atomic_int received;

static void note_signal(int number)
{
    received = number;
}

bool signals_catch(GError **error)
{
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        if (sigaction(stop_signals[i].number, &action, NULL) != 0)
            return error_errno(error, "catch", stop_signals[i].name);
    return true;
}

const char *signals_received(void)
{
    int number = received;
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        if (stop_signals[i].number == number)
            return stop_signals[i].name;
    return NULL;
}
