/* Failures inside a call, under MPI_ERRORS_RETURN. The outcome may be an error or the right result,
 * and never a wrong one. MPI promises nothing to the other ranks of a call that failed on one, so
 * their requests, and the communicator, are abandoned. */
#include "tests/mpi/cases/cases.h"
#include "tests/mpi/support/persistent.h"
#include "tests/mpi/support/shim.h"
#include "tests/mpi/support/tap.h"

/* Returns whether no rank saw an error. The trial is checked wherever MPI reported success. */
static bool survives(const evcoll_recipe_t *recipe)
{
    const evcoll_mark_t succeeded = evcoll_board_mark();
    const evcoll_mark_t failed = evcoll_board_mark();
    evcoll_trial_t *trial = evcoll_trial_create(recipe);
    int status = evcoll_trial_start(trial);
    int done = 0;
    while (status == MPI_SUCCESS && !done && evcoll_board_passed(failed) == 0) {
        status = MPI_Test(evcoll_trial_request(trial), &done, MPI_STATUS_IGNORE);
    }
    if (status == MPI_SUCCESS && done) {
        evcoll_trial_check(trial);
        evcoll_trial_destroy(trial);
    }
    evcoll_board_pass(status == MPI_SUCCESS && done ? succeeded : failed);
    evcoll_gather_round(MPI_COMM_WORLD);
    const bool survived = evcoll_board_passed(failed) == 0;
    evcoll_gather_round(MPI_COMM_WORLD);
    return survived;
}

static bool anywhere(bool here)
{
    char flags[EVCOLL_MOST_TEST_RANKS] = {0};
    flags[evcoll_test.rank] = (char) here;
    evcoll_gather_bytes(flags, 1, MPI_COMM_WORLD);
    for (int rank = 0; rank < evcoll_test.ranks; rank++) {
        here |= flags[rank];
    }
    return here;
}

/* Open MPI 4.1 raises a request's error on MPI_COMM_WORLD. */
static void return_errors(evcoll_visit_fn *visit, unsigned stops)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    evcoll_tour(MPI_COMM_WORLD, ALL_COLLECTIVES, stops, 0, visit);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void renew(evcoll_recipe_t *recipe)
{
    recipe->comm = evcoll_eager_duplicate(MPI_COMM_WORLD);
    evcoll_steer(recipe);
}

/* One rank's posts fail from a drawn one on, in the set-up or after it. */
static void visit_failing_post(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    for (size_t round = 0; round < evcoll_amount(2, 10); round++) {
        renew(&recipe);
        recipe.atoms = evcoll_roll_scale(dice, 2, 50000);
        recipe.root = evcoll_roll_rank(dice);
        if (round % 2) {
            evcoll_try(&recipe);
        }
        recipe.mode = EVCOLL_NONBLOCKING;
        const bool is_victim = evcoll_roll_me(dice);
        const size_t first = evcoll_roll_scale(dice, 1, 6);
        evcoll_tap_t *tap = evcoll_tap_insert();
        tap->failing_after = is_victim ? first : 0;
        const bool survived = survives(&recipe);
        evcoll_tap_remove();
        EXPECT(survived != anywhere(tap->failures > 0), "a failed post went unreported");
        EXPECT(tap->cancelled_sends == 0, "a send was cancelled, of which Open MPI 6.0 warns");
        if (survived) {
            MPI_Comm_free(&recipe.comm);
        }
    }
}

/* Every post fails on every rank, so even a blocking call returns. So does the next one. */
static void visit_dead_network(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    if (recipe.forced.algorithm == NULL || recipe.forced.algorithm->component != EVCOLL_ADAPT) {
        return; /* others may be waiting on shared memory */
    }
    for (recipe.mode = 0; recipe.mode < EVCOLL_MODES; recipe.mode++) {
        renew(&recipe);
        recipe.atoms = evcoll_roll_scale(dice, 2, 50000);
        recipe.spread = EVCOLL_SPREAD_EVEN; /* so that every rank has a message */
        evcoll_try(&recipe);
        evcoll_trial_t *trial = evcoll_trial_create(&recipe);
        evcoll_tap_insert()->failing_after = 1;
        int status = evcoll_trial_start(trial);
        if (status == MPI_SUCCESS) {
            status = MPI_Wait(evcoll_trial_request(trial), MPI_STATUS_IGNORE);
        }
        evcoll_tap_remove();
        int class = MPI_SUCCESS;
        EXPECT(MPI_Error_class(status, &class) == MPI_SUCCESS && class != MPI_SUCCESS,
               "the call returned %d", status);
    }
}

static void failing_posts(void)
{
    return_errors(visit_failing_post, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_USUAL);
    return_errors(visit_dead_network, EVCOLL_TOUR_USUAL);
}

/* Counts from a communicator's creation to the end of its first call. Returns whether there were
 * that many. */
static bool try_failing_allocation(evcoll_recipe_t recipe, bool is_victim, size_t number)
{
    recipe.mode = EVCOLL_NONBLOCKING;
    recipe.atoms = 20000;
    recipe.op = EVCOLL_OP_ADD;
    recipe.form = EVCOLL_FORM_STRIDED;
    const size_t failing = evcoll_shim_allocations() + number;
    evcoll_doing("failing allocation %zu", number);
    evcoll_shim_fail_allocation(is_victim ? failing : 0);
    renew(&recipe);
    const bool survived = survives(&recipe);
    const bool failed_here = evcoll_shim_allocation_failed();
    evcoll_shim_fail_allocation(0);
    const bool reached = anywhere(failed_here);
    EXPECT(survived || reached, "an error without a cause");
    if (survived) {
        MPI_Comm_free(&recipe.comm);
    }
    return reached;
}

/* The first is the communicator's module itself. */
static void visit_first_allocation(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    EXPECT(try_failing_allocation(recipe, evcoll_roll_me(dice), 1),
           "the shim does not see evcoll's allocations");
}

static void visit_each_allocation(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    if (!evcoll_test.thorough && recipe.forced.algorithm != NULL &&
        evcoll_has_data(recipe.collective)) {
        return; /* one collective is enough to reach the allocations that read a key */
    }
    const bool is_victim = evcoll_roll_me(dice);
    size_t number = 1;
    while (try_failing_allocation(recipe, is_victim, number)) {
        number++;
    }
    EXPECT(number > 1, "the shim does not see evcoll's allocations");
}

static void failing_allocations(void)
{
    return_errors(visit_each_allocation, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_USUAL);
    return_errors(visit_first_allocation, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_WHOLE);
}

/* The last rank has `room` for the root's `sent` ints, in every `stride`th place. */
static void try_unequal(MPI_Comm comm, evcoll_mode_t mode, int sent, int room, int stride)
{
    int data[800];
    const bool is_odd = evcoll_test.rank == evcoll_test.ranks - 1;
    for (int i = 0; i < (int) LENGTH(data); i++) {
        data[i] = evcoll_test.rank == 0 ? i : -1;
    }
    MPI_Datatype type;
    MPI_Type_vector(is_odd ? room : sent, 1, is_odd ? stride : 1, MPI_INT, &type);
    MPI_Type_commit(&type);
    evcoll_doing("%s bcast of %d ints into %d, stride %d", evcoll_mode_names[mode], sent, room,
                 stride);
    MPI_Request request = MPI_REQUEST_NULL;
    int error = COLLECTIVE(mode, Bcast, Ibcast, &request, data, 1, type, 0, comm);
    if (mode == EVCOLL_PERSISTENT) {
        MPI_Start(&request);
    }
    error = error != MPI_SUCCESS ? error : MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (request != MPI_REQUEST_NULL) {
        MPI_Request_free(&request);
    }
    MPI_Type_free(&type);
    MPI_Error_class(error, &error);
    EXPECT(error == (is_odd && room < sent ? MPI_ERR_TRUNCATE : MPI_SUCCESS), "error class %d",
           error);
    for (int i = 0; is_odd && i < (int) LENGTH(data); i++) {
        const bool is_place = i % stride == 0 && i / stride < (room < sent ? room : sent);
        EXPECT(data[i] == (is_place ? i / stride : -1) || (is_place && room < sent), "int %d is %d",
               i, data[i]);
    }
}

/* Erroneous, but programs do it. As with Open MPI's own, too little room is an error, spare room is
 * left alone, and the communicator carries on. */
static void unequal_counts(void)
{
    const int counts[][2] = {{5, 10}, {10, 5}, {100, 200}, {200, 100}, {3, 200}, {200, 3}};
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int shares = 0; shares < 2; shares++) {
        for (size_t i = 0; i < LENGTH(counts) * EVCOLL_MODES; i++) {
            MPI_Comm comm = evcoll_duplicate_with(MPI_COMM_WORLD,
                                                  shares ? "evcoll_table" : "unrelated", "none");
            for (int stride = 1; stride <= 2; stride++) {
                try_unequal(comm, i % EVCOLL_MODES, counts[i / EVCOLL_MODES][0],
                            counts[i / EVCOLL_MODES][1], stride);
            }
            evcoll_try_all(comm, KIB, &dice);
            MPI_Comm_free(&comm);
        }
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

/* One side of a v form with blocks of up to one int. */
typedef struct {
    int count;
    MPI_Datatype type;
    int counts[EVCOLL_MOST_TEST_RANKS];
    int displacements[EVCOLL_MOST_TEST_RANKS];
    int data[EVCOLL_MOST_TEST_RANKS];
} tiny_side_t;

static tiny_side_t tiny_side(int count, MPI_Datatype type, int value)
{
    tiny_side_t side = {.count = count, .type = type};
    for (int peer = 0; peer < evcoll_test.ranks; peer++) {
        side.counts[peer] = count;
        side.displacements[peer] = peer;
        side.data[peer] = value;
    }
    return side;
}

/* With rank 0 as the root. Returns the last int of this rank's output. */
static int call_tiny(bool gathers, tiny_side_t from, tiny_side_t to)
{
    if (gathers) {
        MPI_Gatherv(from.data, from.count, from.type, to.data, to.counts, to.displacements, to.type,
                    0, MPI_COMM_WORLD);
        return to.data[evcoll_test.ranks - 1];
    }
    MPI_Scatterv(from.data, from.counts, from.displacements, from.type, to.data, to.count, to.type,
                 0, MPI_COMM_WORLD);
    return to.data[0];
}

/* Legal: one end gives a count of 0, and the other an empty datatype. Nobody may wait for such a
 * block, and no message may be left for the next call. */
static void empty_blocks(void)
{
    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    const tiny_side_t sides[] = {tiny_side(0, MPI_INT, 0), tiny_side(1, empty, 0)};
    for (int turn = 0; turn < 4; turn++) {
        const bool gathers = turn < 2;
        evcoll_doing("%s of empty blocks", gathers ? "gatherv" : "scatterv");
        call_tiny(gathers, sides[turn % 2], sides[1 - turn % 2]);
        const int got = call_tiny(gathers, tiny_side(1, MPI_INT, turn), tiny_side(1, MPI_INT, -1));
        EXPECT(got == (gathers && evcoll_test.rank != 0 ? -1 : turn), "the next call gets %d", got);
    }
    MPI_Type_free(&empty);
}

const evcoll_case_t evcoll_fault_cases[] = {
    {"empty-blocks", empty_blocks},
    {"unequal-counts", unequal_counts},
    {"failing-posts", failing_posts},
    {"failing-allocations", failing_allocations},
    {NULL, NULL},
};
