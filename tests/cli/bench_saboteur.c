/* Linked into the timing program through MPI's profiling interface, this spoils collectives in the
 * way that $SABOTAGE names, to show that the program notices. */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool asked(const char *fault)
{
    const char *sabotage = getenv("SABOTAGE");
    return sabotage != NULL && strcmp(sabotage, fault) == 0;
}

static bool is_last(MPI_Comm comm)
{
    int rank = 0;
    int ranks = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &ranks);
    return rank == ranks - 1;
}

static bool after_nonblocking;

int MPI_Ibcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request *request)
{
    after_nonblocking = true;
    return PMPI_Ibcast(buffer, count, type, root, comm, request);
}

/* Works for a while, or until there has been a nonblocking call, and then leaves the previous
 * call's data in place. */
int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    static int calls;
    const bool stale = (asked("stale") && ++calls > 4) || (asked("mixed") && after_nonblocking);
    return stale ? MPI_SUCCESS : PMPI_Bcast(buffer, count, type, root, comm);
}

/* Leaves out the last element. */
int MPI_Reduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm)
{
    return PMPI_Reduce(send, receive, count - asked("short"), type, op, root, comm);
}

/* One rank gets two floats in each other's places. */
int MPI_Allreduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm)
{
    const int status = PMPI_Allreduce(send, receive, count, type, op, comm);
    if (asked("misplaced") && is_last(comm)) {
        float *values = receive;
        const float first = values[0];
        values[0] = values[count / 2];
        values[count / 2] = first;
    }
    return status;
}

/* Every rank keeps its own blocks of floats. */
int MPI_Alltoall(const void *send, int send_count, MPI_Datatype send_type, void *receive, int count,
                 MPI_Datatype type, MPI_Comm comm)
{
    if (!asked("unsent")) {
        return PMPI_Alltoall(send, send_count, send_type, receive, count, type, comm);
    }
    int ranks = 0;
    PMPI_Comm_size(comm, &ranks);
    memcpy(receive, send, (size_t) ranks * (size_t) count * sizeof(float));
    return MPI_SUCCESS;
}

int MPI_Barrier(MPI_Comm comm)
{
    return asked("open") ? MPI_SUCCESS : PMPI_Barrier(comm);
}
