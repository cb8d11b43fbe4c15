/* The rules and lines are those of enqueue.cc, register/coll_reg.cc and graph/tuning.cc in 2.28. */
#include "tests/gpu/stand_in/nccl_choices.h"

#include <nccl.h>
#include <stdio.h>

/* NCCL reads the variable at its first call, and again only after a reset. */
static const char *subsystems;

void ncclResetDebugInit(void); // NOLINT(readability-redundant-declaration): not in an old nccl.h
void ncclResetDebugInit(void)
{
    if (setting("STAND_IN_NCCL", NCCL_VERSION_CODE) >= NCCL_VERSION(2, 24, 0))
        subsystems = NULL;
}

void log_info(const char *subsystem, const char *format, ...)
{
    if (!subsystems)
        subsystems = g_intern_string(g_getenv("NCCL_DEBUG_SUBSYS"));
    const char *path = g_getenv("NCCL_DEBUG_FILE");
    FILE *log = path && subsystems && strstr(subsystems, subsystem) ? fopen(path, "w") : NULL;
    if (!log)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(log, "host:1:1 [0] NCCL INFO %s\n", message);
    fclose(log);
}

static bool is_one_of(const char *function, const char *functions)
{
    g_auto(GStrv) names = g_strsplit(functions, " ", -1);
    return g_strv_contains((const char *const *)names, function);
}

static const char *algorithm_for(const char *function)
{
    g_autofree char *asked =
        g_ascii_strdown(g_getenv("NCCL_ALGO") ? g_getenv("NCCL_ALGO") : "", -1);
    bool all_reduces = g_str_equal(function, "AllReduce");
    if (g_str_equal(asked, "tree"))
        return all_reduces ? "TREE" : NULL;
    if (g_str_equal(asked, "pat"))
        return is_one_of(function, "AllGather ReduceScatter") ? "PAT" : NULL;
    return g_str_equal(asked, "allreduce:tree") && all_reduces ? "TREE" : "RING";
}

bool choose_and_log(const Circumstances *call)
{
    const char *function = call->function;
    bool in_window = call->in_window && setting("STAND_IN_NVLINK", 1);
    if (in_window && call->wants_copy_engines && is_one_of(function, "AllGather AlltoAll")) {
        if (!*call->copy_engines_started)
            log_info("INIT", "Init CE, rank %d baseUCSymReadyPtr 0x1", call->rank);
        *call->copy_engines_started = true;
        return true;
    }
    if (in_window && is_one_of(function, "AllGather AllReduce ReduceScatter")) {
        if (call->rank == 0)
            log_info("TUNING", "%s [Symmetric]: 8 Bytes -> Kernel %s_LL nchannels 1", function,
                     function);
        return true;
    }
    bool sends = is_one_of(function, "Send Recv AlltoAll");
    const char *algorithm = sends ? "" : algorithm_for(function);
    if (!algorithm)
        return setting("STAND_IN_NCCL", NCCL_VERSION_CODE) < NCCL_VERSION(2, 24, 0);
    if (call->rank == 0 && !sends)
        log_info("TUNING", "%s: 8 Bytes -> Algo %s proto SIMPLE channel{Lo..Hi}={0..1}", function,
                 algorithm);
    if (call->registered && !is_one_of(function, "ReduceScatter Reduce") &&
        !(call->in_place && g_str_equal(function, "AllReduce")))
        log_info("REG", "rank %d - IPC reuse buffer 0x1 size 8 to peer 1", call->rank);
    return true;
}
