/* Shared memory: when it is there, when it is refused, its budget, and its levels. */
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "tests/mpi/cases/cases.h"
#include "tests/mpi/support/persistent.h"
#include "tests/mpi/support/shim.h"

static bool has_neighbours(void)
{
    return evcoll_ranks_on(evcoll_test.host_of[evcoll_test.rank]) > 1;
}

/* Enough for the set-up, and then for every way of using its outcome. */
static void exercise(MPI_Comm comm, evcoll_dice_t *dice)
{
    const size_t sizes[] = {2, 2 * KIB, 128 * KIB};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        evcoll_recipe_t recipe = {.comm = comm, .atoms = sizes[i]};
        for (; recipe.collective < EVCOLL_COLLECTIVES; recipe.collective++) {
            recipe.root = evcoll_roll_rank(dice);
            recipe.seed = evcoll_roll(dice);
            evcoll_try(&recipe);
        }
    }
    evcoll_try_all(comm, 64 * KIB, dice);
}

/* Each rank says what it has, for the script to judge. */
static void memory(void)
{
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    exercise(MPI_COMM_WORLD, &dice);
    const size_t bytes = evcoll_observe_number("shared_bytes", MPI_COMM_WORLD);
    EXPECT(bytes == 0 || evcoll_shim_attempts(EVCOLL_REFUSE_MAPPING) > 0,
           "the shim has not inspected the shared memory");
    printf("memory: rank %d of host %d: %s, %zu levels, %zu nodes\n", evcoll_test.rank,
           evcoll_test.host_of[evcoll_test.rank], bytes > 0 ? "shared" : "none",
           evcoll_observe_number("levels", MPI_COMM_WORLD),
           evcoll_observe_number("nodes", MPI_COMM_WORLD));
}

static void visit_anyway(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    recipe.atoms = 40 * KIB;
    recipe.root = evcoll_roll_rank(dice);
    evcoll_try(&recipe);
}

/* Each refusal on the first rank, the last rank, and all. The others must follow suit. */
static void refusals(void)
{
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    const int victims[] = {0, evcoll_test.ranks - 1, evcoll_test.rank};
    for (size_t round = 0; round < EVCOLL_REFUSALS * LENGTH(victims); round++) {
        const evcoll_refusal_t refusal = (evcoll_refusal_t) (round / LENGTH(victims));
        const int victim = victims[round % LENGTH(victims)];
        const bool everyone = round % LENGTH(victims) == LENGTH(victims) - 1;
        evcoll_shim_refuse(refusal, victim == evcoll_test.rank);
        MPI_Comm comm = evcoll_eager_duplicate(MPI_COMM_WORLD);
        exercise(comm, &dice);

        evcoll_doing("refusal %d on rank %d", (int) refusal, victim);
        const bool struck = evcoll_test.host_of[victim] == evcoll_test.host_of[evcoll_test.rank];
        const bool shared = evcoll_observe_number("shared_bytes", comm) > 0;
        if (refusal == EVCOLL_REFUSE_SINGLE_COPY) {
            EXPECT(shared == has_neighbours(), "shared memory does not depend on single copy");
            EXPECT(!struck || !evcoll_observe_number("single_copy", comm), "single copy is on");
        } else {
            EXPECT(!struck || !shared, "shared memory is on");
        }
        MPI_Comm_free(&comm);
        if (everyone && refusal != EVCOLL_REFUSE_RESERVING) {
            evcoll_tour(MPI_COMM_WORLD, ALL_COLLECTIVES, EVCOLL_TOUR_USUAL, round, visit_anyway);
        }
        evcoll_shim_refuse(refusal, false);
    }
}

/* For a launch with the default budget. Communicators share it, and a freed one's part comes back.
 */
static void budget(void)
{
    const size_t limit = 48 * MIB;
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    MPI_Comm comms[300];
    size_t first_total = 0;
    for (int round = 0; round < 2; round++) {
        size_t total = 0;
        for (size_t i = 0; i < LENGTH(comms); i++) {
            comms[i] = evcoll_eager_duplicate(MPI_COMM_WORLD);
            MPI_Barrier(comms[i]);
            if (i % 40 == 0) {
                exercise(comms[i], &dice);
            }
            total += evcoll_observe_number("shared_bytes", comms[i]);
        }
        EXPECT(total <= limit, "%zu bytes are in use", total);
        EXPECT(!has_neighbours() || total > limit / 4, "only %zu bytes are in use", total);
        EXPECT(round == 0 || total == first_total, "%zu bytes, after %zu", total, first_total);
        first_total = total;
        for (size_t i = 0; i < LENGTH(comms); i++) {
            MPI_Comm_free(&comms[i]);
        }
        evcoll_gather_round(MPI_COMM_WORLD);
    }
}

static size_t shared_bytes_of_a_new_communicator(void)
{
    MPI_Comm comm = evcoll_eager_duplicate(MPI_COMM_WORLD);
    MPI_Barrier(comm);
    const size_t bytes = evcoll_observe_number("shared_bytes", comm);
    MPI_Comm_free(&comm);
    return bytes;
}

/* Each persistent request has rings of its own, and a barrier's need hold nothing. */
static void small_rings(void)
{
    MPI_Request requests[20];
    const size_t before = shared_bytes_of_a_new_communicator();
    for (size_t i = 0; i < LENGTH(requests); i++) {
        MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    }
    const size_t after = shared_bytes_of_a_new_communicator();
    EXPECT(after >= before / 3, "barriers left room for %zu bytes, not %zu", after, before);
    for (size_t i = 0; i < LENGTH(requests); i++) {
        MPI_Request_free(&requests[i]);
    }
}

static volatile sig_atomic_t interrupted;

static void note_signal(int signal_number)
{
    interrupted = signal_number;
}

/* A profiler's signals interrupt the reserving of pages, and every sleep. */
static void signals(void)
{
    const struct timespec period = {0, 200000};
    timer_t timer;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
              NULL);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    for (int round = 0; round < 3; round++) {
        MPI_Comm comm = evcoll_eager_duplicate(MPI_COMM_WORLD);
        exercise(comm, &dice);
        EXPECT((evcoll_observe_number("shared_bytes", comm) > 0) == has_neighbours(),
               "a signal cost the communicator its shared memory");
        MPI_Comm_free(&comm);
    }
    timer_delete(timer);
    EXPECT(interrupted, "no signal came");
}

static void killed(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(evcoll_observe_number("shared_bytes", MPI_COMM_WORLD) > 0, "there is nothing to leave");
    evcoll_gather_round(MPI_COMM_WORLD);
    printf("killed: with shared memory\n");
    fflush(stdout);
    raise(SIGKILL);
}

const evcoll_case_t evcoll_memory_cases[] = {
    {"memory", memory},   {"refusals", refusals}, {"budget", budget}, {"small-rings", small_rings},
    {"signals", signals}, {"killed", killed},     {NULL, NULL},
};
