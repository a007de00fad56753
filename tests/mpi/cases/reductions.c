/* Reductions: every operation on every type, overflow, order, and bits that must not vary. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/mpi/cases/cases.h"
#include "tests/mpi/support/persistent.h"

static evcoll_collective_t draw_reduction(evcoll_dice_t *dice)
{
    for (;;) {
        const evcoll_collective_t drawn = evcoll_roll_below(dice, EVCOLL_COLLECTIVES);
        if (evcoll_reduces(drawn)) {
            return drawn;
        }
    }
}

/* Below, around and far past the width of a vector register. */
static void try_operations(evcoll_recipe_t recipe, bool only_exact)
{
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    for (size_t index = 0; (recipe.atom = evcoll_atom_at(index)) != NULL; index++) {
        for (recipe.op = 0; recipe.op < EVCOLL_OPS; recipe.op++) {
            const size_t counts[] = {3, 131, evcoll_amount(1021, 70001), 67};
            const bool wanted = evcoll_atom_allows(recipe.atom, recipe.op) &&
                                (!only_exact || evcoll_op_is_exact(recipe.op, recipe.atom));
            for (size_t i = 0; i < LENGTH(counts) && wanted; i++) {
                recipe.atoms = counts[i];
                recipe.collective = evcoll_roll_below(&dice, 2) ? EVCOLL_REDUCE : EVCOLL_ALLREDUCE;
                if (i == LENGTH(counts) - 1) {
                    recipe.collective = draw_reduction(&dice);
                }
                recipe.root = evcoll_roll_rank(&dice);
                recipe.in_place = evcoll_roll_below(&dice, 2) == 0;
                recipe.seed = evcoll_roll(&dice);
                recipe.mode = only_exact ? recipe.seed % EVCOLL_MODES : EVCOLL_BLOCKING;
                evcoll_try(&recipe);
            }
        }
    }
}

static void operations(void)
{
    try_operations((evcoll_recipe_t){.comm = MPI_COMM_WORLD}, false);
}

/* Integer reductions stay right where a table says stock, and where evcoll has to hand them over.
 */
static void handed_over(void)
{
    char path[32];
    snprintf(path, sizeof path, "stock-%d.json", evcoll_test.rank);
    FILE *table = fopen(path, "w");
    EXPECT(table != NULL, "cannot write a table");
    fputs("{\"version\": 1, \"rules\": [{\"collective\": \"reduce\", \"algorithm\": \"stock\"},"
          "{\"collective\": \"alltoallv\", \"algorithm\": \"stock\"},"
          "{\"collective\": \"allreduce\", \"algorithm\": \"stock\"}]}",
          table);
    fclose(table);
    evcoll_recipe_t recipe = {.comm = evcoll_duplicate_with(MPI_COMM_WORLD, "evcoll_table", path),
                              .collective = EVCOLL_ALLREDUCE,
                              .atoms = 100,
                              .op = EVCOLL_OP_MAX,
                              .stock = true};
    evcoll_try(&recipe);
    /* In place, Open MPI would count a block's bytes in an int. */
    for (int in_place = 0; in_place < 2; in_place++) {
        evcoll_try(&(evcoll_recipe_t){.comm = recipe.comm,
                                      .collective = EVCOLL_ALLTOALLV,
                                      .atoms = 100,
                                      .in_place = in_place,
                                      .stock = !in_place});
    }
    recipe.atom = evcoll_atom_of(MPI_UNSIGNED_LONG);
    recipe.stock = false;
    evcoll_try(&recipe);
    recipe.any_server = true;
    try_operations(recipe, true);
    MPI_Comm_free(&recipe.comm);
    remove(path);

    recipe.comm = evcoll_duplicate_with(MPI_COMM_WORLD, "mpi_assert_allow_overtaking", "true");
    try_operations(recipe, true);
    MPI_Comm_free(&recipe.comm);
}

/* Fortran's parameterised types count as predefined, though they are made at run time. */
static void parameterised(void)
{
    MPI_Datatype integer;
    MPI_Datatype real;
    MPI_Type_create_f90_integer(18, &integer);
    MPI_Type_create_f90_real(15, MPI_UNDEFINED, &real);
    int64_t least = -((int64_t) evcoll_test.rank << 40);
    double sum = 0.5;
    MPI_Allreduce(MPI_IN_PLACE, &least, 1, integer, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, real, MPI_SUM, MPI_COMM_WORLD);
    EXPECT(least == -((int64_t) (evcoll_test.ranks - 1) << 40), "the least is %lld",
           (long long) least);
    EXPECT(sum == 0.5 * evcoll_test.ranks, "the sum is %g", sum);
}

/* Sums of random bits overflow about every other time, and must wrap wherever segments end. */
static void visit_overflow(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    const MPI_Datatype types[] = {MPI_UINT8_T, MPI_INT8_T, MPI_UINT16_T, MPI_INT16_T};
    for (size_t i = 0; i < LENGTH(types); i++) {
        recipe.atom = evcoll_atom_of(types[i]);
        recipe.atoms = evcoll_roll_scale(dice, 100, evcoll_affordable_bytes(&recipe, 20000) + 100);
        recipe.seed = evcoll_roll(dice);
        evcoll_try(&recipe);
    }
}

static void overflow(void)
{
    evcoll_tour(MPI_COMM_WORLD, REDUCTIONS, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_DRAWN, 0,
                visit_overflow);
}

static void add_doubles(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void) type;
    for (int i = 0; i < *count; i++) {
        ((double *) inout)[i] += ((const double *) in)[i];
    }
}

static void reduce_doubles(const evcoll_recipe_t *recipe, MPI_Op op, const double *input,
                           double *output)
{
    MPI_Request request = MPI_REQUEST_NULL;
    const int count =
        (int) (recipe->atoms / evcoll_most_blocks(recipe->collective, evcoll_test.ranks));
    evcoll_arrays_t arrays;
    evcoll_arguments_t arguments = {input, count,      MPI_DOUBLE, output,
                                    count, MPI_DOUBLE, op,         .root = recipe->root};
    evcoll_even_arrays(recipe->collective, &arguments, &arrays);
    evcoll_call_mpi(recipe->collective, recipe->mode, &arguments, recipe->comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void expect_same_bits_everywhere(const double *values, size_t count)
{
    uint64_t digests[EVCOLL_MOST_TEST_RANKS] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        digests[evcoll_test.rank] = evcoll_dice(digests[evcoll_test.rank], bits).state;
    }
    evcoll_gather_bytes(digests, sizeof *digests, MPI_COMM_WORLD);
    EXPECT(digests[0] == digests[evcoll_test.rank], "this rank's bits differ from rank 0's");
}

/* Values whose outcome shows the order: sums that round, and zeros and NaNs that compare equal or
 * not at all. */
static void fill_sensitive(double *input, size_t count, MPI_Op op)
{
    const double rounding[] = {1e16, 1, -1e16, 1};
    const double unordered[] = {0.0, -0.0, -0.0, NAN};
    evcoll_dice_t own = evcoll_dice(evcoll_test.seed, (uint64_t) evcoll_test.rank);
    for (size_t i = 0; i < count; i++) {
        const size_t pick = i == 0 ? (size_t) evcoll_test.rank % 4 : evcoll_roll_below(&own, 4);
        input[i] = op == MPI_MAX ? unordered[pick] : rounding[pick];
    }
}

/* A different rank is late each time. */
static void visit_bits(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_OP_NULL};
    MPI_Op_create(add_doubles, 1, &ops[2]);
    for (size_t series = 0; series < LENGTH(ops); series++) {
        recipe.atoms = series == 0 ? 20000 : evcoll_roll_scale(dice, 1, 20000);
        recipe.root = evcoll_roll_rank(dice);
        recipe.mode = evcoll_roll_below(dice, 2) ? EVCOLL_BLOCKING : EVCOLL_NONBLOCKING;
        const size_t bytes = recipe.atoms * sizeof(double);
        double *input = evcoll_test_allocate(bytes, 3);
        double *first = input + recipe.atoms;
        double *again = first + recipe.atoms;
        fill_sensitive(input, recipe.atoms, ops[series]);
        evcoll_doing("%s by %s, series %zu of %zu doubles",
                     evcoll_collective_name(recipe.collective),
                     evcoll_choice_label(&recipe.forced).text, series, recipe.atoms);
        reduce_doubles(&recipe, ops[series], input, first);
        for (size_t repeat = 0; repeat < evcoll_amount(3, 12); repeat++) {
            if (evcoll_roll_me(dice)) {
                evcoll_pause((unsigned) evcoll_amount(2000, 10000));
            }
            reduce_doubles(&recipe, ops[series], input, again);
            EXPECT(memcmp((const char *) first, (const char *) again, bytes) == 0,
                   "the bits changed in repeat %zu", repeat);
        }
        if (recipe.collective == EVCOLL_ALLREDUCE) {
            expect_same_bits_everywhere(first, recipe.atoms);
        }
        free(input);
    }
    MPI_Op_free(&ops[2]);
}

/* A plain duplicate starts without shared memory, and its arrival must not show. */
static void bits_across_set_up(void)
{
    static double input[2000];
    static double results[2][LENGTH(input)];
    evcoll_recipe_t recipe = {.collective = EVCOLL_ALLREDUCE, .atoms = LENGTH(input)};
    MPI_Comm_dup(MPI_COMM_WORLD, &recipe.comm);
    fill_sensitive(input, LENGTH(input), MPI_SUM);
    for (int call = 0; call < 200; call++) {
        reduce_doubles(&recipe, MPI_SUM, input, results[call > 0]);
        EXPECT(memcmp((const char *) results[0], (const char *) results[call > 0], sizeof input) ==
                   0,
               "the bits changed in call %d", call);
    }
    MPI_Comm_free(&recipe.comm);
}

static void bits(void)
{
    bits_across_set_up();
    evcoll_tour(MPI_COMM_WORLD, REDUCTIONS, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_USUAL, 0, visit_bits);
}

/* With coll_evcoll_reproducible=0, runs may differ, but the ranks of one allreduce still may not.
 */
static void visit_agreement(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    for (int late = 0; late < evcoll_test.ranks; late++) {
        recipe.atoms = evcoll_roll_scale(dice, 100, 50000);
        double *values = evcoll_test_allocate(recipe.atoms, sizeof *values);
        MPI_Op op = late % 2 ? MPI_MAX : MPI_SUM;
        fill_sensitive(values, recipe.atoms, op);
        evcoll_pause(late == evcoll_test.rank ? 3000 : 0);
        reduce_doubles(&recipe, op, MPI_IN_PLACE, values);
        expect_same_bits_everywhere(values, recipe.atoms);
        free(values);
    }
}

static void agreement(void)
{
    evcoll_tour(MPI_COMM_WORLD, ONLY(EVCOLL_ALLREDUCE), EVCOLL_TOUR_AUTO | EVCOLL_TOUR_USUAL, 0,
                visit_agreement);
}

static void join_digits(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void) type;
    uint64_t *right = inout;
    for (int i = 0; i < *count; i++) {
        uint64_t left = ((const uint64_t *) in)[i];
        for (uint64_t rest = right[i]; rest > 0; rest /= 10) {
            left *= 10;
        }
        right[i] += left;
    }
}

/* Even ranks first, so on two hosts they alternate. 1234, not 1324. */
static void visit_digits(evcoll_recipe_t recipe, evcoll_dice_t *dice)
{
    (void) dice;
    const int rank = evcoll_rank_in(recipe.comm);
    const int ranks = evcoll_size_of(recipe.comm);
    const evcoll_descriptor_t *descriptor = evcoll_descriptors[recipe.collective];
    const evcoll_origin_t origin = descriptor->origin((evcoll_result_block_t){rank, 0, 1, ranks});
    const bool has_result = evcoll_side_blocks(descriptor->output, rank, 1, ranks) > 0;
    uint64_t expected = 0;
    for (int other = origin.first; other < origin.end && has_result; other++) {
        expected = 10 * expected + (uint64_t) other % 9 + 1;
    }
    uint64_t digits[EVCOLL_MOST_TEST_RANKS];
    for (int block = 0; block < ranks; block++) {
        digits[block] = (uint64_t) rank % 9 + 1;
    }
    MPI_Op op;
    MPI_Op_create(join_digits, 0, &op);
    uint64_t joined = 0;
    evcoll_arrays_t arrays;
    evcoll_arguments_t arguments = {digits,       1,  MPI_UINT64_T, &joined, 1,
                                    MPI_UINT64_T, op, .root = 1};
    evcoll_even_arrays(recipe.collective, &arguments, &arrays);
    evcoll_call_mpi(recipe.collective, EVCOLL_BLOCKING, &arguments, recipe.comm, NULL);
    EXPECT(joined == expected, "got %llu", (unsigned long long) joined);
    MPI_Op_free(&op);
}

static void digits(void)
{
    EXPECT(evcoll_test.ranks <= 19, "64 bits hold 19 digits");
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, evcoll_test.rank % 2, &comm);
    evcoll_tour(comm, REDUCTIONS, EVCOLL_TOUR_AUTO | EVCOLL_TOUR_USUAL | EVCOLL_TOUR_WHOLE, 0,
                visit_digits);
    MPI_Comm_free(&comm);
}

const evcoll_case_t evcoll_reduction_cases[] = {
    {"operations", operations},
    {"handed-over-sums", handed_over},
    {"parameterised", parameterised},
    {"overflow", overflow},
    {"bits", bits},
    {"agreement", agreement},
    {"digits", digits},
    {NULL, NULL},
};
