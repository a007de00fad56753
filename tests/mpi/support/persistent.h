/* The persistent collectives under their MPI 4 names; Open MPI 4.1 has them as an extension. */
#ifndef EVCOLL_TESTS_MPI_PERSISTENT_H
#define EVCOLL_TESTS_MPI_PERSISTENT_H

#include <mpi.h>

#if OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Bcast_init MPIX_Bcast_init
#define MPI_Reduce_init MPIX_Reduce_init
#define MPI_Allreduce_init MPIX_Allreduce_init
#define MPI_Alltoall_init MPIX_Alltoall_init
#define MPI_Barrier_init MPIX_Barrier_init
#endif

/* Makes the call in the given evcoll_mode_t. */
#define COLLECTIVE(mode, blocking, nonblocking, request, ...)                                      \
    ((mode) == EVCOLL_BLOCKING      ? blocking(__VA_ARGS__)                                        \
     : (mode) == EVCOLL_NONBLOCKING ? nonblocking(__VA_ARGS__, request)                            \
                                    : blocking##_init(__VA_ARGS__, MPI_INFO_NULL, request))

#endif
