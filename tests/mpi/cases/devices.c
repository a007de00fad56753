/* Buffers on a GPU, which is a real one or the stand-in. */
#include <string.h>

#include "core/decision/select.h"
#include "tests/mpi/cases/cases.h"
#include "tests/mpi/gpu/gpu.h"

/* On all ranks, on some, on the send side, and on the receive side. */
static void visit_devices(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    for (int placement = 0; placement < 4; placement++) {
        evcoll_recipe_draw(&recipe, evcoll_amount(400, 4000) * KIB, dice);
        evcoll_dice_t own = evcoll_dice(recipe.seed, (uint64_t) evcoll_test.rank);
        recipe.sends_from_device = placement == 1 ? evcoll_roll_below(&own, 2) : placement != 3;
        recipe.receives_on_device = placement == 1 ? evcoll_roll_below(&own, 2) : placement != 2;
        recipe.layout =
            recipe.layout == EVCOLL_LAYOUT_FAR ? EVCOLL_LAYOUT_SCATTERED : recipe.layout;
        /* Such a nonblocking call may go to Open MPI, which cannot reach the stand-in. */
        recipe.mode =
            evcoll_recipe_shape(&recipe).bytes == sizeof(int) ? EVCOLL_BLOCKING : recipe.mode;
        evcoll_try(&recipe);
    }
}

static void devices(void)
{
    evcoll_tour(MPI_COMM_WORLD, WITH_DATA, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_WHOLE, 0, visit_devices);
    evcoll_tour(MPI_COMM_WORLD, WITH_DATA, EVCOLL_TOUR_DRAWN, 1, visit_devices);
    const evcoll_standin_t *standin = evcoll_gpu_standin();
    EXPECT(standin == NULL || standin->copies > 0, "nothing was on the device");
    EXPECT(evcoll_gpu_framework_copies() != 0, "Open MPI's framework was passed over");
}

static evcoll_recipe_t device_bcast(MPI_Comm comm)
{
    return (evcoll_recipe_t){
        .comm = comm, .collective = EVCOLL_BCAST, .atoms = MIB, .receives_on_device = true};
}

/* Of a long buffer's copies, nearly all are queued before the previous one has been waited for. */
static void device_overlap(void)
{
    const evcoll_standin_t before = *evcoll_gpu_standin();
    evcoll_recipe_t recipe = device_bcast(evcoll_eager_duplicate(MPI_COMM_WORLD));
    evcoll_error_t error;
    /* Or it could go to Open MPI. */
    EXPECT(evcoll_parse_choice("evhan:chain", EVCOLL_BCAST, &recipe.forced, &error), "%s",
           error.text);
    evcoll_steer(&recipe);
    evcoll_try(&recipe);
    MPI_Comm_free(&recipe.comm);
    const size_t copies = evcoll_gpu_standin()->copies - before.copies;
    const size_t overlapped = evcoll_gpu_standin()->overlapped - before.overlapped;
    EXPECT(copies > 0 && overlapped >= copies - copies / 10, "%zu of %zu copies overlapped",
           overlapped, copies);
}

/* The last rank's device fails while it receives. It cannot be used again. */
static void device_failure(void)
{
    const bool fails = evcoll_test.rank == evcoll_test.ranks - 1;
    evcoll_recipe_t recipe = device_bcast(evcoll_eager_duplicate(MPI_COMM_WORLD));
    recipe.atoms = 2;
    MPI_Comm_set_errhandler(recipe.comm, MPI_ERRORS_RETURN);
    evcoll_trial_t *trial = evcoll_trial_create(&recipe);
    evcoll_gpu_standin()->failing_from = fails;
    EXPECT((evcoll_trial_start(trial) != MPI_SUCCESS) == fails, "the wrong rank has an error");
    evcoll_trial_destroy(trial);
}

/* It takes the context with it, and all that evcoll has made in there. */
static void device_reset(void)
{
    const evcoll_recipe_t recipe = {.comm = MPI_COMM_WORLD,
                                    .collective = EVCOLL_ALLREDUCE,
                                    .atoms = 100000,
                                    .sends_from_device = true,
                                    .receives_on_device = true};
    for (int round = 0; round < 2; round++) {
        evcoll_try(&recipe);
        evcoll_gpu_reset();
    }
}

/* The driver calls it the host's, but only a device can touch it. */
static void device_of_host(void)
{
    const evcoll_recipe_t recipe = device_bcast(MPI_COMM_WORLD);
    evcoll_gpu_standin()->of_host = true;
    evcoll_try(&recipe);
    evcoll_gpu_standin()->of_host = false;
}

/* Returns whether Open MPI has served the call. */
static bool is_handed_over(evcoll_recipe_t recipe, bool on_device)
{
    recipe.sends_from_device = recipe.receives_on_device = on_device;
    recipe.spread = EVCOLL_SPREAD_EVEN;
    recipe.any_server = true;
    evcoll_try(&recipe);
    return strcmp(evcoll_observe_text("last_choice", recipe.comm).text, "stock") == 0;
}

static void expect_hand_overs(evcoll_recipe_t recipe)
{
    const bool moves = !evcoll_reduces(recipe.collective);
    const bool cannot_poll = moves && recipe.mode == EVCOLL_NONBLOCKING;
    const bool rooted = evcoll_has_root(recipe.collective);
    recipe.root = evcoll_test.ranks - 1;
    const bool is_root = evcoll_test.rank == recipe.root;
    EXPECT(is_handed_over(recipe, true) == moves, "with all on devices");
    EXPECT(is_handed_over(recipe, is_root) == moves, "with the last rank's on a device");
    EXPECT(is_handed_over(recipe, false) == cannot_poll, "with none on a device");
    EXPECT(is_handed_over(recipe, !is_root) == (cannot_poll || (moves && !rooted)),
           "with all on devices but the last rank's");
    recipe.atoms--;
    EXPECT(!is_handed_over(recipe, true), "with short blocks");
}

/* Where lengths are private, the ranks poll in calls 1, 3, 7 and so on. */
static void expect_late_hand_overs(evcoll_recipe_t recipe)
{
    for (int call = 1; call <= 8; call++) {
        EXPECT(is_handed_over(recipe, call == 5) == (call >= 7), "in call %d", call);
    }
    recipe.comm = evcoll_eager_duplicate(MPI_COMM_WORLD);
    EXPECT(is_handed_over(recipe, true), "the first call on devices has stayed");
    MPI_Comm_free(&recipe.comm);
}

/* For an Open MPI that can reach the device. */
static void device_hand_over(void)
{
    evcoll_recipe_t recipe = {.comm = evcoll_eager_duplicate(MPI_COMM_WORLD),
                              .atoms = EVCOLL_LONG_DEVICE_BLOCK / sizeof(uint32_t)};
    EXPECT(evcoll_gpu_is_reachable(), "Open MPI does not use the GPU");
    for (recipe.collective = 0; recipe.collective < EVCOLL_COLLECTIVES; recipe.collective++) {
        for (recipe.mode = 0; evcoll_has_size(recipe.collective) && recipe.mode < EVCOLL_MODES;
             recipe.mode++) {
            expect_hand_overs(recipe);
        }
        recipe.mode = EVCOLL_BLOCKING;
        if (evcoll_lengths(recipe.collective) == EVCOLL_PRIVATE_LENGTHS) {
            expect_late_hand_overs(recipe);
        }
    }
    recipe.collective = EVCOLL_ALLTOALL;
    recipe.in_place = true;
    EXPECT(!is_handed_over(recipe, true), "a call in place has been handed over");
    MPI_Comm_free(&recipe.comm);
}

const evcoll_case_t evcoll_device_cases[] = {
    {"devices", devices},
    {"device-overlap", device_overlap},
    {"device-failure", device_failure},
    {"device-reset", device_reset},
    {"device-of-host", device_of_host},
    {"device-hand-over", device_hand_over},
    {NULL, NULL},
};
