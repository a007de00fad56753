/* That results are right, and stay so while they are held. */
#include "tests/mpi/sharing/cases.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* `pattern` 0 has the blocks in order, and 1 backwards with gaps. Every third is empty. */
static void try_allgatherv(MPI_Comm comm, int me, int seed, int count, int stride, int pattern)
{
    int counts[MOST_RANKS] = {0};
    int displacements[MOST_RANKS] = {0};
    for (int i = 0, end = 0; i < ranks; i++) {
        const int each = pattern == 0 ? i : ranks - 1 - i;
        counts[each] = each % 3 == 1 ? 0 : count + each;
        displacements[each] = counts[each] > 0 ? end + 5 * pattern : -me;
        end += counts[each] + 5 * pattern;
    }
    MPI_Datatype type = spaced(stride);
    int *data = make(seed, me, counts[me], 1);
    const int *result = NULL;
    evcoll_shared_allgatherv(data, counts[me], MPI_INT, counts, displacements, type, comm, me % 2,
                             &result);
    for (int i = 0; i < ranks; i++) {
        REQUIRE(counts[i] == 0 ||
                holds(result + (size_t) displacements[i] * stride, seed, i, counts[i], stride));
    }
    finish(&result, count > 0 || ranks > 2);
    free(data);
    MPI_Type_free(&type);
}

static void try_each(MPI_Comm comm, int seed, int count, int stride)
{
    int me = 0;
    MPI_Comm_rank(comm, &me);
    MPI_Datatype type = spaced(stride);
    int *plain = make(seed, me, count, 1);
    int *typed = make(seed, me, count, stride);
    const int *result = NULL;

    const int root = seed % ranks;
    evcoll_shared_bcast(me == root ? typed : NULL, count, type, root, comm, me % 2, &result);
    memset(typed, 0, (size_t) count * stride * sizeof *typed);
    REQUIRE(holds(result, seed, root, count, stride));
    finish(&result, count > 0);

    evcoll_shared_allreduce(plain, count, MPI_INT, MPI_MAX, comm, me % 2, &result);
    REQUIRE(holds(result, seed, ranks - 1, count, 1));
    finish(&result, count > 0);

    evcoll_shared_allgather(plain, count, MPI_INT, count, type, comm, me % 2, &result);
    for (int i = 0; i < ranks; i++) {
        REQUIRE(holds(result + (size_t) i * count * stride, seed, i, count, stride));
    }
    finish(&result, count > 0);

    try_allgatherv(comm, me, seed, count, stride, seed % 2);
    free(plain);
    free(typed);
    MPI_Type_free(&type);
}

/* Neighbours in the job are far apart in it. */
static MPI_Comm scattered(void)
{
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, rank % 2 * ranks - rank, &comm);
    return comm;
}

static void values(void)
{
    static const int counts[] = {0, 1, 1024, 1025, 200003};
    MPI_Comm other = scattered();
    for (int seed = 0; seed < 4 * COUNT(counts); seed++) {
        try_each(seed / 2 % 2 ? other : MPI_COMM_WORLD, seed, counts[seed % COUNT(counts)],
                 seed % 3 == 2 ? 2 : 1);
    }
    MPI_Comm_free(&other);
}

static void join_digits(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < *count; i++) {
        long long joined = ((long long *) left)[i];
        for (long long rest = ((long long *) right)[i]; rest > 0; rest /= 10) {
            joined *= 10;
        }
        ((long long *) right)[i] += joined;
    }
}

static void order(void)
{
    MPI_Comm comms[] = {MPI_COMM_WORLD, scattered()};
    MPI_Op op;
    MPI_Op_create(join_digits, 0, &op);
    long long expected = 0;
    for (int i = 0; i < ranks; i++) {
        expected = 10 * expected + i + 1;
    }
    for (int i = 0; i < COUNT(comms); i++) {
        int me = 0;
        const long long *result = NULL;
        MPI_Comm_rank(comms[i], &me);
        evcoll_shared_allreduce(&(long long){me + 1}, 1, MPI_LONG_LONG, op, comms[i],
                                EVCOLL_READ_ONLY, &result);
        REQUIRE(*result == expected && is_shared(result) == sharing);
        evcoll_shared_release(&result);
    }
    MPI_Op_free(&op);
    MPI_Comm_free(&comms[1]);
}

/* The last rank describes two ints as one element: in the same order, and then swapped. */
static void layouts(void)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        const bool odd = rank == ranks - 1;
        MPI_Datatype pair;
        MPI_Type_create_indexed_block(2, 1, (int[]){swapped, !swapped}, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        const int *result = NULL;
        evcoll_shared_bcast((int[]){5, 6}, odd ? 1 : 2, odd ? pair : MPI_INT, 0, MPI_COMM_WORLD,
                            EVCOLL_READ_ONLY, &result);
        REQUIRE(result[odd && swapped] == 5 && result[!(odd && swapped)] == 6);
        finish(&result, !swapped);
        MPI_Type_free(&pair);
    }
}

/* After mlockall, the kernel copies a private mapping's pages as soon as it is made. */
static void locked(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int seed = 0; seed < 6; seed++) {
        REQUIRE(seed != 3 || mlockall(MCL_FUTURE) == 0);
        int *result = bcast(comm, seed, 100, EVCOLL_COPY_ON_WRITE);
        finish((const int **) &result, true);
    }
    munlockall();
    MPI_Comm_free(&comm);
}

/* As a C++ destructor would, when the child exits. */
static void forked(void)
{
    int *result = bcast(MPI_COMM_WORLD, 1, LONG, EVCOLL_READ_ONLY);
    int status = -1;
    const pid_t child = fork();
    if (child == 0) {
        _exit(!holds(result, 1, 0, LONG, 1) || evcoll_shared_release(&result) != MPI_SUCCESS);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(holds(result, 1, 0, LONG, 1));
    finish((const int **) &result, true);
}

/* One rank keeps results that the others have released, while more calls of that size follow. */
static void slow_reader(void)
{
    enum {
        CALLS = 40,
        EVERY = 10
    };
    int *kept[CALLS] = {NULL};
    for (int seed = 0; seed < CALLS; seed++) {
        kept[seed] = bcast(MPI_COMM_WORLD, seed, LONG / 4, seed / EVERY % 2);
        if (rank != 1 || seed % EVERY != 0) {
            evcoll_shared_release(&kept[seed]);
        }
    }
    for (int seed = 0; seed < CALLS; seed++) {
        REQUIRE(kept[seed] == NULL || holds(kept[seed], seed, 0, LONG / 4, 1));
        evcoll_shared_release(&kept[seed]);
    }
}

static void *call_from_thread(void *comm)
{
    for (int seed = 0; seed < 50; seed++) {
        int *result = bcast(*(MPI_Comm *) comm, seed, 5000, seed % 2);
        finish((const int **) &result, true);
    }
    return bcast(*(MPI_Comm *) comm, 1, 1, EVCOLL_READ_ONLY);
}

static void threads(void)
{
    MPI_Comm comms[2];
    pthread_t thread[COUNT(comms)];
    for (int i = 0; i < COUNT(comms); i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        REQUIRE(pthread_create(&thread[i], NULL, call_from_thread, &comms[i]) == 0);
    }
    for (int i = 0; i < COUNT(comms); i++) {
        const int *left_over = NULL;
        pthread_join(thread[i], (void **) &left_over);
        finish(&left_over, true);
        MPI_Comm_free(&comms[i]);
    }
}

static void huge(void)
{
    int *result = bcast(MPI_COMM_WORLD, 1, (1 << 30) + 1, EVCOLL_READ_ONLY);
    finish((const int **) &result, true);
}

const case_t value_cases[] = {
    {"values", values},   {"order", order},   {"layouts", layouts},
    {"locked", locked},   {"forked", forked}, {"slow-reader", slow_reader},
    {"threads", threads}, {"huge", huge},     {NULL, NULL},
};
