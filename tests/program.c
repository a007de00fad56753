/* The "./program" of the documentation: any MPI program. It fails if a collective is wrong. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int step = rank == 0 ? 3 : 0;
    MPI_Bcast(&step, 1, MPI_INT, 0, MPI_COMM_WORLD);
    int sum = step * rank;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks, sum %d\n", ranks, sum);

    MPI_Finalize();
    return sum != 3 * ranks * (ranks - 1) / 2;
}
