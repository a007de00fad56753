/* Wrong calls, and what the system refuses or runs out of. */
#include "tests/mpi/sharing/cases.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel says EFAULT where a store would raise SIGSEGV. */
static void read_only(void)
{
    int *result = bcast(MPI_COMM_WORLD, 1, 1000, EVCOLL_READ_ONLY);
    const int zeros = open("/dev/zero", O_RDONLY);
    REQUIRE(read(zeros, result, 1) == -1 && errno == EFAULT);
    close(zeros);
    evcoll_shared_release(&result);
}

static bool refusing;

/* The plugins call this in place of the C library's. */
__attribute__((visibility("default"))) ssize_t
process_vm_readv(pid_t process, const void *local, unsigned long locals, const void *remote,
                 unsigned long remotes, unsigned long flags);

ssize_t process_vm_readv(pid_t process, const void *local, unsigned long locals, const void *remote,
                         unsigned long remotes, unsigned long flags)
{
    return refusing ? -1
                    : syscall(SYS_process_vm_readv, process, local, locals, remote, remotes, flags);
}

/* A helper takes a slice, and only then finds that it may no longer read the root's memory. */
static void refused(void)
{
    refusing = true;
    for (int seed = 0; seed < 4; seed++) {
        int *result = bcast(MPI_COMM_WORLD, seed, 4 * LONG, EVCOLL_READ_ONLY);
        finish((const int **) &result, true);
    }
    refusing = false;
}

static int raised;

static void count_error(MPI_Comm *comm, int *error, ...)
{
    (void) comm, (void) error;
    raised++;
}

static void expect_error(int error, int expected)
{
    int class = 0;
    MPI_Error_class(error, &class);
    REQUIRE(class == expected && raised == 1);
    raised = 0;
}

static void errors(void)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Datatype backwards = spaced(-1);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    int ones[MOST_RANKS];
    int before[MOST_RANKS];
    for (int i = 0; i < ranks; i++) {
        ones[i] = 1;
        before[i] = i - 1;
    }
    void *result = &result;
    expect_error(evcoll_shared_bcast(ones, 1, MPI_INT, ranks, comm, 0, &result), MPI_ERR_ROOT);
    REQUIRE(result == NULL);
    expect_error(evcoll_shared_bcast(ones, -1, MPI_INT, 0, comm, 0, &result), MPI_ERR_COUNT);
    expect_error(evcoll_shared_bcast(ones, 1, MPI_INT, 0, comm, 2, &result), MPI_ERR_ARG);
    expect_error(evcoll_shared_bcast(ones, 1, MPI_INT, 0, comm, 0, NULL), MPI_ERR_ARG);
    expect_error(evcoll_shared_bcast(ones, 1, MPI_DATATYPE_NULL, 0, comm, 0, &result),
                 MPI_ERR_TYPE);
    expect_error(evcoll_shared_bcast(ones, 2, backwards, 0, comm, 0, &result), MPI_ERR_TYPE);
    expect_error(evcoll_shared_allreduce(MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm, 0, &result),
                 MPI_ERR_BUFFER);
#ifdef OPEN_MPI /* MPICH's own call succeeds once the handler has returned */
    const double one = 1;
    expect_error(evcoll_shared_allreduce(&one, 1, MPI_DOUBLE, MPI_BAND, comm, 0, &result),
                 MPI_ERR_OP);
#endif
    expect_error(
        evcoll_shared_allgatherv(ones, 1, MPI_INT, ones, before, MPI_INT, comm, 0, &result),
        MPI_ERR_ARG);
    REQUIRE(result == NULL && evcoll_shared_release(&result) == MPI_SUCCESS);
    errno = EDOM;
    int *fine = bcast(comm, 1, 10, EVCOLL_READ_ONLY);
    finish((const int **) &fine, true);
    REQUIRE(errno == EDOM || !sharing);
    MPI_Type_free(&backwards);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&comm);
}

/* Under a cap of 16 MiB, half of which evhan's blocks take, and then under one rank's limit on
 * files, where SIGXFSZ would end it. */
static void shortage(void)
{
    int *first = bcast(MPI_COMM_WORLD, 1, LONG, EVCOLL_READ_ONLY);
    int *second = bcast(MPI_COMM_WORLD, 2, LONG, EVCOLL_READ_ONLY);
    REQUIRE(is_shared(first) && !is_shared(second) && holds(first, 1, 0, LONG, 1));
    evcoll_shared_release(&first);
    evcoll_shared_release(&second);
    first = bcast(MPI_COMM_WORLD, 3, LONG, EVCOLL_READ_ONLY);
    finish((const int **) &first, true);

    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = rank == 1 ? MEBIBYTE : limit.rlim_cur;
    setrlimit(RLIMIT_FSIZE, &limit);
    first = bcast(MPI_COMM_WORLD, 4, LONG / 4, EVCOLL_READ_ONLY);
    finish((const int **) &first, false);
}

/* More at once than there are slabs. */
static void very_many(void)
{
    static int *kept[5000];
    for (int i = 0; i < COUNT(kept); i++) {
        kept[i] = bcast(MPI_COMM_WORLD, i, 3, EVCOLL_READ_ONLY);
    }
    for (int i = 0; i < COUNT(kept); i++) {
        REQUIRE(holds(kept[i], i, 0, 3, 1));
        finish((const int **) &kept[i], i < 4096);
    }
}

const case_t fault_cases[] = {
    {"read-only", read_only}, {"refused", refused},     {"errors", errors},
    {"short", shortage},      {"very-many", very_many}, {NULL, NULL},
};
