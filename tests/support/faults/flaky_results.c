/* Preloaded into ddlb-run, this spoils a share of one rank's results, through MPI's profiling
 * interface.
 *   FLAKY_RANK    the rank whose results are spoiled
 *   FLAKY_SHARE   such as 0.02
 *   FLAKY_BYTES   the only size to strike; unset for all of 1 KiB or more
 *   FLAKY_PEER    in a scan, the only sender to strike
 *   FLAKY_KIND    "lost" leaves the buffer as it was; otherwise one bit flips
 *   FLAKY_SLOW    in place of all that, the second from which each transfer takes 2 ms more */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double number(const char *name, double otherwise)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : otherwise;
}

static bool strikes(size_t bytes)
{
    static double start;
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (start == 0) {
        start = PMPI_Wtime() + 1e-9;
        srand48((long)number("FLAKY_SEED", 1));
    }
    if (rank != number("FLAKY_RANK", 0) || bytes < 1024 ||
        (double)bytes != number("FLAKY_BYTES", (double)bytes))
        return false;
    if (PMPI_Wtime() - start > number("FLAKY_SLOW", 1e9))
        usleep(2000);
    return drand48() < number("FLAKY_SHARE", 0);
}

static size_t bytes_of(int count, MPI_Datatype type)
{
    int size = 0;
    PMPI_Type_size(type, &size);
    return (size_t)count * (size_t)size;
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    size_t bytes = bytes_of(count, datatype);
    bool is_struck = strikes(bytes);
    void *elsewhere = is_struck && getenv("FLAKY_KIND") ? malloc(bytes) : NULL;
    int status =
        PMPI_Allreduce(sendbuf, elsewhere ? elsewhere : recvbuf, count, datatype, op, comm);
    if (is_struck && !elsewhere)
        ((char *)recvbuf)[bytes / 8 * 4 + 3] ^= 0x10;
    free(elsewhere);
    return status;
}

static char *arriving;

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    bool is_struck = source == number("FLAKY_PEER", source) && strikes(bytes_of(count, datatype));
    arriving = is_struck ? buf : NULL;
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    int result = PMPI_Test(request, flag, status);
    if (*flag && arriving)
        arriving[3] ^= 0x10;
    arriving = *flag ? NULL : arriving;
    return result;
}
