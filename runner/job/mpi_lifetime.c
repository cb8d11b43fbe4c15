#include "runner/job/mpi_lifetime.h"

#include "runner/drivers/world.h"

#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define LONGEST_END_SECONDS 10UL

/* Open MPI leaks while it starts, and then unloads the libraries that a suppression could name. So
 * the sanitizer ignores the start, and looks for leaks before the end instead of at exit. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define WITH_SANITIZER(call) call

const char *__lsan_default_suppressions(void)
{
    return "leak:libpmix\n";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
#else
#define WITH_SANITIZER(call)
#endif

bool mpi_start(GError **error)
{
    int provided = MPI_THREAD_SINGLE;
    WITH_SANITIZER(__lsan_disable());
    int result = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    WITH_SANITIZER(__lsan_enable());
    return (result == MPI_SUCCESS && provided >= MPI_THREAD_SERIALIZED) ||
           error_false(error, ERROR_SYSTEM, "MPI did not start with MPI_THREAD_SERIALIZED");
}

static bool is_stuck;

void mpi_forgo_end(void)
{
    is_stuck = true;
}

#ifdef MPICH
/* Over UCX's TCP, MPICH's MPI_Finalize can wait for ever on a rank that has got further. */
static gpointer exit_soon(gpointer status)
{
    g_usleep(LONGEST_END_SECONDS * G_USEC_PER_SEC);
    _exit(GPOINTER_TO_INT(status));
}
#endif

void mpi_end(int status G_GNUC_UNUSED)
{
    WITH_SANITIZER(__lsan_do_leak_check());
    world_barrier();
#ifdef MPICH
    fflush(NULL);
    g_thread_unref(g_thread_new("ending", exit_soon, GINT_TO_POINTER(status)));
#endif
    if (!is_stuck)
        MPI_Finalize();
}
