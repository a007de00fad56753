/* Messages past 32 bits. Too large for a trial's copies, so they are checked where they lie. */
#include <stdlib.h>

#include "tests/mpi/cases/cases.h"

static uint32_t word(size_t index, int rank)
{
    return (uint32_t) (index * 2654435761U + (index >> 20)) + (uint32_t) rank;
}

/* Each block's bytes repeat with a period that divides no power of two. */
static uint8_t byte(size_t index, int from, int to)
{
    return (uint8_t) (index % 251 + 3 * (size_t) from + (size_t) to);
}

static void expect_served(MPI_Comm comm, evcoll_collective_t collective)
{
    evcoll_expect_server(&(evcoll_recipe_t){.comm = comm, .collective = collective, .atoms = GIB});
}

/* 2^29 ints and a few. Rank 1 describes them as a single element. */
static void huge_bcast(void)
{
    const size_t count = GIB / 2 + 3;
    uint32_t *data = evcoll_test_allocate(count + 1, sizeof *data);
    for (size_t i = 0; i < count && evcoll_test.rank == 0; i++) {
        data[i] = word(i, 0);
    }
    MPI_Datatype whole;
    MPI_Type_contiguous((int) count, MPI_UINT32_T, &whole);
    MPI_Type_commit(&whole);
    const bool as_one = evcoll_test.rank == 1;
    MPI_Bcast(data, as_one ? 1 : (int) count, as_one ? whole : MPI_UINT32_T, 0, MPI_COMM_WORLD);
    expect_served(MPI_COMM_WORLD, EVCOLL_BCAST);
    for (size_t i = 0; i <= count; i++) {
        EXPECT(data[i] == (i < count ? word(i, 0) : 0), "int %zu is wrong", i);
    }
    MPI_Type_free(&whole);
    free(data);
}

/* The same through a type that has to be packed: the two halves, swapped. */
static void huge_packed(void)
{
    const size_t half = GIB / 4 + 3;
    uint32_t *data = evcoll_test_allocate(2 * half, sizeof *data);
    for (size_t i = 0; i < 2 * half && evcoll_test.rank == 0; i++) {
        data[i] = word(i, 0);
    }
    const int starts[] = {evcoll_test.rank == 1 ? (int) half : 0,
                          evcoll_test.rank == 1 ? 0 : (int) half};
    MPI_Datatype halves;
    MPI_Type_create_indexed_block(2, (int) half, starts, MPI_UINT32_T, &halves);
    MPI_Type_commit(&halves);
    MPI_Bcast(data, 1, halves, 0, MPI_COMM_WORLD);
    expect_served(MPI_COMM_WORLD, EVCOLL_BCAST);
    for (size_t i = 0; i < half; i++) {
        EXPECT(data[(size_t) starts[0] + i] == word(i, 0) &&
                   data[(size_t) starts[1] + i] == word(half + i, 0),
               "int %zu of a half is wrong", i);
    }
    MPI_Type_free(&halves);
    free(data);
}

/* Past 4 GiB, in place. */
static void huge_allreduce(void)
{
    const size_t count = GIB + 3;
    const uint32_t ranks = (uint32_t) evcoll_test.ranks;
    uint32_t *data = evcoll_test_allocate(count + 1, sizeof *data);
    for (size_t i = 0; i < count; i++) {
        data[i] = word(i, evcoll_test.rank);
    }
    MPI_Allreduce(MPI_IN_PLACE, data, (int) count, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
    expect_served(MPI_COMM_WORLD, EVCOLL_ALLREDUCE);
    for (size_t i = 0; i <= count; i++) {
        EXPECT(data[i] == (i < count ? ranks * word(i, 0) + ranks * (ranks - 1) / 2 : 0),
               "sum %zu is wrong", i);
    }
    free(data);
}

static void huge_alltoall(void)
{
    const size_t block = GIB + 1;
    const size_t total = block * (size_t) evcoll_test.ranks;
    uint8_t *sent = evcoll_test_allocate(total, 1);
    uint8_t *received = evcoll_test_allocate(total + 1, 1);
    for (int peer = 0; peer < evcoll_test.ranks; peer++) {
        for (size_t i = 0; i < block; i++) {
            sent[(size_t) peer * block + i] = byte(i, evcoll_test.rank, peer);
        }
    }
    MPI_Alltoall(sent, (int) block, MPI_BYTE, received, (int) block, MPI_BYTE, MPI_COMM_WORLD);
    expect_served(MPI_COMM_WORLD, EVCOLL_ALLTOALL);
    for (int peer = 0; peer < evcoll_test.ranks; peer++) {
        for (size_t i = 0; i < block; i++) {
            EXPECT(received[(size_t) peer * block + i] == byte(i, peer, evcoll_test.rank),
                   "byte %zu from rank %d is wrong", i, peer);
        }
    }
    EXPECT(received[total] == 0, "a write past the end");
    free(sent);
    free(received);
}

const evcoll_case_t evcoll_huge_cases[] = {
    {"huge-bcast", huge_bcast},
    {"huge-packed", huge_packed},
    {"huge-allreduce", huge_allreduce},
    {"huge-alltoall", huge_alltoall},
    {NULL, NULL},
};
