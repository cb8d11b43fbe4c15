/* A cluster of hosts, with STAND_IN_GPUS ranks on each, and the time that its work takes. The
 * runner's clock then moves only by that work, so a busy machine cannot blur it. */
#include "tests/gpu/stand_in/stand_in.h"

#include "tests/gpu/stand_in/nccl_choices.h"

#include <time.h>

#define HOSTS_IN_A_RACK 3
#define GEMM_US 1500
#define TRANSFER_BYTES 268435456.0 /* whatever is sent stands for this much */

static int64_t elapsed_ns;

static bool is_wired(const char *wiring)
{
    return g_strcmp0(g_getenv("STAND_IN_WIRING"), wiring) == 0;
}

static int host_of(int rank)
{
    return rank / setting("STAND_IN_GPUS", 8);
}

const char *runner_host_name(void) __asm__("__wrap_g_get_host_name");
const char *runner_host_name(void)
{
    return host_name();
}

const char *host_name(void)
{
    g_autofree char *name = g_strdup_printf("n%d", host_of(launcher_rank()));
    return is_wired(NULL) ? g_get_host_name() : g_intern_string(name);
}

int runner_clock(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");
int runner_clock(clockid_t clock, struct timespec *now)
{
    if (is_wired(NULL) || clock != CLOCK_MONOTONIC)
        return clock_gettime(clock, now);
    *now = (struct timespec){1 + elapsed_ns / 1000000000, elapsed_ns % 1000000000};
    return 0;
}

static void spend(double microseconds)
{
    elapsed_ns += (int64_t)(1000 * microseconds * g_random_double_range(0.995, 1.005));
}

void spend_on_gemm(void)
{
    spend(GEMM_US);
}

typedef struct {
    double gbs;
    const char *name; /* in NCCL's log */
} Route;

/* As in NCCL, two hosts of a rack meet over NVLink unless that is turned off. */
static Route route_to(int peer)
{
    int own = launcher_rank();
    int socket = setting("STAND_IN_GPUS", 8) / 2;
    int bad = setting("STAND_IN_BAD_ADAPTER", -1);
    if (host_of(own) == host_of(peer) && !is_wired("pcie"))
        return (Route){370, "P2P/CUMEM"};
    if (host_of(own) == host_of(peer))
        return own / socket == peer / socket ? (Route){24, "P2P/direct pointer"}
                                             : (Route){14, "SHM/direct/direct"};
    if (is_wired("racks") && setting("NCCL_MNNVL_ENABLE", 2) &&
        host_of(own) / HOSTS_IN_A_RACK == host_of(peer) / HOSTS_IN_A_RACK)
        return (Route){700, "P2P/MNNVL"};
    return (Route){own == bad || peer == bad ? 24 : 48, "NET/IB/0/GDRDMA"};
}

void log_route(int peer)
{
    if (is_wired(NULL))
        return;
    log_info("INIT", "Using network IB");
    log_info("INIT", "Channel 00/1 : 0[0] -> 1[0] via %s", route_to(peer).name);
}

void spend_on_transfer(int peer)
{
    spend(TRANSFER_BYTES / route_to(peer).gbs / 1e3);
}
