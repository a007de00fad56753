/* Info keys that are bad, that differ, or that only some ranks were given. */
#include <string.h>

#include "tests/mpi/cases/cases.h"

static const char key[] = "evcoll_bcast_algorithm";

static void use_and_free(MPI_Comm comm, uint64_t salt)
{
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, salt);
    evcoll_try_all(comm, 64, &dice);
    evcoll_try_all(comm, 256 * KIB, &dice);
    MPI_Comm_free(&comm);
}

static void unequal_keys(void)
{
    const char *choice = evcoll_test.rank == 1 ? "evadapt:chain" : "evadapt:binary";
    use_and_free(evcoll_duplicate_with(MPI_COMM_WORLD, key, choice), 0);
}

static void bad_key(void)
{
    for (uint64_t twice = 0; twice < 2; twice++) {
        use_and_free(evcoll_duplicate_with(MPI_COMM_WORLD, key, "evadapt:spiral"), twice);
    }
}

static void misspelt_key(void)
{
    use_and_free(evcoll_duplicate_with(MPI_COMM_WORLD, "evcoll_bcast_algoritm", "stock"), 0);
}

/* Without a value, an info that is empty or about something else. */
static MPI_Info info_with(const char *value, evcoll_dice_t *own)
{
    MPI_Info info;
    MPI_Info_create(&info);
    if (value != NULL || evcoll_roll_below(own, 2) == 0) {
        MPI_Info_set(info, value != NULL ? key : "unrelated", value != NULL ? value : "true");
    }
    return info;
}

/* A rank without a value may not even call MPI_Comm_set_info, which Open MPI puts up with. */
static void set_key(MPI_Comm comm, const char *value, evcoll_dice_t *own)
{
    MPI_Info info = info_with(value, own);
    if (value != NULL || evcoll_roll_below(own, 2) == 0) {
        MPI_Comm_set_info(comm, info);
    }
    MPI_Info_free(&info);
}

/* NULL on one drawn rank and on about half of the others. */
static const char *on_some(evcoll_dice_t *dice, evcoll_dice_t *own)
{
    const char *const values[] = {"evadapt:chain", "evhan:chain", "stock"};
    const char *value = values[evcoll_roll_below(dice, LENGTH(values))];
    return evcoll_roll_me(dice) || evcoll_roll_below(own, 2) == 0 ? NULL : value;
}

static bool bcast_is(MPI_Comm comm, const char *choice)
{
    evcoll_try(&(evcoll_recipe_t){.comm = comm, .collective = EVCOLL_BCAST, .atoms = 100});
    return strncmp(evcoll_observe_text("last_choice", comm).text, choice, strlen(choice)) == 0;
}

/* Changes follow each other with only nonblocking calls between them, all of them outstanding. */
static void change_in_flight(MPI_Comm comm, bool on_all, evcoll_dice_t *dice, evcoll_dice_t *own)
{
    evcoll_trial_t *trials[3];
    for (size_t i = 0; i < LENGTH(trials); i++) {
        const char *value = on_some(dice, own);
        set_key(comm, on_all && i == 1 ? "evadapt:binary" : value, own);
        trials[i] =
            evcoll_trial_create(&(evcoll_recipe_t){.comm = comm,
                                                   .collective = EVCOLL_BCAST,
                                                   .mode = EVCOLL_NONBLOCKING,
                                                   .root = evcoll_roll_rank(dice),
                                                   .atoms = evcoll_roll_scale(dice, 2, 50000)});
        evcoll_trial_start(trials[i]);
    }
    evcoll_trials_complete(trials, LENGTH(trials), EVCOLL_BY_WAITANY, own);
    for (size_t i = 0; i < LENGTH(trials); i++) {
        evcoll_trial_destroy(trials[i]);
    }
}

/* Keys on some ranks change nothing: neither the defaults, nor keys that all were given earlier. */
static void some_keys(void)
{
    evcoll_dice_t dice = evcoll_dice(evcoll_test.seed, 0);
    evcoll_dice_t own = evcoll_dice(~evcoll_test.seed, (uint64_t) evcoll_test.rank);
    const evcoll_observation_t usual =
        (bcast_is(MPI_COMM_WORLD, ""), evcoll_observe_text("last_choice", MPI_COMM_WORLD));
    for (size_t round = 0; round < evcoll_amount(12, 120); round++) {
        MPI_Comm comm;
        /* Not a value that the other ranks may be given before the first call. */
        MPI_Info info = info_with(on_some(&dice, &own) ? "evadapt:double_tree" : NULL, &own);
        MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
        MPI_Info_free(&info);
        const char *expected = usual.text;
        for (int change = 0; change < 4; change++) {
            const bool on_all = evcoll_roll_below(&dice, 4) == 0;
            if (evcoll_roll_below(&dice, 2) == 0) {
                change_in_flight(comm, on_all, &dice, &own);
            } else if (on_all || change > 0) {
                const char *value = on_some(&dice, &own);
                set_key(comm, on_all ? "evadapt:binary" : value, &own);
            }
            expected = on_all ? "evadapt:binary" : expected;
            evcoll_try_all(comm, 64 * KIB, &dice);
            EXPECT(bcast_is(comm, expected), "the bcast was not %s", expected);
        }
        MPI_Comm_free(&comm);
    }
}

/* The only rank with a key comes late. By then the root has left the call and freed the
 * communicator, and waits for that rank, or has given the communicator's id to another. */
static void keys_after_leaving(void)
{
    const int last = evcoll_test.ranks - 1;
    for (int round = 0; round < 3; round++) {
        MPI_Comm pair;
        MPI_Comm successor = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, evcoll_test.rank % last == 0 ? 0 : MPI_UNDEFINED, 0, &pair);
        const evcoll_mark_t left = evcoll_board_mark();
        long value = evcoll_test.rank == 0 ? 7 : 0;
        if (evcoll_test.rank == 0) {
            MPI_Bcast(&value, 1, MPI_LONG, 0, pair);
            MPI_Comm_free(&pair);
            if (round == 1) {
                MPI_Comm_dup(MPI_COMM_SELF, &successor);
            }
            evcoll_board_pass(left);
        } else if (evcoll_test.rank == last) {
            evcoll_board_await(left, 1);
            set_key(pair, "evadapt:chain", NULL);
            MPI_Bcast(&value, 1, MPI_LONG, 0, pair);
            EXPECT(value == 7, "the bcast gave %ld", value);
            MPI_Comm_free(&pair);
        }
        evcoll_gather_round(MPI_COMM_WORLD);
        if (successor != MPI_COMM_NULL) {
            MPI_Comm_free(&successor);
        }
    }
}

/* For an Open MPI that can reach the device. A key takes one rank off the short path, in a call
 * that falls between two polls. */
static void keys_between_polls(void)
{
    evcoll_dice_t own = evcoll_dice(evcoll_test.seed, (uint64_t) evcoll_test.rank);
    evcoll_recipe_t recipe = {.comm = evcoll_eager_duplicate(MPI_COMM_WORLD),
                              .collective = EVCOLL_ALLTOALLV,
                              .spread = EVCOLL_SPREAD_EVEN,
                              .atoms = 2};
    for (int call = 1; call <= 6; call++) {
        if (call == 5 && evcoll_test.rank == 0) {
            set_key(recipe.comm, "evadapt:chain", &own);
        }
        evcoll_try(&recipe);
    }
    set_key(recipe.comm, "evadapt:binary", &own);
    EXPECT(bcast_is(recipe.comm, "evadapt:binary"), "a key that all were given was ignored");
    MPI_Comm_free(&recipe.comm);
}

const evcoll_case_t evcoll_key_cases[] = {
    {"unequal-keys", unequal_keys},
    {"bad-key", bad_key},
    {"misspelt-key", misspelt_key},
    {"some-keys", some_keys},
    {"keys-after-leaving", keys_after_leaving},
    {"keys-between-polls", keys_between_polls},
    {NULL, NULL},
};
