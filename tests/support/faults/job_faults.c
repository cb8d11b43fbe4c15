/* Preloaded into ddlb-run, this makes one place hang, crash or crawl.
 *   FAULT        hang, crash, stop (SIGSTOP), crawl, wrong, or wait (for a file named "go")
 *   FAULT_AT     "init" for MPI_Init_thread, or the k of the float64 GEMMs to strike
 *   FAULT_RANK   the only rank to strike; unset for all */
#include <cblas.h>
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool variable_is(const char *name, const char *value)
{
    const char *actual = getenv(name);
    return actual && value && strcmp(actual, value) == 0;
}

static void strike(const char *place)
{
    if (!variable_is("FAULT_AT", place) ||
        (getenv("FAULT_RANK") && !variable_is("FAULT_RANK", getenv("OMPI_COMM_WORLD_RANK"))))
        return;
    if (variable_is("FAULT", "crawl"))
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    while (variable_is("FAULT", "wait") && access("go", F_OK) != 0)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    if (variable_is("FAULT", "crash"))
        raise(SIGKILL);
    if (variable_is("FAULT", "stop"))
        raise(SIGSTOP);
    if (variable_is("FAULT", "hang"))
        fputs("job_faults: hanging\n", stderr);
    while (variable_is("FAULT", "hang"))
        pause();
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    strike("init");
    return PMPI_Init_thread(argc, argv, required, provided);
}

/* The parameters have OpenBLAS's names. */
void cblas_dgemm(const enum CBLAS_ORDER Order, const enum CBLAS_TRANSPOSE TransA,
                 const enum CBLAS_TRANSPOSE TransB, const blasint M, const blasint N,
                 const blasint K, const double alpha, const double *A, const blasint lda,
                 const double *B, const blasint ldb, const double beta, double *C,
                 const blasint ldc)
{
    char place[32];
    snprintf(place, sizeof place, "%ld", (long)K);
    strike(place);

    __typeof__(cblas_dgemm) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "cblas_dgemm");
    real(Order, TransA, TransB, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc);
    if (variable_is("FAULT", "wrong") && variable_is("FAULT_AT", place))
        C[0] += 1;
}
