/* The v and w forms, where libraries break, and the other collectives that tours only sample. */
#include <stdlib.h>

#include "tests/mpi/cases/cases.h"
#include "tests/mpi/support/tap.h"

static bool has_counts(evcoll_collective_t collective)
{
    return evcoll_lengths(collective) != EVCOLL_EQUAL_LENGTHS;
}

static bool has_private_counts(evcoll_collective_t collective)
{
    return evcoll_lengths(collective) == EVCOLL_PRIVATE_LENGTHS;
}

static void visit_counts(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    for (size_t call = 0; call < evcoll_amount(2, 24); call++) {
        const size_t most = call == 0 ? 100 * KIB : 4 * KIB << call % 6;
        evcoll_recipe_draw(&recipe, evcoll_affordable_bytes(&recipe, most), dice);
        evcoll_try(&recipe);
    }
}

/* Every algorithm, with the ranks in a drawn order, and drawn counts, displacements and datatypes.
 */
static void counts(void)
{
    evcoll_dice_t own = evcoll_dice(evcoll_test.seed, (uint64_t) evcoll_test.rank);
    for (size_t round = 0; round < evcoll_amount(1, 4); round++) {
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, 0, (int) evcoll_roll_below(&own, 1000), &comm);
        evcoll_tour(comm, SAMPLED, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_DRAWN | EVCOLL_TOUR_WHOLE, round,
                    visit_counts);
        MPI_Comm_free(&comm);
    }
}

/* No rank has data; few have; one block is a million times the others; blocks lie far apart. A call
 * that some ranks skipped would show in the next. */
static void visit_extremes(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    const struct {
        size_t atoms;
        evcoll_spread_t spread;
        evcoll_test_layout_t layout;
    } extremes[] = {{0, EVCOLL_SPREAD_EVEN, EVCOLL_LAYOUT_SCATTERED},
                    {5000, EVCOLL_SPREAD_SPARSE, EVCOLL_LAYOUT_SCATTERED},
                    {1000000, EVCOLL_SPREAD_SKEWED, EVCOLL_LAYOUT_IN_ORDER},
                    {1200, EVCOLL_SPREAD_EVEN, EVCOLL_LAYOUT_FAR}};
    for (size_t i = 0; i < LENGTH(extremes) * evcoll_amount(1, 6); i++) {
        evcoll_recipe_vary(&recipe, dice);
        recipe.atoms = extremes[i % LENGTH(extremes)].atoms;
        recipe.spread = extremes[i % LENGTH(extremes)].spread;
        recipe.layout = extremes[i % LENGTH(extremes)].layout;
        if (recipe.spread == EVCOLL_SPREAD_SKEWED) {
            recipe.atom = evcoll_atom_of(MPI_BYTE);
            recipe.op = EVCOLL_OP_BXOR;
            recipe.form = recipe.send_form = EVCOLL_FORM_PLAIN;
        }
        evcoll_try(&recipe);
    }
}

static void extreme_counts(void)
{
    const unsigned collectives = evcoll_collectives_that(has_counts);
    evcoll_tour(MPI_COMM_WORLD, collectives, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_WHOLE, 0,
                visit_extremes);
    evcoll_tour(MPI_COMM_WORLD, collectives, EVCOLL_TOUR_USUAL, 1, visit_extremes);
}

/* Erroneous, but programs do it, and Open MPI's own put up with it. */
static void visit_spare_room(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    for (size_t call = 0; call < evcoll_amount(3, 40); call++) {
        evcoll_recipe_vary(&recipe, dice);
        recipe.atom = evcoll_atom_of(MPI_INT);
        recipe.op = EVCOLL_OP_SUM;
        recipe.atoms =
            6 * evcoll_roll_scale(dice, 1, evcoll_affordable_bytes(&recipe, 200 * KIB) / 24 + 1);
        recipe.in_place = false;
        recipe.spare_room = true;
        evcoll_try(&recipe);
    }
}

/* A block that is too long for a node's FIFO to hold. */
static void scatter_with_room(void)
{
    const int sent = 3 * MIB / sizeof(int);
    const int room = sent + 1000;
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, evcoll_test.rank < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
    if (pair == MPI_COMM_NULL) {
        return;
    }
    int *data = evcoll_test_allocate(2 * (size_t) sent, sizeof *data);
    const bool is_root = evcoll_test.rank == 0;
    for (int i = 0; i < 2 * sent; i++) {
        data[i] = is_root ? i : -1;
    }
    MPI_Scatter(data, sent, MPI_INT, is_root ? MPI_IN_PLACE : data, room, MPI_INT, 0, pair);
    for (int i = 0; !is_root && i < room; i++) {
        EXPECT(data[i] == (i < sent ? sent + i : -1), "element %d is %d", i, data[i]);
    }
    free(data);
    MPI_Comm_free(&pair);
}

static void spare_room(void)
{
    evcoll_tour(MPI_COMM_WORLD, evcoll_collectives_that(has_private_counts),
                EVCOLL_TOUR_DRAWN | EVCOLL_TOUR_WHOLE, 0, visit_spare_room);
}

/* Nobody needs the last rank's data, so it does not enter until the others have left. If it needs
 * none either, it sends and receives nothing. */
static void visit_unneeded(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    const bool is_last = evcoll_test.rank == evcoll_test.ranks - 1;
    const bool is_idle = has_private_counts(recipe.collective);
    recipe.spread = EVCOLL_SPREAD_EVEN;
    recipe.atoms = 2;
    evcoll_try(&recipe);
    recipe.spread = EVCOLL_SPREAD_HOLLOW;
    for (size_t call = 0; call < 2; call++) {
        recipe.atoms = is_idle && call > 0 ? 20000 : 2;
        recipe.seed = evcoll_roll(dice);
        const evcoll_mark_t left = evcoll_board_mark();
        evcoll_gather_round(MPI_COMM_WORLD);
        evcoll_doing("being late for %s", evcoll_collective_name(recipe.collective));
        evcoll_board_await(left, is_last ? evcoll_test.ranks - 1 : 0);
        const evcoll_tap_t *tap = evcoll_tap_insert();
        evcoll_try(&recipe);
        evcoll_tap_remove();
        evcoll_board_pass(left);
        EXPECT(!is_idle || !is_last || tap->posts == 0, "empty blocks cost %zu messages",
               tap->posts);
    }
}

static void unneeded(void)
{
    evcoll_tour(MPI_COMM_WORLD,
                evcoll_collectives_that(has_private_counts) | ONLY(EVCOLL_SCAN) |
                    ONLY(EVCOLL_EXSCAN),
                EVCOLL_TOUR_AUTO | EVCOLL_TOUR_WHOLE, 0, visit_unneeded);
}

/* Open MPI holds on to as many of a w call's datatypes as the rank has neighbours: here, none. */
static void typed_on_a_graph(void)
{
    evcoll_recipe_t recipe = {.collective = EVCOLL_ALLTOALLW,
                              .atoms = 2400,
                              .form = EVCOLL_FORM_NESTED,
                              .send_form = EVCOLL_FORM_NESTED,
                              .frees_handles_early = true};
    int none = 0;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, &none, &none, 0, &none, &none, MPI_INFO_NULL,
                                   0, &recipe.comm);
    for (int call = 0; call < 2 * EVCOLL_MODES; call++) {
        recipe.mode = (evcoll_mode_t) (call / 2);
        recipe.in_place = call % 2;
        recipe.seed = evcoll_test.seed + (uint64_t) call;
        evcoll_try(&recipe);
    }
    MPI_Comm_free(&recipe.comm);
}

const evcoll_case_t evcoll_count_cases[] = {
    {"counts", counts},
    {"extreme-counts", extreme_counts},
    {"spare-room", spare_room},
    {"scatter-with-room", scatter_with_room},
    {"unneeded", unneeded},
    {"typed-on-a-graph", typed_on_a_graph},
    {NULL, NULL},
};
