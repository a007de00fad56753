/* Every algorithm at awkward sizes, on few ranks, and with ranks in any order. */
#include "tests/mpi/cases/cases.h"

/* A drawn call of `bytes`, give or take `nudge` atoms. */
static void try_near(evcoll_recipe_t recipe, size_t bytes, int nudge, evcoll_dice_t *dice)
{
    evcoll_recipe_vary(&recipe, dice);
    const size_t atoms = bytes / evcoll_atom_size(recipe.atom);
    recipe.atoms = atoms > 0 || nudge > 0 ? atoms + (size_t) nudge : 1;
    evcoll_try(&recipe);
}

static size_t segment_of(evcoll_recipe_t recipe)
{
    const evcoll_algorithm_t *algorithm = recipe.forced.algorithm;
    recipe.atoms = 4 * MIB;
    const evcoll_shape_t shape = evcoll_recipe_shape(&recipe);
    return algorithm->segment ? algorithm->segment(&recipe.forced, &shape) : 0;
}

static void visit_edges(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    const int ranks = evcoll_size_of(recipe.comm);
    try_near(recipe, 0, 1, dice);
    try_near(recipe, 0, ranks - 1, dice);
    try_near(recipe, 0, ranks + 1, dice);

    const size_t *parameter = recipe.forced.parameter;
    const size_t units[] = {segment_of(recipe), parameter[EVCOLL_SEGMENT_SIZE],
                            parameter[EVCOLL_CHUNK_SIZE], 1000};
    const size_t most = evcoll_amount(256 * KIB, 2 * MIB) /
                        (evcoll_has_blocks(recipe.collective) ? (size_t) ranks : 1);
    for (size_t i = 0; i < LENGTH(units) && evcoll_has_data(recipe.collective); i++) {
        if (units[i] == 0 || units[i] > most || (i > 0 && units[i] == units[i - 1])) {
            continue;
        }
        const size_t limit = evcoll_affordable_bytes(&recipe, most) / units[i];
        for (int nudge = -1; nudge <= 1; nudge++) {
            try_near(recipe, units[i] * evcoll_roll_scale(dice, 1, limit > 0 ? limit : 1), nudge,
                     dice);
        }
    }
}

static void edges(void)
{
    for (size_t round = 0; round < evcoll_amount(1, 3); round++) {
        evcoll_tour(MPI_COMM_WORLD, ALL_COLLECTIVES,
                    EVCOLL_TOUR_USUAL | EVCOLL_TOUR_TIGHT | EVCOLL_TOUR_DRAWN, round, visit_edges);
    }
}

/* The first call is one that every algorithm is legal for. */
static void visit_briefly(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    const size_t bytes = evcoll_affordable_bytes(&recipe, 100 * KIB);
    recipe.atoms = bytes / sizeof(uint32_t) + 1;
    evcoll_try(&recipe);
    for (size_t call = 0; call < evcoll_amount(3, 20); call++) {
        evcoll_recipe_draw(&recipe, bytes, dice);
        evcoll_try(&recipe);
    }
}

static void algorithms(void)
{
    evcoll_tour(MPI_COMM_WORLD, ALL_COLLECTIVES,
                EVCOLL_TOUR_AUTO | EVCOLL_TOUR_USUAL | EVCOLL_TOUR_DRAWN, 0, visit_briefly);
}

/* One short call recurs until it has a routine, and then alternates with others of its length, most
 * of which have its root too. Each call's buffers are made while the last one's still exist. */
static void visit_repeatedly(evcoll_recipe_t usual, evcoll_dice_t *dice)
{
    const size_t alike = 12;
    const size_t unit = 96; /* a multiple of most atoms */
    const size_t bytes = evcoll_roll_below(dice, 2) ? 16 : unit * evcoll_roll_scale(dice, 1, 20);
    evcoll_trial_t *last = NULL;
    usual.atoms = bytes / sizeof(uint32_t);
    for (size_t call = 0; call < alike + evcoll_amount(16, 100); call++) {
        evcoll_recipe_t recipe = usual;
        recipe.seed = evcoll_roll(dice);
        recipe.mode = call % 3 == 2 ? EVCOLL_NONBLOCKING : EVCOLL_BLOCKING;
        if (call >= alike && call % 2 == 0) {
            evcoll_recipe_vary(&recipe, dice);
            recipe.atoms = 1 + (bytes - 1) / evcoll_atom_size(recipe.atom);
            recipe.root = call % 8 == 0 ? recipe.root : usual.root;
        }
        evcoll_trial_t *trial = evcoll_trial_create(&recipe);
        EXPECT(evcoll_trial_start(trial) == MPI_SUCCESS, "the call failed");
        evcoll_trial_finish(trial);
        if (last != NULL) {
            evcoll_trial_destroy(last);
        }
        last = trial;
    }
    evcoll_trial_destroy(last);
}

static void repeats(void)
{
    evcoll_tour(MPI_COMM_WORLD, ALL_COLLECTIVES, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_USUAL, 0,
                visit_repeatedly);
}

/* Groups of 2 and of 3, first of neighbours and then of ranks far apart, all at work at once. */
static void few_ranks(void)
{
    for (int split = 0; split < 4; split++) {
        const int size = 2 + split % 2;
        const int groups = (evcoll_test.ranks + size - 1) / size;
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD,
                       split < 2 ? evcoll_test.rank / size : evcoll_test.rank % groups, 0, &comm);
        if (evcoll_size_of(comm) > 1) {
            evcoll_tour(comm, ALL_COLLECTIVES, EVCOLL_TOUR_DRAWN, (uint64_t) split, visit_briefly);
        }
        MPI_Comm_free(&comm);
    }
}

/* What the tables choose, at every small size and on both sides of each power of two. A plain
 * duplicate gets its shared memory somewhere along the way. */
static void sizes(void)
{
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    evcoll_recipe_t recipe = {0};
    MPI_Comm_dup(MPI_COMM_WORLD, &recipe.comm);
    for (size_t bytes = 1; bytes <= 130; bytes++) {
        for (recipe.collective = 0; recipe.collective < EVCOLL_COLLECTIVES; recipe.collective++) {
            evcoll_recipe_t small = recipe;
            small.atom = evcoll_atom_of(MPI_BYTE);
            small.op = EVCOLL_OP_BXOR;
            small.atoms = bytes;
            small.root = (int) bytes % evcoll_test.ranks;
            small.seed = evcoll_roll(&dice);
            if (evcoll_in_sample(small.collective, bytes)) {
                evcoll_try(&small);
            }
        }
    }
    for (size_t bytes = 256; bytes <= evcoll_amount(MIB, 16 * MIB); bytes *= 2) {
        for (recipe.collective = 0; recipe.collective < EVCOLL_COLLECTIVES; recipe.collective++) {
            if (!evcoll_in_sample(recipe.collective, evcoll_roll(&dice))) {
                continue;
            }
            const size_t block = evcoll_has_blocks(recipe.collective) ? bytes / 4 : bytes;
            try_near(recipe, block, -1, &dice);
            try_near(recipe, block, (int) evcoll_roll_below(&dice, 2), &dice);
        }
    }
    MPI_Comm_free(&recipe.comm);
}

static void visit_roots(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    const int roots = evcoll_has_root(recipe.collective) ? evcoll_size_of(recipe.comm) : 2;
    for (recipe.root = 0; recipe.root < roots; recipe.root++) {
        recipe.seed = evcoll_roll(dice);
        recipe.atoms = evcoll_roll_scale(dice, 2, evcoll_affordable_bytes(&recipe, 16 * KIB) / 4);
        recipe.op = evcoll_roll_below(dice, 3) == 0 ? EVCOLL_OP_SUM : EVCOLL_OP_COMPOSE;
        recipe.in_place =
            !evcoll_descriptors[recipe.collective]->one_buffer && evcoll_roll_below(dice, 2) == 0;
        evcoll_try(&recipe);
    }
}

/* From every root, mostly with an operation that is not commutative. Up to four ranks take every
 * order; more take a few drawn ones. */
static void placements(void)
{
    const size_t ranks = (size_t) evcoll_test.ranks;
    size_t orders = 1;
    for (size_t factor = 2; factor <= ranks && ranks <= 4; factor++) {
        orders *= factor;
    }
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    for (size_t number = 0; number < (ranks <= 4 ? orders : evcoll_amount(2, 12)); number++) {
        size_t order[EVCOLL_MOST_TEST_RANKS] = {0};
        size_t digits = ranks <= 4 ? number : evcoll_roll(&dice);
        for (size_t i = 0; i < ranks; digits /= ++i) {
            const size_t other = digits % (i + 1);
            order[i] = order[other];
            order[other] = i;
        }
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, 0, (int) order[evcoll_test.rank], &comm);
        evcoll_tour(comm, WITH_DATA & ~ONLY(EVCOLL_ALLTOALL), EVCOLL_TOUR_AUTO | EVCOLL_TOUR_DRAWN,
                    number, visit_roots);
        MPI_Comm_free(&comm);
    }
}

/* The last rank leads no node unless it is alone there. */
static void visit_in_place(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    recipe.in_place = true;
    recipe.root = evcoll_test.ranks - 1;
    recipe.atoms = evcoll_affordable_bytes(&recipe, 100 * KIB) / sizeof(uint32_t) + 1;
    for (recipe.mode = 0; recipe.mode < EVCOLL_MODES; recipe.mode++) {
        recipe.seed = evcoll_roll(dice);
        evcoll_try(&recipe);
    }
}

static void in_place(void)
{
    evcoll_tour(MPI_COMM_WORLD, REDUCTIONS | WITH_BLOCKS, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_TIGHT, 0,
                visit_in_place);
}

/* The seed picks what is passed for it: NULL, a wild pointer, the send buffer, or a watched one. */
static void visit_unused_buffer(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    for (recipe.seed = 0; recipe.seed < 20; recipe.seed++) {
        recipe.root = evcoll_roll_rank(dice);
        recipe.mode = (evcoll_mode_t) (recipe.seed % EVCOLL_MODES);
        recipe.atoms = evcoll_roll_scale(dice, 1, 32 * KIB);
        evcoll_try(&recipe);
    }
}

static bool ignores_a_buffer(evcoll_collective_t collective)
{
    const evcoll_descriptor_t *descriptor = evcoll_descriptors[collective];
    return (evcoll_has_root(collective) && !descriptor->one_buffer) ||
           descriptor->output.where == EVCOLL_ON_LATER_RANKS;
}

static void unused_buffer(void)
{
    evcoll_tour(MPI_COMM_WORLD, evcoll_collectives_that(ignores_a_buffer),
                EVCOLL_TOUR_AUTO | EVCOLL_TOUR_USUAL, 0, visit_unused_buffer);
}

/* Little enough for launches that are about something else. */
static void basics(void)
{
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_NULL};
    MPI_Comm_split(MPI_COMM_WORLD, 0, -evcoll_test.rank, &comms[1]);
    for (size_t i = 0; i < LENGTH(comms); i++) {
        evcoll_recipe_t recipe = {.comm = comms[i], .atoms = 64 * KIB};
        for (; recipe.collective < EVCOLL_COLLECTIVES; recipe.collective++) {
            evcoll_try(&recipe);
            if (recipe.collective < FIRST_SAMPLED) {
                evcoll_try_all(comms[i], 64 * KIB, &dice);
            }
        }
    }
    MPI_Comm_free(&comms[1]);
}

const evcoll_case_t evcoll_shape_cases[] = {
    {"basics", basics},     {"algorithms", algorithms},
    {"edges", edges},       {"few-ranks", few_ranks},
    {"sizes", sizes},       {"placements", placements},
    {"in-place", in_place}, {"unused-buffer", unused_buffer},
    {"repeats", repeats},   {NULL, NULL},
};
